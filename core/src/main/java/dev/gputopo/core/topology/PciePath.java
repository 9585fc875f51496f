package dev.gputopo.core.topology;

/** The PCIe route between two devices, nearest first, as nvidia-smi names it. */
public enum PciePath {
  PIX,
  PXB,
  PHB,
  NODE,
  SYS,
  /** The route is not known. For a linked pair, nvidia-smi prints the NVLink count instead. */
  UNKNOWN
}
