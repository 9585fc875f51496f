package dev.gputopo.diagnosis.check.gpu;

import dev.gputopo.core.hardware.GpuModel;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.AllReduce;
import dev.gputopo.core.topology.Coverage;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pState;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.core.tuning.P2pTrust;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.check.Input;
import dev.gputopo.diagnosis.check.fabric.FabricChecks;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.MachineFacts;
import dev.gputopo.operator.policy.Policy;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Finds what is wrong with each machine, or worth knowing, from its topology. */
public final class MachineChecks implements Check {
  @Override
  public Set<Input> needs() {
    return Set.of(Input.TOPOLOGY);
  }

  @Override
  public void run(JobFacts facts, Hits all) {
    for (MachineFacts machine : facts.machines()) {
      NodeTopology node = machine.topology();
      Hits hits = all.about(machine.name());
      int before = all.all().size();
      node.gpus().forEach(gpu -> GpuChecks.run(node, gpu, hits));
      Optional<LinkGraph> bridged =
          node.graph()
              .filter(graph -> graph.coverage() == Coverage.PARTIAL && !node.inReadyClique());
      bridges(machine, bridged, hits);
      p2p(node, facts.policies(), hits);
      refusedOnNvlink(node, hits);
      IsolationChecks.run(
          node,
          offersUnverifiedP2p(node) || node.p2pState().equals(Optional.of(P2pState.BROKEN)),
          hits);
      FabricChecks.run(machine, hits);
      allReduce(node, hits);
      // The scan also judges what the topology does not keep, such as a port that used to be up.
      hits.addIf(
          node.degraded()
              && all.all().stream().skip(before).noneMatch(hit -> hit.finding(facts).needsAction()),
          "degraded",
          String.join("; ", node.degradedReasons()));
      bridged
          .map(LinkGraph::meshSize)
          .filter(
              mesh ->
                  (machine.jobGpus() == 0 || machine.jobGpus() > mesh)
                      && LinkSummary.model(node).filter(GpuModel::isHopperOrBlackwell).isPresent())
          .ifPresent(mesh -> hits.add("flashinfer-on-bridges", mesh));
      hits.addIf(
          node.gpus().stream().map(Gpu::name).filter(Objects::nonNull).distinct().count() > 1,
          "mixed-models",
          LinkSummary.model(node).orElse(""));
      hits.addIf(node.wsl2(), "wsl2");
      List<String> down = node.nics().stream().filter(Nic::knownToBeDown).map(Nic::name).toList();
      hits.addIf(!down.isEmpty(), "rdma-down", Excerpt.few(down));
      hits.addIf(machine.name().isEmpty(), "shape", LinkSummary.shape(node));
      MachineGaps.run(node, facts.logs(), hits);
    }
  }

  private static void bridges(MachineFacts machine, Optional<LinkGraph> bridged, Hits hits) {
    NodeTopology node = machine.topology();
    boolean partitioned = node.gpus().stream().anyMatch(Gpu::mig);
    hits.addIf(partitioned, "partitioned");
    hits.addIf(!partitioned && node.links() == null, "links-unknown");
    bridged.ifPresent(
        graph -> {
          boolean tooLarge = machine.jobGpus() > graph.meshSize();
          hits.add(
                  "bridges",
                  LinkSummary.linkName(node),
                  LinkSummary.groups(graph.meshes()),
                  tooLarge ? machine.jobGpus() : "more than " + graph.meshSize(),
                  graph.meshSize())
              .problemIf(tooLarge);
        });
  }

  private static void p2p(NodeTopology node, Collection<Policy> policies, Hits hits) {
    List<PairTable.Pair> failed =
        node.p2p().pairs().filter(pair -> node.p2p().get(pair) == P2pStatus.FAIL).toList();
    if (!failed.isEmpty()) {
      boolean overLink =
          failed.stream().allMatch(pair -> node.links() != null && node.links().get(pair) > 0);
      String remedy = IsolationChecks.remedy(node);
      hits.add(
          overLink ? "p2p-broken.bridge" : remedy.isEmpty() ? "p2p-broken.driver" : "p2p-broken",
          names(failed),
          remedy);
    } else if (!policies.isEmpty()
        && policies.stream().allMatch(policy -> policy.spec().pcieP2P() == P2pTrust.REPORTED)) {
      hits.addIf(
          offersUnverifiedP2p(node),
          policies.stream().allMatch(policy -> policy.spec().p2pLevel() != null)
              ? "p2p-unverified.trusted"
              : "p2p-unverified.trusted-near");
    } else {
      // NCCL's default level allows P2P only below one PCIe switch.
      PciePath farthest =
          node.unlinkedPairs()
              .map(node.paths()::get)
              .max(Comparator.naturalOrder())
              .orElse(PciePath.PXB);
      hits.addIf(
          offersUnverifiedP2p(node),
          farthest.compareTo(PciePath.PXB) > 0 ? "p2p-unverified.far" : "p2p-unverified",
          farthest == PciePath.SYS ? "SYS" : "PHB");
    }
  }

  private static void refusedOnNvlink(NodeTopology node, Hits hits) {
    List<PairTable.Pair> pairs = GpuChecks.refusedPairs(node).toList();
    if (!pairs.isEmpty()) {
      // A GPU that is in every one of several pairs is the faulty one.
      String where =
          Stream.of(pairs.getFirst().low(), pairs.getFirst().high())
              .filter(
                  gpu ->
                      pairs.size() > 1
                          && pairs.stream()
                              .allMatch(pair -> pair.low() == gpu || pair.high() == gpu))
              .findFirst()
              .map("between GPU%d and its peers"::formatted)
              .orElse("on " + names(pairs));
      hits.add("nvlink-p2p-refused.topology", where, LinkSummary.linkName(node));
    }
  }

  private static void allReduce(NodeTopology node, Hits hits) {
    AllReduce measured = node.allReduce();
    AllReduce.Result all = measured == null ? null : measured.all();
    hits.addIf(measured != null && all == null, "all-reduce-failed");
    if (all != null && (all.winner().nvlsOff() || all.winner().cuMemOff())) {
      hits.add("nccl-defaults-fail", all.winner().describe(node.vendor()));
    }
  }

  private static String names(List<PairTable.Pair> pairs) {
    return Excerpt.few(
        pairs.stream().map(pair -> "GPU" + pair.low() + "-GPU" + pair.high()).toList());
  }

  private static boolean offersUnverifiedP2p(NodeTopology node) {
    return node.links() != null
        && !node.inReadyClique()
        && node.unlinkedPairs().anyMatch(pair -> node.p2p().get(pair) == P2pStatus.OK);
  }
}
