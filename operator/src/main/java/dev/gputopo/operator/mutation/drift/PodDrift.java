package dev.gputopo.operator.mutation.drift;

import dev.gputopo.core.topology.LowerCaseNamed;
import dev.gputopo.core.tuning.rule.ContainerTuner;
import dev.gputopo.operator.kube.Namespaces;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.mutation.plan.Groups;
import dev.gputopo.operator.mutation.plan.Plan;
import dev.gputopo.operator.mutation.plan.PlanResult;
import dev.gputopo.operator.mutation.plan.PodPlanner;
import dev.gputopo.operator.mutation.plan.PolicyChoice;
import dev.gputopo.operator.mutation.plan.Skipped;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * How the settings of a bound pod compare with those it would get today. No ConfigMap or claim is
 * read: the comparison uses what was recorded of them when the pod was created.
 *
 * @param differences what a restart would change; for an audited pod, what enforcing the policy
 *     would change
 * @param unreached each setting that the pod needs on its node and may not have
 * @param disagreements the settings that the ranks of its group must share, but that differ
 * @param today what it would get on this node if it were created now
 */
public record PodDrift(
    State state,
    List<Difference> differences,
    List<String> unreached,
    List<String> disagreements,
    PlanResult today) {

  /** A pod is in one state. Outdated takes precedence over tuned, partly tuned and audited. */
  public enum State implements LowerCaseNamed {
    TUNED,
    /** A setting that the pod needs may not have reached its process. */
    PARTLY_TUNED,
    AUDITED,
    /** The pod would get other settings today, or its group's ranks disagree. */
    OUTDATED,
    /** A policy would tune the pod, but it did not get its node's settings. */
    MISSED,
    /** No policy has tuned the pod, and none would today. */
    UNSELECTED
  }

  public static PodDrift of(PodInfo pod, NodeInfo node, ClusterView cluster) {
    PodModel model = pod.model().orElse(null);
    if (model == null) {
      var skipped = new Skipped(Skipped.Cause.PAST_A_LIMIT, "it is past a limit of admission");
      return new PodDrift(
          pod.stage() == PodInfo.Stage.TUNED ? State.OUTDATED : State.UNSELECTED,
          List.of(),
          List.of(),
          List.of(),
          skipped);
    }
    PlanResult today =
        plan(
            model,
            cluster,
            policy -> new PodPlanner(model, policy, cluster).ifCreatedToday(node, policy.audits()));
    boolean injectsToday = today.plan().filter(plan -> !plan.audit()).isPresent();
    PodInfo.Stage stage = stageOf(pod, node, cluster);
    boolean tuned = stage == PodInfo.Stage.TUNED;
    List<Difference> differences =
        tuned ? ofTuned(model, node, cluster) : Differences.between(model.applied(), today.plan());
    List<String> unreached = tuned ? unreached(pod, node, cluster) : List.of();
    List<String> disagreements = tuned ? RankAgreement.disagreements(pod, cluster) : List.of();
    State state =
        switch (stage) {
          case TUNED ->
              !differences.isEmpty() || !disagreements.isEmpty()
                  ? State.OUTDATED
                  : unreached.isEmpty() ? State.TUNED : State.PARTLY_TUNED;
          case AUDITED -> injectsToday ? State.OUTDATED : State.AUDITED;
          case MISSED -> State.MISSED;
          case UNCOUNTED -> injectsToday ? State.MISSED : State.UNSELECTED;
        };
    return new PodDrift(state, differences, unreached, disagreements, today);
  }

  /**
   * Returns the pod's stage. A pod that missed its binding counts as tuned if its starting values
   * are those of its node.
   */
  public static PodInfo.Stage stageOf(PodInfo pod, NodeInfo node, ClusterView cluster) {
    boolean lacksNothing =
        pod.stage() == PodInfo.Stage.MISSED
            && pod.model()
                .flatMap(
                    model ->
                        cluster
                            .policy(pod.policy())
                            .filter(policy -> !policy.audits())
                            .map(
                                policy ->
                                    new PodPlanner(model, policy, cluster)
                                        .atBinding(Groups.of(pod, cluster), node)))
                .filter(
                    plan ->
                        plan.containers().stream()
                            .allMatch(
                                container ->
                                    ContainerTuner.suffice(
                                        pod.applied().valuesOf(container.name()),
                                        container.values())))
                .isPresent();
    return lacksNothing ? PodInfo.Stage.TUNED : pod.stage();
  }

  /** Whether a tuned or audited pod is outdated, leaving aside the other ranks of its group. */
  public static boolean wouldGetOtherSettings(PodInfo pod, NodeInfo node, ClusterView cluster) {
    return pod.model()
        .filter(_ -> pod.stage() != PodInfo.Stage.AUDITED)
        .map(model -> !ofTuned(model, node, cluster).isEmpty())
        .orElseGet(() -> of(pod, node, cluster).state() == State.OUTDATED);
  }

  /** Compares the pod with the policy that tuned it. Returns nothing if that policy was deleted. */
  public static List<String> unreached(PodInfo pod, NodeInfo node, ClusterView cluster) {
    return pod.model()
        .flatMap(
            model ->
                cluster
                    .policy(pod.policy())
                    .map(
                        policy ->
                            new PodPlanner(model, policy, cluster)
                                .asRunning(Groups.of(pod, cluster), node)
                                .unreached()))
        .orElse(List.of());
  }

  /**
   * Returns what a restart would change in a tuned pod. Some values depend on all the nodes that
   * the pod can land on, but a change to other nodes alone does not make it outdated. A difference
   * counts only if the pod's own node needs another value, and a restart would change that value.
   */
  private static List<Difference> ofTuned(PodModel pod, NodeInfo node, ClusterView cluster) {
    Optional<Plan> forNode =
        plan(pod, cluster, policy -> new PodPlanner(pod, policy, cluster).ifOnlyNode(node))
            .plan()
            .filter(plan -> !plan.policy().audits());
    List<Difference> byNode = Differences.between(pod.applied(), forNode);
    if (byNode.isEmpty() || forNode.isEmpty()) {
      return byNode;
    }
    Plan restarted =
        new PodPlanner(pod, forNode.get().policy(), cluster).ifCreatedToday(node, false);
    return Differences.between(pod.applied(), Optional.of(restarted)).stream()
        .filter(
            one ->
                byNode.stream()
                    .anyMatch(
                        other ->
                            other.container().equals(one.container())
                                && other.name().equals(one.name())))
        .toList();
  }

  private static PlanResult plan(
      PodModel pod, ClusterView cluster, Function<Policy, Plan> planner) {
    if (Namespaces.EXCLUDED.contains(pod.namespace())) {
      return PolicyChoice.excluded(pod.namespace());
    }
    return pod.options().skip()
        ? PolicyChoice.OPTED_OUT
        : PolicyChoice.choose(
            PolicyChoice.selecting(cluster, pod.namespace(), pod.labels()), pod, planner);
  }
}
