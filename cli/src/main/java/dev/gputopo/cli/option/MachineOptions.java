package dev.gputopo.cli.option;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.agent.scan.LocalTopologySource;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.agent.source.ProbeStore;
import dev.gputopo.core.BadInputException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say how to read this machine. */
public final class MachineOptions {
  private static final int DEFAULT_TIMEOUT_SECONDS = 30;
  private static final int MAX_TIMEOUT_SECONDS = 3600;

  @Option(
      names = "--host-root",
      paramLabel = "DIR",
      description = "The directory that holds the machine's sys, dev and proc. Default: /.")
  @Nullable String hostRoot;

  @Option(
      names = "--driver-root",
      paramLabel = "DIR",
      description = "Where NVIDIA's driver is installed, if not in one of the usual places.")
  @Nullable String driverRoot;

  @Option(
      names = "--state-dir",
      paramLabel = "DIR",
      description =
          "Where the probes' findings are kept. Default: /run/gputopo, below --host-root.")
  @Nullable String stateDirectory;

  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      description =
          "How long each source, or step of a probe, may take. Default: ${DEFAULT-VALUE}.")
  int timeoutSeconds = DEFAULT_TIMEOUT_SECONDS;

  public boolean namesAPlace() {
    return hostRoot != null || driverRoot != null || stateDirectory != null;
  }

  public Duration timeout() {
    return Inputs.seconds("--timeout", timeoutSeconds, 1, MAX_TIMEOUT_SECONDS);
  }

  public Path root() {
    return Inputs.path(requireNonNullElse(hostRoot, "/")).toAbsolutePath().normalize();
  }

  public LocalTopologySource open(CommandContext main) {
    Path root = root();
    if (!Files.isDirectory(root)) {
      throw new BadInputException("--host-root " + hostRoot + " is not a directory");
    }
    // The driver root need not exist yet: the GPU Operator makes it when the driver is ready.
    return new LocalTopologySource(
        new HostRoot(root),
        Optional.ofNullable(driverRoot).map(Inputs::path),
        new ProbeStore(
            stateDirectory == null ? root.resolve("run/gputopo") : Inputs.path(stateDirectory)),
        main.environment,
        timeout());
  }
}
