package dev.gputopo.operator.mutation;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.WorkBudget;
import dev.gputopo.operator.kube.Namespaces;
import dev.gputopo.operator.model.AppliedTuning;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.mutation.apply.Change;
import dev.gputopo.operator.mutation.apply.PodPatcher;
import dev.gputopo.operator.mutation.plan.Groups;
import dev.gputopo.operator.mutation.plan.Plan;
import dev.gputopo.operator.mutation.plan.PlanResult;
import dev.gputopo.operator.mutation.plan.PodPlanner;
import dev.gputopo.operator.mutation.plan.PolicyChoice;
import dev.gputopo.operator.mutation.plan.Skipped;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.PodOptionsParser;
import dev.gputopo.operator.mutation.pod.PodParser;
import dev.gputopo.operator.mutation.pod.ReferenceResolver;
import dev.gputopo.operator.mutation.pod.TuningMarks;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The two steps of admission. The webhook and {@code explain} both go through here. Each step
 * depends only on its pod and on stored objects, and remembers nothing, so replicas cannot race.
 */
public final class PodMutator {
  /**
   * A pod after the first step.
   *
   * @param changes every change except the variables, whose values are in the plan
   */
  public record Mutation(ObjectNode pod, PlanResult result, List<Change> changes) {}

  private final ClusterView cluster;

  public PodMutator(ClusterView cluster) {
    this.cluster = cluster;
  }

  /** Step 1: picks the policy and makes the slots. Does not modify {@code json}. */
  public Mutation atCreation(ObjectNode json, String namespace) {
    var incoming = new PodJson(json);
    if (Namespaces.EXCLUDED.contains(namespace)) {
      return skipped(incoming, PolicyChoice.excluded(namespace));
    }
    if (incoming.hasAnnotation("kubernetes.io/config.mirror")) {
      return skipped(
          incoming,
          new Skipped(
              Skipped.Cause.EXCLUDED,
              "a static pod runs from the kubelet's file, not from this copy"));
    }
    // Old marks are removed first. A copy of a tuned pod holds another node's values, and must lose
    // them even if it is not tuned again.
    PodJson pod = TuningMarks.removedFrom(incoming);
    if (PodOptionsParser.optsOut(pod)) {
      return skipped(pod, PolicyChoice.OPTED_OUT);
    }
    List<Policy> selecting =
        PolicyChoice.selecting(cluster, namespace, TuningMarks.authorsLabels(pod));
    if (selecting.isEmpty()) {
      return skipped(pod, PolicyChoice.NO_POLICY);
    }
    return WorkBudget.withoutDeadline(() -> tune(pod, namespace, selecting));
  }

  /**
   * Step 2: fills the slots. Returns empty if the pod was not tuned at creation, or if the policy
   * that was picked then no longer applies.
   */
  public Optional<Plan> atBinding(PodInfo pod, String nodeName) {
    PodModel model = pod.model().orElse(null);
    if (model == null
        || model.options().skip()
        || model.applied().step() == AppliedTuning.Step.NONE) {
      return Optional.empty();
    }
    return PolicyChoice.selecting(cluster, pod.namespace(), model.labels()).stream()
        .filter(policy -> policy.name().equals(model.applied().policy()))
        .filter(policy -> !policy.audits() || model.applied().audited())
        .findAny()
        .map(
            policy ->
                new PodPlanner(model, policy, cluster)
                    .atBinding(Groups.of(pod, cluster), cluster.node(nodeName)))
        .filter(plan -> !plan.containers().isEmpty());
  }

  private Mutation tune(PodJson pod, String namespace, List<Policy> selecting) {
    var references = new ReferenceResolver(pod, cluster, namespace);
    PodModel model = references.withClaims(PodParser.parse(pod, namespace));
    Optional<NodeInfo> named =
        Optional.of(pod.nodeName()).filter(name -> !name.isEmpty()).map(cluster::node);
    PlanResult result =
        PolicyChoice.choose(
            selecting,
            model,
            policy -> {
              PodModel resolved =
                  references.forPolicy(model, policy, PolicyChoice.tunes(model, policy));
              return new PodPlanner(resolved, policy, cluster)
                  .atCreation(Groups.joinedBy(resolved, policy, cluster), named);
            });
    return switch (result) {
      case Skipped why ->
          skipped(
              pod,
              why.with(
                  Stream.concat(
                      references.unreadClaim().stream()
                          .map(
                              problem ->
                                  problem
                                      + ", so any GPUs in it are not counted, and the pod is not"
                                      + " tuned"),
                      pod.hasAnnotation(Keys.GPUS)
                          ? model.options().warnings().stream()
                          : Stream.empty())));
      case Plan plan -> {
        WorkBudget.checkDeadline();
        yield new Mutation(
            pod.json(), plan.withWarnings(references.warnings()), PodPatcher.apply(plan, pod));
      }
    };
  }

  private static Mutation skipped(PodJson pod, Skipped why) {
    return new Mutation(pod.json(), why, List.of());
  }
}
