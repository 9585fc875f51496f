package dev.gputopo.agent.kubelet;

import java.util.Optional;

/** Receives the GPUs after each round of the agent. A listener must not block. */
public interface InventoryListener extends AutoCloseable {
  /** Receives the round's GPUs, or empty if NVML identified none. */
  void scanned(Optional<GpuInventory> found);

  @Override
  void close();
}
