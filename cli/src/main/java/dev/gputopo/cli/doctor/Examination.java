package dev.gputopo.cli.doctor;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.diagnosis.MachineGaps;
import dev.gputopo.core.diagnosis.RunningContainer;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.cache.LiveClusterView;
import dev.gputopo.operator.cache.PagedList;
import dev.gputopo.operator.cache.ResourceQuery;
import dev.gputopo.operator.model.ClusterView;
import dev.gputopo.operator.model.SnapshotClusterView;
import dev.gputopo.operator.policy.Policy;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** One run of {@code doctor} on a cluster: what it has read so far, and what it has found. */
final class Examination {
  final KubernetesClient client;
  final Checklist list = new Checklist();

  /** Empty where the account may not read them. */
  final Optional<List<GpuTopologyPolicy>> storedPolicies;

  final ClusterView view;

  private final Map<String, Optional<GpuNode>> nodes = new HashMap<>();
  private final Map<String, List<ObjectNode>> straddles = new HashMap<>();
  private final Set<String> diagnosed = new HashSet<>();

  Examination(KubernetesClient client, Optional<List<GpuTopologyPolicy>> storedPolicies) {
    this.client = client;
    this.storedPolicies = storedPolicies;
    view =
        new SnapshotClusterView(
            new LiveClusterView(
                client,
                Optional.of(storedPolicies.orElse(List.of()).stream().map(Policy::of).toList())));
  }

  /** Starts by reading the policies. */
  static Examination of(KubernetesClient client) {
    var first = new Checklist();
    var run =
        new Examination(
            client, first.read("policy", () -> PolicyChecks.stored(client).orElse(List.of())));
    run.list.addAll(first.merged());
    return run;
  }

  /** Empty for a pod without a node, and for a node that is gone or may not be read. */
  Optional<GpuNode> node(String name) {
    return name.isEmpty()
        ? Optional.empty()
        : nodes.computeIfAbsent(
            name, _ -> list.read("node", () -> GpuNode.find(client, name)).flatMap(found -> found));
  }

  /** Returns the Events in which a node's agent says that a pod's GPUs are in different meshes. */
  List<ObjectNode> straddleEvents(String node) {
    ResourceQuery events =
        ResourceQuery.of("", "v1", "events")
            .inNamespace("default")
            .withFields(
                "reason="
                    + Keys.STRADDLE_REASON
                    + ",involvedObject.kind=Node,involvedObject.name="
                    + node);
    return straddles.computeIfAbsent(
        node,
        _ ->
            list.read("events", () -> PagedList.map(client, events, event -> event))
                .orElse(List.of()));
  }

  void remember(List<GpuNode> listed) {
    listed.forEach(node -> nodes.put(node.name(), Optional.of(node)));
  }

  /** Adds a node's findings for a job of this many GPUs, or 0 for none. */
  void diagnose(GpuNode node, int jobGpus) {
    diagnose(node, jobGpus, false);
  }

  /** Adds the findings of a pod's node, as they concern that pod. */
  void diagnoseNodeOf(ExaminedPod pod) {
    pod.node()
        .ifPresent(
            node ->
                diagnose(
                    node,
                    pod.gpusInOneMesh(),
                    pod.containers().stream().anyMatch(RunningContainer::mayHaveImexChannel)));
  }

  private void diagnose(GpuNode node, int jobGpus, boolean hasImexChannel) {
    if (diagnosed.add(node.name() + " " + jobGpus + " " + hasImexChannel)) {
      // The note about IMEX asks for a channel.
      node.diagnose(jobGpus).stream()
          .filter(one -> !(hasImexChannel && one.check().equals("imex") && !one.needsAction()))
          .forEach(one -> list.add(PolicyChecks.fitted(one, view.policies())));
      node.topology()
          .ifPresent(
              machine -> MachineGaps.of(machine).forEach(open -> list.skip(open, node.name())));
    }
  }
}
