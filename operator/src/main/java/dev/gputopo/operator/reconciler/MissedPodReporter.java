package dev.gputopo.operator.reconciler;

import dev.gputopo.operator.cache.ClusterCache;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.drift.PodDrift;
import java.util.stream.Stream;

/** Describes the Event for a pod that got a node without getting that node's settings. */
public final class MissedPodReporter {
  public static final String REASON = "GpuTuningMissed";

  private MissedPodReporter() {}

  static Stream<PodEvent> atBinding(PodInfo pod, ClusterCache cluster) {
    if (pod.stage() != PodInfo.Stage.MISSED
        || PodDrift.stageOf(
                pod, cluster.nodes.get(pod.node()).orElseGet(() -> NodeInfo.absent("")), cluster)
            != PodInfo.Stage.MISSED) {
      return Stream.empty();
    }
    return Stream.of(
        event(
            cluster.storedPolicies.get(pod.policy()).isPresent()
                ? "the operator did not answer when it was bound, or policy %s no longer applied to it"
                    .formatted(pod.policy())
                : "policy " + pod.policy() + " is gone"));
  }

  static PodEvent atCreation(String policy) {
    return event(
        "the operator did not answer when it was created, or policy %s did not apply to it then"
            .formatted(policy));
  }

  private static PodEvent event(String cause) {
    return new PodEvent(
        "missed",
        REASON,
        "The pod did not get its node's settings: %s. Recreate it to have it tuned."
            .formatted(cause));
  }
}
