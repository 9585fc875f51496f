package dev.gputopo.operator.mutation;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.engine.ContainerSpec;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.core.tuning.rule.ConfFileRule;
import dev.gputopo.operator.model.AppliedTuning;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.apply.Change;
import dev.gputopo.operator.mutation.apply.PodAnnotations;
import dev.gputopo.operator.mutation.apply.PodPatcher;
import dev.gputopo.operator.mutation.plan.ContainerPlan;
import dev.gputopo.operator.mutation.plan.Plan;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.TuningMarks;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.ForwardingClusterView;
import dev.gputopo.operator.view.NodeGroups;
import dev.gputopo.operator.view.SnapshotClusterView;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Takes pods from manifests through both steps of admission, and changes nothing in the cluster. A
 * previewed rank counts as a running peer of the pods that are previewed after it.
 */
public final class PodPreview {
  private final ClusterView cluster;
  private int count;

  public PodPreview(ClusterView cluster) {
    this.cluster = new SnapshotClusterView(cluster);
  }

  /** Returns the pod as the kubelet of this node would get it. */
  public Outcome onNode(ObjectNode written, String namespace, String nodeName) {
    var mutator = new PodMutator(withSelectorLabels(new PodJson(written), nodeName));
    PodMutator.Mutation created = mutator.atCreation(written, namespace);
    if (!(created.result() instanceof Plan atCreation)) {
      return new Outcome(
          created.pod(),
          created.result(),
          created.result().reason(),
          List.of(),
          List.of(),
          created.result().warnings());
    }
    String uid = "preview-" + count++;
    Plan plan =
        atCreation.node().isPresent()
            ? atCreation
            : mutator.atBinding(asStored(atCreation, uid), nodeName).orElseThrow();
    if (plan.group().isPresent()) {
      cluster.ranks(namespace).replace(null, asStored(plan, uid));
    }
    var pod = new PodJson(created.pod());
    pod.annotate(PodAnnotations.of(plan));
    PodJson original = TuningMarks.removedFrom(pod);
    return new Outcome(
        pod.json(),
        plan,
        PodAnnotations.shortened(plan.reason()),
        plan.containers().stream()
            .map(
                container -> decision(plan, container, original.container(container.name()).spec()))
            .toList(),
        changes(plan, created.changes()),
        // A warning from creation about a setting that may not arrive can concern another node, so
        // only the warnings of the final plan are kept for those.
        Stream.concat(
                atCreation.warnings().stream()
                    .filter(warning -> !atCreation.unreached().contains(warning)),
                plan.warnings().stream())
            .distinct()
            .toList());
  }

  /** Returns the pod as the operator's cache would hold it once the plan is applied. */
  private static PodInfo asStored(Plan plan, String uid) {
    AppliedTuning applied = plan.applied();
    String node =
        plan.node().map(found -> found.name().isEmpty() ? "machine" : found.name()).orElse("");
    return new PodInfo(
        plan.pod().namespace(),
        "",
        uid,
        node,
        false,
        applied.policy(),
        PodInfo.Stage.of(applied, node),
        Optional.of(plan.pod().withApplied(applied)));
  }

  /**
   * Returns a view in which machines from files have the labels of the pod's node selector. They
   * have no cluster labels of their own for the policy's node pools to match.
   */
  private ClusterView withSelectorLabels(PodJson pod, String nodeName) {
    Map<String, String> selector = PodJson.textMap(pod.json().at("/spec/nodeSelector"));
    if (selector.isEmpty()
        || cluster.policies().stream().allMatch(policy -> policy.pools().isEmpty())
        || cluster.fleet().fixed().isEmpty()) {
      return cluster;
    }
    NodeInfo node = cluster.node(nodeName).withDefaultLabels(selector);
    NodeGroups machines =
        NodeGroups.fixed(
            cluster.fleet().fixed().stream()
                .map(machine -> machine.withDefaultLabels(selector))
                .toList());
    return new ForwardingClusterView() {
      @Override
      public ClusterView cluster() {
        return cluster;
      }

      @Override
      public NodeInfo node(String name) {
        return node;
      }

      @Override
      public NodeGroups fleet() {
        return machines;
      }
    };
  }

  private static Decision decision(Plan plan, ContainerPlan container, ContainerSpec spec) {
    var env = new LinkedHashMap<String, String>();
    var reasons = new LinkedHashMap<String, String>();
    container
        .settings()
        .forEach(
            (slot, setting) -> {
              env.put(slot.variable(), setting.value());
              reasons.put(slot.variable(), setting.reason());
            });
    // The script has already been edited, unless the policy only audits.
    ContainerSpec edited =
        container
            .scriptEdit()
            .filter(_ -> plan.audit())
            .map(edit -> edit.applyTo(spec))
            .orElse(spec);
    return new Decision(
        container.name(),
        container.gpus(),
        plan.policy().name(),
        container.profile(),
        plan.pool().orElse(null),
        env,
        Stream.concat(
                edited.expandedArgv().stream(), Stream.ofNullable(env.get(Variables.ENGINE_FLAG)))
            .toList(),
        Stream.concat(Stream.of(container.reason()), plan.notes().stream()).collect(joining("; ")),
        reasons,
        container.unreached());
  }

  /**
   * Variables are shown with the values that the process sees, and not as the slots that carry
   * them.
   */
  private static List<Change> changes(Plan plan, List<Change> atCreation) {
    var changes = new ArrayList<Change>();
    var rest = new ArrayList<>(atCreation);
    for (ContainerPlan container : plan.audit() ? List.<ContainerPlan>of() : plan.containers()) {
      String path = PodPatcher.pathOf("containers", container.name());
      container
          .settings()
          .forEach(
              (slot, setting) ->
                  changes.add(
                      new Change(
                          path + (slot.isInFile() ? ConfFileRule.FILE : "env"),
                          null,
                          slot.variable() + "=" + setting.value(),
                          setting.reason())));
      rest.stream().filter(change -> change.path().startsWith(path)).forEach(changes::add);
      rest.removeIf(change -> change.path().startsWith(path));
    }
    changes.addAll(rest);
    return changes;
  }
}
