package dev.gputopo.operator.reconciler;

import dev.gputopo.operator.api.v1alpha1.PolicySpec;
import dev.gputopo.operator.cache.ClusterCache;
import dev.gputopo.operator.model.NodeConstraints;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.mutation.drift.PodDrift;
import dev.gputopo.operator.mutation.drift.RankAgreement;
import dev.gputopo.operator.mutation.plan.Group;
import dev.gputopo.operator.mutation.plan.Groups;
import dev.gputopo.operator.mutation.plan.PlacementPlanner;
import dev.gputopo.operator.policy.Policy;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The warnings on a pod that was tuned, and whose job will still not run as it should. */
public final class TunedPodEvents {
  public static final String INCOMPLETE = "GpuTuningIncomplete";
  public static final String DEGRADED_NODE = "GpuNodeDegraded";
  public static final String RANKS_DISAGREE = "GpuRanksDisagree";
  public static final String SPLIT_OVER_CLIQUES = "GpuGroupSplit";
  public static final String WAITS_FOR_CLIQUE = "GpuCliqueUnavailable";
  public static final String GROUP_TOO_LARGE = "GpuGroupTooLarge";
  public static final String LEFT_TO_QUEUE = "GpuPlacementLeftToQueue";

  private TunedPodEvents() {}

  static Stream<PodEvent> of(PodInfo pod, ClusterCache cluster) {
    PodModel model = pod.model().orElse(null);
    Policy policy = cluster.policy(pod.policy()).orElse(null);
    if (model == null || policy == null || pod.terminating() || model.applied().audited()) {
      return Stream.empty();
    }
    var events = new ArrayList<PodEvent>();
    List<String> disagreements = RankAgreement.disagreements(pod, cluster);
    if (!disagreements.isEmpty()) {
      events.add(
          new PodEvent(
              "ranks",
              RANKS_DISAGREE,
              "This rank differs from another of its group on %s, and the job may hang. Restart the whole job."
                  .formatted(String.join(", ", disagreements))));
    }
    cluster
        .nodes
        .get(pod.node())
        .filter(node -> PodDrift.stageOf(pod, node, cluster) == PodInfo.Stage.TUNED)
        .ifPresent(node -> onNode(pod, node, cluster, events));
    PlacementPlanner.leftToQueue(model, policy)
        .ifPresent(why -> events.add(new PodEvent("queue", LEFT_TO_QUEUE, sentence(why))));
    // A pod that Kueue places gets only preferred affinity, so gputopo never makes it wait. Its
    // group can still be split over cliques.
    boolean mayWait =
        !model.constraints().has(NodeConstraints.Trait.QUEUED)
            && !model.constraints().has(NodeConstraints.Trait.GATED);
    if (policy.spec().placement().sameClique() == PolicySpec.Strength.REQUIRED
        && !model.applied().ownTopology()
        && !model.constraints().has(NodeConstraints.Trait.OWN_TOPOLOGY)
        && (mayWait || !pod.node().isEmpty())) {
      Groups.of(pod, cluster)
          .ifPresent(
              group ->
                  inClique(
                      pod,
                      policy,
                      group.withIdentity(Groups.identityOf(model, policy)),
                      cluster,
                      events));
    }
    return events.stream();
  }

  private static void onNode(
      PodInfo pod, NodeInfo node, ClusterCache cluster, List<PodEvent> events) {
    List<String> unreached = PodDrift.unreached(pod, node, cluster);
    if (!unreached.isEmpty()) {
      events.add(
          new PodEvent(
              "incomplete",
              INCOMPLETE,
              "Node %s needs more than the pod got: %s."
                  .formatted(node.name(), String.join("; ", unreached))));
    }
    if (node.isDegraded()) {
      events.add(
          new PodEvent(
              "degraded",
              DEGRADED_NODE,
              "The pod is on node %s, where a link is down or slow, so it may run slowly. The node's GpuLinksDegraded condition says which. placement.avoidDegraded in the policy keeps pods off such nodes."
                  .formatted(node.name())));
    }
  }

  private static void inClique(
      PodInfo pod, Policy policy, Group group, ClusterCache cluster, List<PodEvent> events) {
    if (pod.node().isEmpty()) {
      PlacementPlanner.whyItWaits(group, cluster)
          .ifPresent(why -> events.add(new PodEvent("clique", WAITS_FOR_CLIQUE, sentence(why))));
      PlacementPlanner.whyNoCliqueHolds(pod.model().orElseThrow(), policy, group, cluster)
          .ifPresent(why -> events.add(new PodEvent("too-large", GROUP_TOO_LARGE, sentence(why))));
      return;
    }
    String own = pod.applied().clique();
    group
        .clique(cluster)
        .filter(theirs -> !own.isEmpty() && !theirs.equals(own))
        .ifPresent(
            theirs ->
                events.add(
                    new PodEvent(
                        "split",
                        SPLIT_OVER_CLIQUES,
                        "This rank is in clique %s, and others of group %s are in %s, so they do not share NVLink. Restart the whole job."
                            .formatted(own, group.name(), theirs))));
  }

  private static String sentence(String text) {
    return Character.toUpperCase(text.charAt(0)) + text.substring(1) + ".";
  }
}
