package dev.gputopo.core.topology;

/** The PCIe route between two devices, nearest first, as nvidia-smi names it. */
public enum PciePath {
  PIX,
  PXB,
  PHB,
  NODE,
  SYS,
  /** nvidia-smi prints the NVLink count in place of a linked pair's route. */
  UNKNOWN
}
