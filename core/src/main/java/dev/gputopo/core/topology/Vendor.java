package dev.gputopo.core.topology;

/** Who made a node's GPUs. */
public enum Vendor implements LowerCaseNamed {
  NVIDIA,
  AMD
}
