package dev.gputopo.core.probe;

import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.NcclSetting.P2p;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.PairTable.Pair;
import dev.gputopo.core.topology.Vendor;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Works out which P2P settings and which groups of GPUs differ on a node.
 *
 * @param gpus the index of each rank's GPU
 */
public record NcclPlan(NodeTopology node, List<Integer> gpus) {
  /**
   * Returns the P2P settings to try, from the safest to the boldest. NCCL's default is PXB on most
   * machines, so it comes after that level. Of several levels that allow the same pairs, only the
   * nearest is listed.
   */
  public List<P2p> candidates() {
    if (pairs(gpus).findAny().isEmpty()) {
      return List.of(P2p.DEFAULT);
    }
    List<P2p> levels =
        pairs(gpus).flatMap(pair -> distance(pair).stream()).distinct().sorted().toList();
    return Stream.of(
            Stream.of(P2p.OFF),
            levels.stream().filter(level -> level.compareTo(P2p.PXB) <= 0),
            Stream.of(P2p.DEFAULT),
            levels.stream().filter(level -> level.compareTo(P2p.PXB) > 0))
        .flatMap(part -> part)
        .toList();
  }

  /**
   * Returns the candidate for a level. NCCL keeps NVLS on when P2P is off, so that candidate turns
   * it off too.
   */
  public NcclSetting candidate(P2p p2p, NcclSetting workaround) {
    return new NcclSetting(
        p2p, workaround.nvlsOff() || (p2p == P2p.OFF && mayHaveNvls()), workaround.cuMemOff());
  }

  /** Returns the candidate that asks the least of the node. RCCL leaves cuMem off by itself. */
  public NcclSetting safest() {
    return new NcclSetting(candidates().getFirst(), mayHaveNvls(), node.vendor() == Vendor.NVIDIA);
  }

  /** Whether the group may use NVLS, which needs NVLink and does not exist in RCCL. */
  public boolean mayHaveNvls(List<Integer> group) {
    return node.vendor() == Vendor.NVIDIA && pairs(group).anyMatch(this::hasLink);
  }

  boolean mayHaveNvls() {
    return mayHaveNvls(gpus);
  }

  /**
   * Returns the groups to test: one pair of each kind, the largest mesh, and then all GPUs. A full
   * mesh has only the group of all GPUs.
   */
  public List<List<Integer>> groups() {
    var groups = new ArrayList<List<Integer>>();
    if (!pairs(gpus).allMatch(this::hasLink)) {
      var byKind = new LinkedHashMap<List<?>, List<Integer>>();
      pairs(gpus).forEach(pair -> byKind.putIfAbsent(kind(pair), List.of(pair.low(), pair.high())));
      groups.addAll(byKind.values());
      node.graph().map(LinkGraph::meshes).orElse(List.of()).stream()
          .filter(gpus::containsAll)
          .max(Comparator.comparingInt(List::size))
          .ifPresent(groups::add);
    }
    groups.add(gpus);
    return groups.stream().distinct().toList();
  }

  /** The pairs of a group that may use P2P under a setting. The default may allow any pair. */
  public List<Pair> allowed(List<Integer> group, P2p setting) {
    return pairs(group)
        .filter(pair -> distance(pair).filter(level -> level.compareTo(setting) <= 0).isPresent())
        .toList();
  }

  /** A pair that the setting allows, although its copies failed the P2P probe. */
  public Optional<Pair> brokenPair(P2p setting) {
    return allowed(gpus, setting).stream()
        .filter(pair -> node.p2p().get(pair) == P2pStatus.FAIL)
        .findFirst();
  }

  public boolean hasLinks() {
    return pairs(gpus).anyMatch(this::hasLink);
  }

  /** The nearest level that allows P2P for the pair; empty if the driver offers it none. */
  private Optional<P2p> distance(Pair pair) {
    if (hasLink(pair)) {
      return Optional.of(P2p.NVL);
    }
    if (node.vendor() == Vendor.NVIDIA && hasRelay(pair)) {
      return Optional.of(P2p.NVB);
    }
    if (node.p2p().get(pair) == P2pStatus.NO) {
      return Optional.empty();
    }
    return Optional.of(
        switch (node.paths().get(pair)) {
          case PIX -> P2p.PIX;
          case PXB -> P2p.PXB;
          case PHB, NODE -> P2p.PHB;
          case SYS, UNKNOWN -> P2p.SYS;
        });
  }

  private List<?> kind(Pair pair) {
    Optional<P2p> level = distance(pair);
    return hasLink(pair) || level.isEmpty()
        ? List.of(level)
        : List.of(level, node.paths().get(pair));
  }

  /** Counts a link that the P2P probe found broken too, as NCCL would still use it. */
  private boolean hasLink(Pair pair) {
    return hasLink(pair.low(), pair.high());
  }

  private boolean hasLink(int a, int b) {
    PairTable<Integer> links = node.links();
    return links != null && a != b && links.get(a, b) > 0;
  }

  private boolean hasRelay(Pair pair) {
    return IntStream.range(0, node.gpus().size())
        .anyMatch(relay -> hasLink(pair.low(), relay) && hasLink(pair.high(), relay));
  }

  private static Stream<Pair> pairs(List<Integer> group) {
    return group.stream()
        .flatMap(low -> group.stream().filter(high -> low < high).map(high -> new Pair(low, high)));
  }
}
