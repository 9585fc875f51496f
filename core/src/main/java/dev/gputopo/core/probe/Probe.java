package dev.gputopo.core.probe;

import dev.gputopo.core.topology.LowerCaseNamed;
import java.util.List;

/** The probes. */
public enum Probe implements LowerCaseNamed {
  PCIE,
  P2P,
  IMEX,
  NCCL,
  NETWORK;

  /** Returns the probes that run together in one child process and give {@link ProbeResult}s. */
  public static List<Probe> copies() {
    return List.of(PCIE, P2P, IMEX);
  }
}
