package dev.gputopo.operator.reconciler;

import dev.gputopo.operator.api.v1alpha1.PolicyStatus;
import dev.gputopo.operator.cache.ClusterCache;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.drift.PodDrift;
import dev.gputopo.operator.mutation.drift.RankAgreement;
import dev.gputopo.operator.policy.Policy;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Counts a policy's pods. A pod is judged again only when something that planning reads has
 * changed.
 */
final class PodCounter {
  /** Everything that a verdict is computed from. Each part is compared as a whole. */
  private record Inputs(
      PodInfo pod,
      NodeInfo node,
      Map<String, String> namespace,
      List<Policy> policies,
      Object fleetVersion) {}

  private record Verdict(Inputs inputs, PodInfo.Stage stage, boolean outdated) {}

  private final ClusterCache cluster;
  private final MissedPodDetector missedPods;
  private final Map<String, Map<String, Verdict>> verdictsByPolicy = new HashMap<>();

  PodCounter(ClusterCache cluster, MissedPodDetector missedPods) {
    this.cluster = cluster;
    this.missedPods = missedPods;
  }

  PolicyStatus.Pods count(String policy) {
    verdictsByPolicy.keySet().removeIf(name -> cluster.storedPolicies.get(name).isEmpty());
    Map<String, Verdict> earlier = verdictsByPolicy.getOrDefault(policy, Map.of());
    var verdicts = new HashMap<String, Verdict>();
    var stages = new EnumMap<PodInfo.Stage, Integer>(PodInfo.Stage.class);
    int outdated = 0;
    for (PodInfo pod : cluster.pods.values()) {
      if (!pod.policy().equals(policy)) {
        continue;
      }
      if (pod.stage() != PodInfo.Stage.UNCOUNTED) {
        Verdict verdict = judge(pod, earlier.get(pod.uid()));
        stages.merge(verdict.stage(), 1, Integer::sum);
        verdicts.put(pod.uid(), verdict);
        // Disagreement between ranks depends on the group's other pods, so it is not cached in the
        // verdict.
        outdated +=
            verdict.outdated()
                    || (verdict.stage() == PodInfo.Stage.TUNED
                        && !RankAgreement.disagreements(pod, cluster).isEmpty())
                ? 1
                : 0;
      }
    }
    verdictsByPolicy.put(policy, verdicts);
    return new PolicyStatus.Pods(
        stages.getOrDefault(PodInfo.Stage.TUNED, 0),
        stages.getOrDefault(PodInfo.Stage.MISSED, 0)
            + (int) missedPods.missed().filter(pod -> pod.policy().equals(policy)).count(),
        outdated,
        stages.getOrDefault(PodInfo.Stage.AUDITED, 0));
  }

  private Verdict judge(PodInfo pod, @Nullable Verdict earlier) {
    NodeInfo node = cluster.nodes.get(pod.node()).orElseGet(() -> NodeInfo.absent(""));
    var inputs =
        new Inputs(
            pod,
            node,
            cluster.namespaceLabels(pod.namespace()),
            cluster.policies(),
            cluster.fleet().version());
    if (earlier != null && earlier.inputs().equals(inputs)) {
      return earlier;
    }
    PodInfo.Stage stage = PodDrift.stageOf(pod, node, cluster);
    return new Verdict(
        inputs,
        stage,
        stage != PodInfo.Stage.MISSED
            && pod.model().isPresent()
            && PodDrift.wouldGetOtherSettings(pod, node, cluster));
  }
}
