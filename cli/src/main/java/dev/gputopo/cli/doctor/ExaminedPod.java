package dev.gputopo.cli.doctor;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.diagnosis.Diagnosis;
import dev.gputopo.core.diagnosis.RunningContainer;
import dev.gputopo.core.diagnosis.SettingChecks;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.operator.crd.PolicySchema;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.RunningContainers;
import dev.gputopo.operator.mutation.drift.PodDrift;
import dev.gputopo.operator.mutation.plan.Groups;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.PodParser;
import dev.gputopo.operator.policy.Policy;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * A pod with what the checks need of it.
 *
 * @param containers those that have GPUs
 * @param group the keys and values that the ranks of its job share; empty for a pod that is no rank
 */
record ExaminedPod(
    PodJson pod,
    PodInfo info,
    List<RunningContainer> containers,
    Optional<GpuNode> node,
    Map<String, String> group,
    boolean isTuned) {

  static ExaminedPod of(Examination run, ObjectNode json) {
    var pod = new PodJson(json);
    PodInfo info = PodParser.info(json);
    List<RunningContainer> containers =
        run.list
            .read("claims", () -> RunningContainers.of(pod, info.namespace(), run.view))
            .orElse(List.of());
    return new ExaminedPod(
        pod,
        info,
        containers,
        pod.mayAskForGpus() || !containers.isEmpty() ? run.node(pod.nodeName()) : Optional.empty(),
        groupOf(run, info),
        info.stage() == PodInfo.Stage.TUNED
            || (info.stage() == PodInfo.Stage.MISSED
                && run.node(pod.nodeName())
                    .filter(
                        node ->
                            PodDrift.stageOf(info, node.known(), run.view) == PodInfo.Stage.TUNED)
                    .isPresent()));
  }

  /** By the rules of admission, so also for a pod that was never tuned. */
  static Map<String, String> groupOf(Examination run, PodInfo info) {
    Policy policy =
        run.view.policies().stream()
            .filter(one -> one.name().equals(info.policy()))
            .findAny()
            .orElseGet(PolicySchema::defaultPolicy);
    return info.model().map(model -> Groups.identityOf(model, policy)).orElse(Map.of());
  }

  String name() {
    return info.name();
  }

  JsonNode json() {
    return pod.json();
  }

  int gpus() {
    return containers.stream().mapToInt(RunningContainer::gpus).max().orElse(0);
  }

  /** The GPUs that all-reduce together: the tensor-parallel size, where the command shows one. */
  int gpusInOneMesh() {
    int tensorParallel =
        info.model().stream()
            .flatMap(model -> model.containers().stream())
            .mapToInt(container -> container.launch().parallelism().tensor())
            .max()
            .orElse(0);
    return tensorParallel > 0 ? Math.min(tensorParallel, gpus()) : gpus();
  }

  String phase() {
    return json().at("/status/phase").asText("Pending");
  }

  boolean isAlive() {
    return !info.terminating() && !phase().equals("Succeeded") && !phase().equals("Failed");
  }

  boolean spansNodes() {
    return !group.isEmpty()
        || info.model().stream()
            .flatMap(model -> model.containers().stream())
            .anyMatch(container -> container.launch().parallelism().nodes() > 1);
  }

  Optional<NodeTopology> topology() {
    return node.flatMap(GpuNode::topology);
  }

  /** Its node's clique, or the one that the node had when the pod was bound. */
  Optional<String> clique() {
    return node.flatMap(found -> found.known().clique())
        .or(() -> Optional.of(info.applied().clique()).filter(name -> !name.isEmpty()));
  }

  /** The variables in effect in its GPU containers, whoever set them. */
  SortedMap<String, String> variables() {
    var all = new TreeMap<String, String>();
    for (RunningContainer container : containers) {
      all.putAll(SettingChecks.ownVariables(container));
      container
          .injected()
          .forEach(
              (name, value) -> all.merge(name, value, (own, slot) -> slot.isEmpty() ? own : slot));
    }
    all.values().removeIf(String::isEmpty);
    return all;
  }

  /** Judges its containers' own settings. */
  List<Diagnosis> settingFindings() {
    return containers.stream()
        .flatMap(container -> SettingChecks.of(container, topology(), spansNodes()).stream())
        .toList();
  }

  /** Puts the pod's name into a finding's subject, for an answer about several pods. */
  Diagnosis named(Diagnosis one, boolean withNamespace) {
    String name = "pod " + (withNamespace ? info.namespace() + "/" : "") + name();
    return one.about(one.subject().isEmpty() ? name : name + " " + one.subject());
  }
}
