package dev.gputopo.diagnosis.check.gpu;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.hardware.GpuModel;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.FabricMember;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Nvlinks;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.Pcie;
import dev.gputopo.diagnosis.check.Hits;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;

/** Finds the faults of one GPU, by its own state and by comparison with the node's other GPUs. */
public final class GpuChecks {

  private static final int NARROW_SLOT = 4;

  /** An idle GPU drops to PCIe generation 1 or 2. */
  private static final int IDLE_GENERATION = 2;

  private GpuChecks() {}

  /** Returns whether the GPU has a fault, and not only something to note. */
  static boolean run(NodeTopology node, Gpu gpu, Hits hits) {
    if (gpu.lost()) {
      hits.add("gpu-lost.topology", gpu.index());
      return true;
    }
    int before = hits.all().size();
    missingLinks(node, gpu, hits);
    Pcie pcie = pcie(gpu);
    pcie.missedWidth()
        .filter(_ -> gpu.degraded())
        .ifPresent(
            possible ->
                hits.add("narrow-pcie", gpu.index(), String.valueOf(pcie.width()), possible));
    boolean faulty = hits.all().size() > before;
    faulty |= lowerGeneration(node, gpu, hits);
    // MachineChecks names a refused pair once, for both of its GPUs.
    boolean refused =
        refusedPairs(node)
            .anyMatch(pair -> pair.low() == gpu.index() || pair.high() == gpu.index());
    boolean limited = gpu.fabric() != null && gpu.fabric().health() == FabricMember.Health.LIMITED;
    hits.addIf(
        hits.all().size() == before && gpu.degraded() && !refused,
        limited ? "slow-link.fabric" : "slow-link",
        gpu.index());
    int width = requireNonNullElse(pcie.width(), Integer.MAX_VALUE);
    int most = requireNonNullElse(pcie.maxWidth(), 0);
    hits.addIf(
        hits.all().size() == before && width <= NARROW_SLOT && width < most,
        "narrow-pcie.slot",
        gpu.index(),
        width,
        most);
    return faulty || gpu.degraded();
  }

  public static boolean isFaulty(NodeTopology node, Gpu gpu) {
    return run(node, gpu, new Hits());
  }

  public static boolean hasDeadLink(NodeTopology node, Gpu gpu) {
    var hits = new Hits();
    missingLinks(node, gpu, hits);
    return !hits.all().isEmpty();
  }

  /** The pairs that a link joins, and to which the driver still refuses P2P. */
  static Stream<PairTable.Pair> refusedPairs(NodeTopology node) {
    return node.gpus().stream().anyMatch(Gpu::mig)
        ? Stream.empty()
        : node.p2p()
            .pairs()
            .filter(pair -> node.linked(pair) && node.p2p().get(pair) == P2pStatus.NO);
  }

  private static Pcie pcie(Gpu gpu) {
    return GpuModel.hasNoSlot(gpu.name())
        ? Pcie.UNKNOWN
        : requireNonNullElse(gpu.pcie(), Pcie.UNKNOWN);
  }

  private static List<Gpu> peers(NodeTopology node, Gpu gpu) {
    return node.gpus().stream()
        .filter(
            other ->
                other.index() != gpu.index()
                    && !other.lost()
                    && Objects.equals(other.name(), gpu.name()))
        .toList();
  }

  /**
   * Compares the GPU's maximum PCIe generation with its peers', and then its current one. Returns
   * whether it found a fault.
   */
  private static boolean lowerGeneration(NodeTopology node, Gpu gpu, Hits hits) {
    List<Pcie> others = peers(node, gpu).stream().map(GpuChecks::pcie).toList();
    for (boolean current : List.of(false, true)) {
      Function<Pcie, Integer> generation =
          pcie -> requireNonNullElse(current ? pcie.generation() : pcie.maxGeneration(), 0);
      int own = generation.apply(pcie(gpu));
      List<Integer> higher =
          others.stream().map(generation).filter(other -> other > own).sorted().toList();
      boolean mayBeIdle = current && own <= IDLE_GENERATION;
      // Some GPUs of a node are usually idle, so only a single low one stands out.
      if (own > 0
          && !higher.isEmpty()
          && (mayBeIdle
              ? higher.size() == others.size() && higher.size() > 1
              : 2 * higher.size() > others.size())) {
        boolean fault = !mayBeIdle && higher.size() > 2;
        hits.add(
                mayBeIdle ? "pcie-generation.idle" : "pcie-generation",
                gpu.index(),
                own,
                higher.getFirst())
            .problemIf(fault);
        return fault;
      }
    }
    return false;
  }

  /**
   * Returns whether a GPU without links stands out, as all its peers have links. A card without a
   * bridge is normal, so there must be at least three peers, and an even number of GPUs of this
   * model, which would fill a board or its bridges.
   */
  private static boolean isOnlyOneWithoutLinks(NodeTopology node, Gpu gpu) {
    List<Gpu> peers = peers(node, gpu);
    // A lost GPU still takes its place on a board or a bridge.
    long alike =
        node.gpus().stream().filter(other -> Objects.equals(other.name(), gpu.name())).count();
    return (gpu.nvlinks() != null || node.links() != null)
        && peers.size() >= 3
        && alike % 2 == 0
        && peers.stream().allMatch(peer -> LinkSummary.linksOf(node, peer) > 0);
  }

  private static void missingLinks(NodeTopology node, Gpu gpu, Hits hits) {
    int own = LinkSummary.linksOf(node, gpu);
    int best =
        node.gpus().stream()
            .filter(other -> Objects.equals(other.name(), gpu.name()))
            .mapToInt(other -> LinkSummary.linksOf(node, other))
            .max()
            .orElse(own);
    if (own == 0
        && best > 0
        && !gpu.mig()
        && (gpu.degraded() || isOnlyOneWithoutLinks(node, gpu))) {
      hits.add("dead-link.none", gpu.index(), gpu.nvlinks() == null ? "some" : best);
      return;
    }
    Nvlinks links = gpu.nvlinks();
    boolean shouldMatch =
        (own > 0 || node.nvswitch())
            && !gpu.mig()
            && (links == null ? own < best && isRegular(node) : gpu.degraded());
    if (shouldMatch && own < best) {
      hits.add("dead-link", gpu.index(), Plural.of(own, "active link"), best);
    } else if (shouldMatch && links != null && links.lacksAFew()) {
      hits.add("dead-link.inactive", gpu.index(), own, own + links.inactive());
    }
  }

  /**
   * Whether the design gives every linked GPU the same number of links, going by a matrix alone.
   */
  private static boolean isRegular(NodeTopology node) {
    PairTable<Integer> links = node.links();
    // Part of a V100 cube mesh has one or two links to each peer.
    return node.nvswitch()
        || (links != null
            && links.pairs().anyMatch(pair -> links.get(pair) > 2)
            && hasEqualMeshes(links));
  }

  /**
   * Returns whether the linked GPUs form complete meshes of one size. It avoids the general search
   * for meshes, which can be slow on an irregular graph.
   */
  private static boolean hasEqualMeshes(PairTable<Integer> links) {
    List<BitSet> reached = Stream.generate(BitSet::new).limit(links.size()).toList();
    List<PairTable.Pair> linked = links.pairs().filter(pair -> links.get(pair) > 0).toList();
    for (PairTable.Pair pair : linked) {
      for (int gpu : List.of(pair.low(), pair.high())) {
        reached.get(gpu).set(pair.low());
        reached.get(gpu).set(pair.high());
      }
    }
    int size = reached.get(linked.getFirst().low()).cardinality();
    return linked.stream()
        .allMatch(
            pair ->
                reached.get(pair.low()).equals(reached.get(pair.high()))
                    && reached.get(pair.low()).cardinality() == size);
  }
}
