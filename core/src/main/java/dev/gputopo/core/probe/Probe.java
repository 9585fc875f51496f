package dev.gputopo.core.probe;

import dev.gputopo.core.topology.LowerCaseNamed;
import java.util.List;
import java.util.stream.Stream;

/** The probes. NCCL's results are {@link NcclTrial}s, and the others' are {@link ProbeResult}s. */
public enum Probe implements LowerCaseNamed {
  PCIE,
  P2P,
  IMEX,
  NCCL;

  /** Those that run in one child process, which are all but NCCL's. */
  public static List<Probe> copies() {
    return Stream.of(values()).filter(probe -> probe != NCCL).toList();
  }
}
