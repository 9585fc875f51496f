package dev.gputopo.cli.doctor;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.diagnosis.Doctor;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.ContainerFacts;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.cache.LiveClusterView;
import dev.gputopo.operator.cache.PagedList;
import dev.gputopo.operator.cache.ResourceQuery;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.drift.PodDrift;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.PodParser;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.PolicyOverrideClusterView;
import dev.gputopo.operator.view.SnapshotClusterView;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * One run of {@code doctor} on a cluster: what it has read so far, and what it has found. A refused
 * read is reported, and the rest goes on.
 */
final class Examination {
  final KubernetesClient client;
  final Doctor doctor = new Doctor();
  final Hits hits = doctor.hits();

  /** The cluster's policies, or empty if the account may not read them. */
  final Optional<List<GpuTopologyPolicy>> storedPolicies;

  final boolean lacksCrd;
  final ClusterView view;

  private final Map<String, Optional<GpuNode>> nodes = new HashMap<>();
  private final Map<String, List<ObjectNode>> straddles = new HashMap<>();

  /**
   * Reads the policies. A refusal is reported only with {@code needsPolicies}, as a node can be
   * judged without them.
   */
  Examination(KubernetesClient client, boolean needsPolicies) {
    this.client = client;
    Supplier<Optional<List<GpuTopologyPolicy>>> policies = () -> PolicyChecks.stored(client);
    Optional<Optional<List<GpuTopologyPolicy>>> read =
        needsPolicies ? read("policy", policies) : unlessForbidden(policies, _ -> {});
    lacksCrd = read.filter(Optional::isEmpty).isPresent();
    storedPolicies = read.map(found -> found.orElse(List.of()));
    view =
        new SnapshotClusterView(
            new PolicyOverrideClusterView(
                new LiveClusterView(client),
                storedPolicies.orElse(List.of()).stream().map(Policy::of).toList()));
  }

  static <T> Optional<T> unlessForbidden(Supplier<T> read, Consumer<String> refused) {
    try {
      return Optional.of(read.get());
    } catch (KubernetesClientException e) {
      if (e.getCode() != HttpURLConnection.HTTP_FORBIDDEN || e.getStatus() == null) {
        throw e;
      }
      refused.accept(String.valueOf(e.getStatus().getMessage()));
      return Optional.empty();
    }
  }

  /**
   * Runs a read that the check depends on. If it is forbidden, reports a finding that needs action
   * and returns empty.
   */
  <T> Optional<T> read(String check, Supplier<T> read) {
    return unlessForbidden(
        read,
        why -> {
          hits.add("forbidden", why).forCheck(check);
          hits.notChecked("forbidden", check).forCheck(check);
        });
  }

  /**
   * Returns the Node with this name. Returns empty if the name is empty, or if the Node is gone or
   * may not be read.
   */
  Optional<GpuNode> node(String name) {
    return name.isEmpty()
        ? Optional.empty()
        : nodes.computeIfAbsent(
            name, _ -> read("node", () -> GpuNode.find(client, name)).flatMap(found -> found));
  }

  void remember(List<GpuNode> listed) {
    listed.forEach(node -> nodes.put(node.name(), Optional.of(node)));
  }

  RankFacts rank(ObjectNode json) {
    var pod = new PodJson(json);
    PodInfo info = PodParser.info(json);
    List<ContainerFacts> containers =
        read("claims", () -> ContainerFacts.of(pod, info, info.namespace(), view))
            .orElse(List.of());
    Optional<GpuNode> node =
        pod.mayAskForGpus() || !containers.isEmpty() ? node(pod.nodeName()) : Optional.empty();
    return new RankFacts(
        pod,
        info,
        containers,
        node.map(GpuNode::facts),
        node.flatMap(GpuNode::topology),
        RankFacts.groupOf(info, view));
  }

  /**
   * Returns whether the pod got the settings for its node, either when it was bound or when it was
   * created.
   */
  boolean isTuned(RankFacts pod) {
    return pod.node()
            .map(node -> PodDrift.stageOf(pod.info(), node.info(), view))
            .orElse(pod.info().stage())
        == PodInfo.Stage.TUNED;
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
        _ -> read("events", () -> PagedList.map(client, events, event -> event)).orElse(List.of()));
  }

  /** Judges each node for a job of the size that {@code jobGpus} gives, or 0 for none. */
  void examine(List<GpuNode> all, Function<NodeTopology, Integer> jobGpus) {
    all.forEach(node -> node.check(hits));
    doctor.examine(
        JobFacts.ofMachines(
            all.stream().flatMap(node -> node.machine(jobGpus).stream()).toList(),
            LogFacts.none(),
            view.policies()));
  }
}
