package dev.gputopo.agent.source;

import dev.gputopo.core.hardware.FaultKind;

/**
 * One reading of a counter of throttling or link errors.
 *
 * @param device such as GPU3 or mlx5_0:1
 * @param source what was added up. Only readings with the same source can be compared.
 * @param total errors, or milliseconds of throttling. For {@link #NOW}, 1 while it throttles.
 */
public record FaultCounter(String device, FaultKind kind, String source, long total) {
  /** The source of a reading that gives the current state rather than a running total. */
  public static final String NOW = "now";
}
