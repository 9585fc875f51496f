package dev.gputopo.diagnosis.check.gpu;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.Pcie;
import dev.gputopo.core.topology.Vendor;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.read.log.LineKind;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Lists as not checked whatever neither a machine's topology nor its logs show. */
final class MachineGaps {
  private MachineGaps() {}

  static void run(NodeTopology node, LogFacts logs, Hits hits) {
    boolean amd = node.vendor() == Vendor.AMD;
    boolean several = node.gpus().size() > 1;
    boolean hasPeers = several || !node.nics().isEmpty();
    Set<P2pStatus> p2p = node.unlinkedPairs().map(node.p2p()::get).collect(Collectors.toSet());
    hits.notCheckedIf(
        node.links() == null, "links", amd ? "amd-smi topology" : "nvidia-smi topo -m");
    hits.notCheckedIf(
        p2p.contains(P2pStatus.UNKNOWN) || p2p.contains(P2pStatus.OK),
        p2p.contains(P2pStatus.OK) ? "p2p.advertised" : "p2p");
    hits.notCheckedIf(
        hasPeers && anyLacks(node, Pcie::acs) && !logs.has(LineKind.ACS_STATE), "acs");
    hits.notCheckedIf(
        hasPeers
            && anyLacks(node, Pcie::iommu)
            && !logs.has(LineKind.IOMMU_STATE, LineKind.IOMMU_TRANSLATES),
        "iommu");
    hits.notCheckedIf(
        !amd
            && node.paths().pairs().anyMatch(node::linked)
            && node.gpus().stream().anyMatch(gpu -> gpu.nvlinks() == null),
        "nvlink-state");
    hits.notCheckedIf(
        node.gpus().stream().anyMatch(gpu -> gpu.busId() == null || gpu.name() == null),
        node.nvswitch() ? "gpu-details.fabric" : "gpu-details",
        amd ? "gputopo doctor machine" : "nvidia-smi -q");
    hits.notCheckedIf(
        node.nics().stream().anyMatch(nic -> nic.ports().isEmpty() && nic.activePorts().isEmpty()),
        "rdma-ports");
    hits.notCheckedIf(
        several && node.allReduce() == null && logs.scan().bandwidth.bestAllReduce().isEmpty(),
        "all-reduce");
  }

  private static boolean anyLacks(NodeTopology node, Function<Pcie, @Nullable Object> fact) {
    return node.gpus().stream()
        .anyMatch(gpu -> fact.apply(requireNonNullElse(gpu.pcie(), Pcie.UNKNOWN)) == null);
  }
}
