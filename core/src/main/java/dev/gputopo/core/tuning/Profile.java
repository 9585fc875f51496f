package dev.gputopo.core.tuning;

import dev.gputopo.core.topology.LowerCaseNamed;

/** A named set of communication settings. */
public enum Profile implements LowerCaseNamed {
  UNKNOWN,
  NVLINK,
  NVLINK_PARTIAL,
  PCIE_P2P,
  NO_P2P
}
