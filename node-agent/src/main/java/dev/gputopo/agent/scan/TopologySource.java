package dev.gputopo.agent.scan;

/** Where a topology comes from. Each call makes a new scan. */
@FunctionalInterface
public interface TopologySource {
  Scan scan() throws InterruptedException;
}
