package dev.gputopo.diagnosis.check.settings;

import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.ContainerFacts;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds pod layouts that are known to hang a job or to slow it down. */
public final class LayoutChecks implements Check {
  private static final Pattern HAMI_RESOURCE =
      Pattern.compile("nvidia\\.com/(gpumem.*|gpucores)|volcano\\.sh/vgpu-.*");

  @Override
  public void run(JobFacts facts, Hits all) {
    boolean spansNodes = facts.spansNodes();
    for (RankFacts rank : facts.ranks()) {
      for (ContainerFacts container : rank.containers()) {
        Hits hits = all.about(facts.subject(rank, container));
        // For these checks, two pods on one node are as separate as pods on two nodes.
        boolean severalPods = spansNodes || !rank.group().isEmpty();
        rank.topology()
            .filter(_ -> severalPods && container.gpus() == 1)
            .ifPresent(node -> oneGpuPerPod(rank, container, node, hits));
        int onNode = rank.topology().map(node -> node.gpus().size()).orElse(0);
        hits.addIf(
            container.isPrivileged()
                && container.gpus() < onNode
                && Stream.of("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
                    .allMatch(name -> container.variable(name).isEmpty()),
            "privileged-partial",
            onNode,
            container.gpus());
        boolean underHami =
            rank.json().at("/spec/schedulerName").asText().startsWith("hami")
                || container.model().devices().stream()
                    .anyMatch(request -> HAMI_RESOURCE.matcher(request.name()).matches());
        hits.addIf(
            underHami
                && (container.gpus() > 1 || severalPods)
                && container
                    .variable("CUDA_DISABLE_CONTROL")
                    .filter("true"::equalsIgnoreCase)
                    .isEmpty(),
            "hami.manifest");
        hits.addIf(
            spansNodes
                && rank.usesHostNetwork()
                && container.variable("GLOO_SOCKET_IFNAME").isEmpty(),
            "gloo-host-network");
        // An SR-IOV function has a GID table of its own, so the index is the same in every pod.
        boolean sharesGidTable =
            !rank.secondaryNetworks().isBlank()
                && !rank.secondaryNetworks().matches("(?is).*sr-?iov.*")
                && !rank.usesHostNetwork();
        container
            .variable("NCCL_IB_GID_INDEX")
            .filter(index -> sharesGidTable && index.matches("\\d{1,3}"))
            .ifPresent(index -> hits.add("fixed-gid-index", index));
      }
    }
  }

  private static void oneGpuPerPod(
      RankFacts rank, ContainerFacts container, NodeTopology node, Hits hits) {
    int mesh = node.graph().map(LinkGraph::meshSize).orElse(1);
    boolean seesAllGpus = container.isPrivileged() && rank.json().at("/spec/hostIPC").asBoolean();
    // Multi-node NVLink also joins the pods of one node.
    boolean usesFabric = node.inReadyClique() && container.mayHaveImexChannel();
    hits.addIf(
        mesh > 1 && !seesAllGpus && !usesFabric,
        "one-gpu-per-pod",
        LinkSummary.linkName(node),
        mesh);
  }
}
