package dev.gputopo.core.probe;

import dev.gputopo.core.topology.LowerCaseNamed;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The probes. Other classes ask for a probe's traits, so that a new one needs no case in them. */
public enum Probe implements LowerCaseNamed {
  PCIE(Trait.COPY, Trait.PCIE_LINK),
  P2P(Trait.COPY, Trait.PAIRS),
  IMEX(Trait.COPY, Trait.IMEX_CHANNEL),
  NCCL(Trait.ALL_REDUCE),
  NETWORK(Trait.ALL_REDUCE);

  /** What a probe tests, and so how it is run and shown. */
  public enum Trait {
    /** It runs in a child process that gives a {@link ProbeResult} for each test. */
    COPY,
    /** It runs in a process for each rank, on the NCCL library. */
    ALL_REDUCE,
    /** It tests each direction between two GPUs, and not each GPU. */
    PAIRS,
    /** It keeps a GPU's PCIe link loaded until it is killed, and can sweep the transfer's size. */
    PCIE_LINK,
    /** It needs an IMEX channel, which only NVIDIA's GPUs have. */
    IMEX_CHANNEL
  }

  @SuppressWarnings("ImmutableEnumChecker") // Set.of is immutable.
  private final Set<Trait> traits;

  Probe(Trait... traits) {
    this.traits = Set.of(traits);
  }

  public boolean has(Trait trait) {
    return traits.contains(trait);
  }

  public static List<Probe> copies() {
    return Stream.of(values()).filter(probe -> probe.has(Trait.COPY)).toList();
  }
}
