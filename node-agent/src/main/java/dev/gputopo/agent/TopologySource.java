package dev.gputopo.agent;

import dev.gputopo.core.capture.Capture;

/** Where a topology comes from. Each call looks again. */
@FunctionalInterface
public interface TopologySource {
  Capture read();
}
