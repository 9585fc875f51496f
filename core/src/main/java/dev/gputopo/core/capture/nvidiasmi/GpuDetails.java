package dev.gputopo.core.capture.nvidiasmi;

import dev.gputopo.core.capture.builder.TopologyBuilder;

/** Output of nvidia-smi that says more about each GPU, but not which GPUs are linked. */
public interface GpuDetails {
  /** Returns how many GPUs the machine has according to this output alone. */
  int gpuCount();

  /**
   * Adds the details to the machine. If the output is from another machine, this throws and changes
   * nothing.
   */
  void addTo(TopologyBuilder machine);
}
