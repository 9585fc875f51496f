package dev.gputopo.cli.option;

import dev.gputopo.agent.probe.nccl.NcclRequest;
import dev.gputopo.core.BadInputException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The agent's options for the all-reduce probe. */
public final class NcclOptions {
  @Option(
      names = "--probe-nccl",
      description = "With --probe: also run a real all-reduce, to find the best NCCL setting.")
  boolean enabled;

  @Option(
      names = "--nccl-library",
      paramLabel = "PATH",
      description = "The libnccl.so.2 for --probe-nccl. Default: search the usual places.")
  @Nullable String library;

  /** Returns the request for the all-reduce probe, or empty if that probe is off. */
  public Optional<NcclRequest> request(boolean probesEnabled) {
    if (enabled && !probesEnabled) {
      throw new BadInputException("--probe-nccl needs --probe");
    }
    if (library != null && !enabled) {
      throw new BadInputException("--nccl-library needs --probe-nccl");
    }
    return Optional.of(NcclRequest.of(library(library))).filter(_ -> enabled);
  }

  /**
   * Returns the library's absolute path. For a directory, it returns the RCCL or NCCL library in
   * it.
   */
  public static Optional<Path> library(@Nullable String given) {
    if (given != null && (given.isBlank() || given.chars().anyMatch(Character::isISOControl))) {
      throw new BadInputException("the path of NCCL is empty, or has a control character");
    }
    return Optional.ofNullable(given)
        .map(path -> Inputs.path(path).toAbsolutePath())
        .map(
            path ->
                Files.isDirectory(path)
                    ? Stream.of(path.resolve("librccl.so.1"))
                        .filter(Files::exists)
                        .findAny()
                        .orElse(path.resolve("libnccl.so.2"))
                    : path);
  }
}
