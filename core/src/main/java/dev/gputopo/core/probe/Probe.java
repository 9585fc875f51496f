package dev.gputopo.core.probe;

import dev.gputopo.core.topology.LowerCaseNamed;

/** The probes. NCCL's results are {@link NcclTrial}s, and the others' are {@link ProbeResult}s. */
public enum Probe implements LowerCaseNamed {
  PCIE,
  P2P,
  IMEX,
  NCCL
}
