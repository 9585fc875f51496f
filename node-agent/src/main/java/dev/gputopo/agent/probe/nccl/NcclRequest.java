package dev.gputopo.agent.probe.nccl;

import dev.gputopo.core.probe.NcclTrial;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * How to run the all-reduce probe.
 *
 * @param library the file of NCCL; if empty, the usual places are searched
 * @param devices GPUs by index; an empty list means all
 * @param ranksOnOneGpu how many ranks share the GPU when there is only one
 * @param log takes each line that NCCL prints
 */
public record NcclRequest(
    Optional<Path> library,
    List<Integer> devices,
    int ranksOnOneGpu,
    int largeBytes,
    Duration startTimeout,
    ResourceCheck resources,
    Consumer<String> log) {
  public static NcclRequest of(
      Optional<Path> library,
      List<Integer> devices,
      int ranksOnOneGpu,
      Duration startTimeout,
      Consumer<String> log) {
    return new NcclRequest(
        library,
        devices,
        ranksOnOneGpu,
        NcclTrial.LARGE_BYTES,
        startTimeout,
        new ResourceCheck(Path.of("/")),
        log);
  }

  /** Returns the request that the agent uses, which tests all GPUs. */
  public static NcclRequest of(Optional<Path> library) {
    return of(library, List.of(), 1, Duration.ofSeconds(Timeouts.DEFAULT_START_SECONDS), _ -> {});
  }
}
