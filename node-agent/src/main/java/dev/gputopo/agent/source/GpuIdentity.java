package dev.gputopo.agent.source;

import dev.gputopo.core.capture.facts.Facts;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/**
 * What the kubelet's APIs and the probes need of a GPU beyond the topology. No annotation or
 * capture holds it.
 *
 * @param minor the number in its device file's name
 * @param recovery what the driver says that the GPU needs
 * @param usage its processes and load, if the scan asked
 */
public record GpuIdentity(
    int index, String uuid, OptionalInt minor, Recovery recovery, Facts usage) {
  /** The name of the fact that holds NVML's recovery action. */
  public static final String RECOVERY = "recovery";

  public static final String UNREACHABLE = "unreachable";
  public static final long ACTION_RESET = 1;

  /** The driver's recovery actions, by what they mean for new work on the GPU. */
  public enum Recovery {
    NONE,
    /** Older drivers report no recovery action. */
    UNKNOWN,
    DRAIN,
    RESET,
    /**
     * This is not an action of the driver. It means that NVML has given no handle for the GPU in
     * two scans.
     */
    UNREACHABLE;

    /**
     * Action 3 drains P2P traffic. Action 5 recovers the IMEX domain, and the GPU itself is well.
     */
    public static Recovery ofAction(long action) {
      if (action == 0 || action == 5) {
        return NONE;
      }
      return action == 3 ? DRAIN : RESET;
    }
  }

  /**
   * Reads the identities, and skips a GPU whose UUID is malformed, as the UUID goes into a list in
   * a container's environment.
   */
  public static List<GpuIdentity> read(Facts byIndex, int count) {
    return IntStream.range(0, count)
        .boxed()
        .flatMap(
            index -> {
              Facts gpu = byIndex.at(index);
              return gpu.text("uuid").filter(uuid -> uuid.matches("GPU-[0-9a-f-]{36}")).stream()
                  .map(
                      uuid ->
                          new GpuIdentity(
                              index,
                              uuid,
                              gpu.within("minor", 0, 255).stream()
                                  .mapToInt(Integer::intValue)
                                  .findAny(),
                              gpu.is(UNREACHABLE, 1)
                                  ? Recovery.UNREACHABLE
                                  : gpu.number(RECOVERY)
                                      .map(Recovery::ofAction)
                                      .orElse(Recovery.UNKNOWN),
                              gpu.at("usage")));
            })
        .toList();
  }
}
