package dev.gputopo.core.capture.builder;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.Vendor;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Marks the GPUs that cannot use NVLink although their peers can. */
final class PeerHealth {
  /** Models that sit on a board with fixed NVLinks, as opposed to cards that take a bridge. */
  private static final Pattern ON_A_BOARD =
      Pattern.compile("A[18]00-SXM|\\bG?B[23]00\\b|\\bH[128]00\\b(?!.*(PCIe|NVL))");

  /** A bridge joins two cards, or four of the H200 NVL. */
  private static final Set<Integer> BRIDGED_SIZES = Set.of(2, 4);

  /** No pair in the cube mesh of a P100 or V100 machine has more links. */
  private static final int CUBE_MESH_PAIR_LINKS = 2;

  private static final int CUBE_MESH_GPU_LINKS = 6;

  private final TopologyBuilder machine;

  PeerHealth(TopologyBuilder machine) {
    this.machine = machine;
  }

  void check() {
    machine.gpus.stream()
        .filter(gpu -> !gpu.degraded && isCutOff(gpu))
        .toList()
        .forEach(this::checkCutOff);
    checkRefusedP2p();
  }

  private boolean isCutOff(GpuBuilder gpu) {
    boolean known = gpu.nvlinks != null || machine.links != null;
    return known && !gpu.lost && !gpu.mig && !gpu.linksIncomplete && !hasLinks(gpu);
  }

  private boolean hasLinks(GpuBuilder gpu) {
    return gpu.activeLinks() > 0 || !machine.linksOf(gpu).isEmpty();
  }

  private void checkCutOff(GpuBuilder gpu) {
    List<GpuBuilder> linked =
        machine.gpus.stream()
            .filter(peer -> Objects.equals(peer.name, gpu.name) && hasLinks(peer))
            .toList();
    boolean onABoard = gpu.name != null && ON_A_BOARD.matcher(gpu.name).find();
    if (machine.vendor == Vendor.NVIDIA
        && !linked.isEmpty()
        && (onABoard || !mayBeUnevenByDesign(linked))) {
      machine.degrade(gpu, "it has no active NVLink, unlike " + Excerpt.few(names(linked)));
    }
  }

  /** Bridges, and the part of a cube mesh that a VM gets, leave some GPUs without links. */
  private boolean mayBeUnevenByDesign(List<GpuBuilder> linked) {
    PairTable<Integer> links = machine.links;
    if (links == null) {
      return linked.size() % 2 == 0
          || linked.stream().allMatch(gpu -> gpu.activeLinks() <= CUBE_MESH_GPU_LINKS);
    }
    return links.pairs().allMatch(pair -> links.get(pair) <= CUBE_MESH_PAIR_LINKS)
        || LinkGraph.of(PairTable.of(links.size(), pair -> links.get(pair) > 0)).islands().stream()
            .allMatch(island -> BRIDGED_SIZES.contains(island.size()));
  }

  /**
   * Marks the NVLinked GPUs between which the driver refuses P2P, because NCCL fails to start on
   * such a pair. If a GPU is refused by all its peers, only that GPU is marked.
   */
  private void checkRefusedP2p() {
    Set<Integer> isolated =
        machine.gpus.stream()
            .filter(gpu -> refusedPeers(gpu).size() == machine.linksOf(gpu).size())
            .map(gpu -> gpu.index)
            .collect(Collectors.toSet());
    for (GpuBuilder gpu : machine.gpus) {
      List<GpuBuilder> refused =
          refusedPeers(gpu).stream()
              .filter(peer -> isolated.contains(gpu.index) || !isolated.contains(peer.index))
              .toList();
      if (!refused.isEmpty()) {
        machine.degrade(
            gpu,
            "the driver refuses P2P to %s, although NVLink joins them"
                .formatted(Excerpt.few(names(refused))));
      }
    }
  }

  private List<GpuBuilder> refusedPeers(GpuBuilder gpu) {
    PairTable<Integer> links = machine.links;
    // MIG turns P2P off by design.
    return machine.gpus.stream()
        .filter(
            peer ->
                links != null
                    && peer.index != gpu.index
                    && !gpu.mig
                    && !peer.mig
                    && links.get(gpu.index, peer.index) > 0
                    && machine.p2p.get(gpu.index, peer.index) == P2pStatus.NO)
        .toList();
  }

  private static List<String> names(List<GpuBuilder> gpus) {
    return gpus.stream().map(GpuBuilder::toString).toList();
  }
}
