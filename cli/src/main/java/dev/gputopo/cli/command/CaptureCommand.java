package dev.gputopo.cli.command;

import static java.util.stream.Collectors.joining;

import dev.gputopo.agent.scan.Scan;
import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.cli.option.Inputs;
import dev.gputopo.cli.option.MachineOptions;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.text.ShellWords;
import dev.gputopo.core.text.TextFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "capture",
    description = "Save what this machine shows, without identifiers, to attach to a bug report.",
    footer = {"  gputopo capture report"})
public final class CaptureCommand implements Callable<Integer> {
  /**
   * Output that gave no topology goes into this subdirectory, which {@code --from} does not read as
   * topology.
   */
  private static final String UNUSED = "unused";

  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @CommandLine.Parameters(paramLabel = "DIR", description = "A new or empty directory.")
  String directory = "";

  @Mixin MachineOptions machine = new MachineOptions();

  @Override
  public Integer call() throws InterruptedException {
    Path target = Inputs.path(directory);
    Scan scan;
    try {
      checkEmpty(target);
      scan = machine.open(main).scanForBugReport();
      save(target, scan.files());
      save(target.resolve(UNUSED), scan.unused());
    } catch (IOException e) {
      throw new UncheckedIOException(
          "cannot write to %s: %s"
              .formatted(
                  target,
                  e instanceof AccessDeniedException ? "permission denied" : e.getMessage()),
          e);
    }
    if (scan.failure() != null && !scan.unused().isEmpty()) {
      main.out.println("Saved the output that gave no topology in " + target.resolve(UNUSED));
    }
    Capture capture = scan.capture();
    main.warn(capture.warnings());
    main.out.printf(
        "Saved %s in %s: %s%n",
        Plural.of(capture.topology().gpus().size(), "GPU"),
        target,
        scan.files().stream().map(TextFile::name).collect(joining(" ")));
    if (capture.topology().gpus().stream()
        .anyMatch(gpu -> gpu.fabric() != null && gpu.fabric().clique().isPresent())) {
      main.out.println("The fabric's cluster UUID is kept, as the clique label is made of it.");
    }
    main.out.println(
        "Read it back with: gputopo inspect --from " + ShellWords.quote(target.toString()));
    return 0;
  }

  /**
   * Refuses a directory that has files. They could be overwritten, and two captures in one
   * directory would be read as one machine.
   */
  private static void checkEmpty(Path target) throws IOException {
    if (!Files.exists(target)) {
      return;
    }
    if (!Files.isDirectory(target)) {
      throw new BadInputException(target + " is not a directory");
    }
    try (Stream<Path> entries = Files.list(target)) {
      if (entries.findAny().isPresent()) {
        throw new BadInputException(target + " is not empty; name a new directory");
      }
    }
  }

  private static void save(Path target, List<TextFile> files) throws IOException {
    for (TextFile file : files) {
      Files.writeString(
          Files.createDirectories(target).resolve(file.name()),
          file.text(),
          StandardOpenOption.CREATE_NEW);
    }
  }
}
