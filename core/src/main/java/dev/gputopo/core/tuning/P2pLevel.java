package dev.gputopo.core.tuning;

/** The values of NCCL_P2P_LEVEL that allow PCIe P2P, nearest first. */
public enum P2pLevel {
  PIX,
  PXB,
  PHB,
  SYS
}
