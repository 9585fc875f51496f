package dev.gputopo.cli.option;

import dev.gputopo.agent.scan.Scan;
import dev.gputopo.agent.scan.TopologySource;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.diagnosis.BugReport;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The {@code --from} option, and the options for reading this machine when it is absent. */
public final class FromOption {
  @Option(
      names = "--from",
      paramLabel = "PATH",
      description =
          "Saved output of `gputopo capture`, nvidia-smi, amd-smi or rocm-smi, and for doctor also"
              + " logs: a file, a directory, or - for standard input. Without it, this machine is"
              + " read.")
  public @Nullable String path;

  public @Mixin MachineOptions machine = new MachineOptions();

  public Capture read(CommandContext main) throws InterruptedException {
    return source(main).scan().capture();
  }

  public TopologySource source(CommandContext main) {
    String given = path;
    if (given == null) {
      return machine.open(main);
    }
    refuseRoots();
    // A pipe, such as standard input or <(ssh ...), can be read only once.
    if (given.equals("-") || !canBeReadAgain(Inputs.path(given))) {
      TextFile file = Inputs.read(given, main.in);
      Scan scan = Scan.of(Capture.of(file.name(), List.of(file)));
      return () -> scan;
    }
    return () -> Scan.of(Capture.read(Inputs.path(given)));
  }

  /**
   * Reads the input as logs, with or without a topology. Returns empty if {@code --from} was not
   * given.
   */
  public Optional<BugReport> report(CommandContext main) {
    String given = path;
    if (given == null) {
      return Optional.empty();
    }
    refuseRoots();
    return Optional.of(
        given.equals("-")
            ? BugReport.read("standard input", main.in)
            : BugReport.read(Inputs.path(given)));
  }

  private void refuseRoots() {
    if (machine.namesAPlace()) {
      throw new BadInputException(
          "--from reads saved output alone; leave out --host-root, --driver-root and --state-dir");
    }
  }

  private static boolean canBeReadAgain(Path path) {
    return Files.isRegularFile(path) || Files.isDirectory(path);
  }
}
