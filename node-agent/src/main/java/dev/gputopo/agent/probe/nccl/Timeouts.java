package dev.gputopo.agent.probe.nccl;

import java.time.Duration;

/**
 * How long a rank may take.
 *
 * @param step for each all-reduce or check
 * @param start for NCCL's start, which loads its kernels. Eight healthy B200s have taken 55 s
 */
public record Timeouts(Duration step, Duration start) {
  public static final int DEFAULT_START_SECONDS = 300;

  /** The start gets at least as long as a step. */
  public Timeouts {
    start = start.compareTo(step) < 0 ? step : start;
  }
}
