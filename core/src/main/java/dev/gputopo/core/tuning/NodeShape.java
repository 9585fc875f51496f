package dev.gputopo.core.tuning;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toUnmodifiableSet;

import dev.gputopo.core.hardware.GpuModel;
import dev.gputopo.core.topology.AllReduce;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pState;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.core.topology.Vendor;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The few facts about a node that the tuning rules ask for.
 *
 * @param unusable why the rules cannot be applied, or null. If it is set, the other fields mean
 *     nothing
 * @param p2pOffered whether the driver advertises P2P for any pair that NVLink does not join
 * @param farthest the longest PCIe path between two GPUs that NVLink does not join
 * @param allReduce what the all-reduce probe measured, if it ran
 */
public record NodeShape(
    @Nullable String unusable,
    Vendor vendor,
    LinkGraph graph,
    boolean readyClique,
    @Nullable P2pState p2p,
    boolean p2pOffered,
    PciePath farthest,
    Set<Trait> traits,
    @Nullable AllReduce allReduce) {

  /** A fact that is true of some nodes. */
  public enum Trait {
    /** Its cards have P2P only with a patched driver. */
    GEFORCE,
    /** Its GPUs have compute capability 9.0 or 10.x: Hopper, or Blackwell for data centres. */
    HOPPER_OR_BLACKWELL,
    WSL2,
    /** Its GPUs are virtual, or too little is known of them to rule that out. */
    MAY_BE_VGPU,
    /** Its GPUs are joined by an NVSwitch, inside the node or in its rack. */
    NVSWITCH,
    /** It is in a multi-node NVLink clique, ready or not. */
    IN_CLIQUE,
    /** It is known to have no working IMEX channel that a device plugin could add to a pod. */
    NO_IMEX_CHANNEL
  }

  public static final NodeShape SHARED = unusable("the node's GPUs are MIG or time-sliced");

  public static NodeShape unusable(String why) {
    return new NodeShape(
        why,
        Vendor.NVIDIA,
        unlinked(0),
        false,
        null,
        false,
        PciePath.UNKNOWN,
        Set.of(Trait.MAY_BE_VGPU),
        null);
  }

  /** Returns the shape of a machine whose GPUs were not queried. */
  public static NodeShape unread(Vendor vendor, Set<Trait> traits) {
    return new NodeShape(
        "no GPU was found",
        vendor,
        unlinked(0),
        false,
        null,
        false,
        PciePath.UNKNOWN,
        traits,
        null);
  }

  /** Returns the node's shape as a job for NVIDIA GPUs sees it. */
  public static NodeShape of(NodeTopology node) {
    return ofAnyVendor(node).seenBy(Set.of(Vendor.NVIDIA));
  }

  /** Returns the node's shape whatever its vendor. On AMD, XGMI counts as NVLink. */
  public static NodeShape ofAnyVendor(NodeTopology node) {
    P2pState p2p = node.p2pState().orElse(null);
    boolean readyClique = node.inReadyClique();
    if (node.gpus().stream().anyMatch(Gpu::mig)) {
      return SHARED;
    }
    // Where no pair has P2P of any kind, unknown links would change nothing.
    boolean linksMatter = node.links() == null && p2p != P2pState.NONE && !readyClique;
    return new NodeShape(
        linksMatter ? "the node's NVLinks are not known" : null,
        node.vendor(),
        node.graph().orElseGet(() -> unlinked(node.gpus().size())),
        readyClique,
        linksMatter ? null : p2p,
        node.unlinkedPairs()
            .map(node.p2p()::get)
            .anyMatch(status -> status != P2pStatus.NO && status != P2pStatus.UNKNOWN),
        node.unlinkedPairs()
            .map(node.paths()::get)
            .max(Comparator.naturalOrder())
            .orElse(PciePath.PIX),
        traitsOf(node),
        node.allReduce());
  }

  public NodeShape seenBy(Set<Vendor> vendors) {
    return isOfAnotherVendor(vendors) ? unusable("the node has another vendor's GPUs") : this;
  }

  /**
   * Whether the node's vendor is not among {@code vendors}. Returns false if its vendor is not
   * known.
   */
  public boolean isOfAnotherVendor(Set<Vendor> vendors) {
    return graph.gpuCount() > 0 && !vendors.contains(vendor);
  }

  public boolean has(Trait trait) {
    return traits.contains(trait);
  }

  public NodeShape with(Trait trait) {
    return new NodeShape(
        unusable,
        vendor,
        graph,
        readyClique,
        p2p,
        p2pOffered,
        farthest,
        Stream.concat(traits.stream(), Stream.of(trait)).collect(toUnmodifiableSet()),
        allReduce);
  }

  /** Expandable segments hang under ROCm on some Radeons, crash under WSL2, and fail on a vGPU. */
  public boolean supportsExpandableSegments() {
    return vendor == Vendor.NVIDIA && !has(Trait.WSL2) && !has(Trait.MAY_BE_VGPU);
  }

  /** Whether every pair that NVLink does not join is known to be under one CPU. */
  public boolean oneSocket() {
    return farthest.compareTo(PciePath.SYS) < 0;
  }

  /** Whether the node would use PCIe P2P if the policy did not ask for a probe first. */
  public boolean losesUnverifiedP2p(P2pTrust trust) {
    return trust == P2pTrust.VERIFIED
        && !readyClique
        && allReduce == null
        && (p2p == P2pState.REPORTED || p2p == P2pState.PARTIAL);
  }

  /** Rates differ from node to node and change no setting, so nodes are compared without them. */
  public NodeShape withoutRates() {
    return allReduce == null
        ? this
        : new NodeShape(
            unusable,
            vendor,
            graph,
            readyClique,
            p2p,
            p2pOffered,
            farthest,
            traits,
            new AllReduce(
                withoutRates(allReduce.all()),
                withoutRates(allReduce.mesh()),
                withoutRates(allReduce.pair()),
                allReduce.ruledOut()));
  }

  private static AllReduce.@Nullable Result withoutRates(AllReduce.@Nullable Result result) {
    return result == null
        ? null
        : new AllReduce.Result(
            result.winner(), result.table(), 0, null, null, result.winsAtEverySize());
  }

  private static Set<Trait> traitsOf(NodeTopology node) {
    List<String> models =
        node.gpus().stream().map(gpu -> requireNonNullElse(gpu.name(), "")).toList();
    return Stream.of(Trait.values())
        .filter(
            trait ->
                switch (trait) {
                  case GEFORCE -> models.stream().anyMatch(GpuModel::isGeForce);
                  case HOPPER_OR_BLACKWELL ->
                      models.stream().anyMatch(GpuModel::isHopperOrBlackwell);
                  case WSL2 -> node.wsl2();
                  case MAY_BE_VGPU ->
                      node.gpus().stream()
                          .anyMatch(gpu -> gpu.vgpu() || GpuModel.isVgpu(gpu.name()));
                  case NVSWITCH -> node.nvswitch() || node.inReadyClique();
                  case IN_CLIQUE -> node.fabric() != null && node.fabric().clique() != null;
                  case NO_IMEX_CHANNEL ->
                      switch (node.imex()) {
                        case null -> false;
                        case VERIFIED -> false;
                        case SUPPORTED -> node.imexChannels().isEmpty();
                        case UNSUPPORTED, BROKEN -> true;
                      };
                })
        .collect(toUnmodifiableSet());
  }

  private static LinkGraph unlinked(int gpuCount) {
    return new LinkGraph(gpuCount, List.of(), List.of());
  }
}
