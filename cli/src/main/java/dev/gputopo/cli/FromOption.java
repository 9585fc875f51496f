package dev.gputopo.cli;

import dev.gputopo.agent.NvidiaSmi;
import dev.gputopo.agent.TopologySource;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.text.TextFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --from} option. */
final class FromOption {
  @Option(
      names = "--from",
      paramLabel = "PATH",
      description =
          "Saved `nvidia-smi topo` output: a file, a directory, or - for standard input. Without"
              + " it, this machine is read.")
  @Nullable String path;

  TopologySource source(Main main) {
    String given = path;
    if (given == null) {
      return new NvidiaSmi();
    }
    // A pipe, such as standard input or <(ssh ...), can be read only once.
    if (given.equals("-") || !canBeReadAgain(Inputs.path(given))) {
      TextFile file = Inputs.read(given, main.in);
      Capture capture = Capture.of(file.name(), List.of(file));
      return () -> capture;
    }
    return () -> Capture.read(Inputs.path(given));
  }

  private static boolean canBeReadAgain(Path path) {
    return Files.isRegularFile(path) || Files.isDirectory(path);
  }
}
