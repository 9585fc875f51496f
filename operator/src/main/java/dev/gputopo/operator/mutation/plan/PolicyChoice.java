package dev.gputopo.operator.mutation.plan;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.Keys;
import dev.gputopo.operator.model.ContainerModel;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;

/** Which policy a pod gets, and which of its containers that policy tunes. */
public final class PolicyChoice {
  public static final Skipped NO_POLICY =
      new Skipped(Skipped.Cause.NO_POLICY, "no policy selects the pod");
  public static final Skipped OPTED_OUT =
      new Skipped(
          Skipped.Cause.OPTED_OUT, "the pod opts out with the annotation " + Keys.MODE + ": Skip");

  private PolicyChoice() {}

  public static Skipped excluded(String namespace) {
    return new Skipped(Skipped.Cause.EXCLUDED, "pods in " + namespace + " are never changed");
  }

  public static List<Policy> selecting(
      ClusterView cluster, String namespace, Map<String, String> labels) {
    return cluster.policies().stream()
        .filter(policy -> policy.selects(labels, () -> cluster.namespaceLabels(namespace)))
        .toList();
  }

  /**
   * Plans the pod under the first policy that counts a GPU in it. So a policy for AMD's GPUs does
   * not stand in the way of one for NVIDIA's.
   */
  public static PlanResult choose(
      List<Policy> selecting, PodModel pod, Function<Policy, Plan> planner) {
    if (selecting.isEmpty()) {
      return NO_POLICY;
    }
    Optional<Policy> first =
        selecting.stream()
            .filter(
                policy ->
                    pod.containers().stream()
                        .anyMatch(container -> GpuRequest.of(container, policy).most() > 0))
            .min(Policy.PRECEDENCE);
    if (first.isEmpty()) {
      return new Skipped(
          Skipped.Cause.NO_GPUS,
          "no container has a limit for %s, or a claim for GPUs"
              .formatted(
                  selecting.stream()
                      .flatMap(policy -> policy.resourceNames().stream())
                      .distinct()
                      .collect(joining(" or "))));
    }
    Policy policy = first.get();
    return pod.containers().stream().anyMatch(tunes(pod, policy))
        ? planner.apply(policy)
        : new Skipped(
            Skipped.Cause.TOO_FEW_GPUS,
            "no container asks for the %d GPUs that policy %s starts at"
                .formatted(policy.spec().minGpus(), policy.name()));
  }

  /**
   * Returns the test for the containers that the policy tunes. They need {@code minGpus} GPUs, or
   * only one if the pod is a rank.
   */
  public static Predicate<ContainerModel> tunes(PodModel pod, Policy policy) {
    int enough = Groups.identityOf(pod, policy).isEmpty() ? policy.spec().minGpus() : 1;
    return container -> GpuRequest.of(container, policy).most() >= enough;
  }
}
