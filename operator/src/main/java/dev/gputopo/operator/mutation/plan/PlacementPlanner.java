package dev.gputopo.operator.mutation.plan;

import dev.gputopo.core.Keys;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.topology.Fabric;
import dev.gputopo.operator.api.v1alpha1.PolicySpec;
import dev.gputopo.operator.model.LabelRequirement;
import dev.gputopo.operator.model.NodeConstraints;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.NodeGroups;
import java.util.ArrayList;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Plans the affinity that a policy's {@code placement} asks for. */
public final class PlacementPlanner {
  private PlacementPlanner() {}

  static Placement plan(PodModel pod, Policy policy, Optional<Group> group, ClusterView cluster) {
    PolicySpec.Placement wanted = policy.spec().placement();
    var terms = new ArrayList<Placement.NodeTerm>();
    var warnings = new ArrayList<String>();
    int largest = largestContainer(pod, policy);
    if (largest > 1) {
      terms.add(
          new Placement.NodeTerm(
              new LabelRequirement(
                  NodeLabel.MESH_SIZE.key(), "Gt", Set.of(String.valueOf(largest - 1))),
              underQueue(pod, wanted.nvlink()),
              "nvlink"));
    }
    PolicySpec.Strength sameClique =
        group.isPresent() && !pod.constraints().has(NodeConstraints.Trait.OWN_TOPOLOGY)
            ? underQueue(pod, wanted.sameClique())
            : PolicySpec.Strength.NONE;
    // The scheduler lets a group's first pod start without peers only if the pod matches all of its
    // own required pod affinity terms. If it also requires other pods, our term would block the
    // group permanently.
    if (sameClique == PolicySpec.Strength.REQUIRED
        && pod.constraints().has(NodeConstraints.Trait.REQUIRES_OTHER_PODS)) {
      sameClique = PolicySpec.Strength.PREFERRED;
      warnings.add(
          "sameClique is only preferred: beside the pod's own required affinity to other pods, no"
              + " node could ever satisfy it");
    }
    terms.add(
        new Placement.NodeTerm(
            LabelRequirement.in(NodeLabel.FABRIC.key(), Fabric.State.READY.text()),
            sameClique,
            "sameClique"));
    Optional<String> clique = Optional.empty();
    if (sameClique == PolicySpec.Strength.REQUIRED) {
      // Pod affinity alone is not enough: it ignores peers on nodes that have lost the clique
      // label.
      clique = group.orElseThrow().clique(cluster);
      clique.ifPresent(
          name ->
              terms.add(
                  new Placement.NodeTerm(
                      LabelRequirement.in(NodeLabel.CLIQUE.key(), name),
                      PolicySpec.Strength.REQUIRED,
                      "sameClique")));
      whyItWaits(group.get(), cluster)
          .or(() -> whyNoCliqueHolds(pod, policy, group.get(), cluster))
          .ifPresent(warnings::add);
    }
    if (group.isEmpty()
        && wanted.sameClique() != PolicySpec.Strength.NONE
        && pod.options().groupBy().isEmpty()
        && pod.containers().stream()
            .anyMatch(container -> container.launch().parallelism().nodes() != 1)) {
      warnings.add(
          "the pod spans nodes, but is in no group, so sameClique does nothing; name the labels"
              + " that its ranks share in the annotation "
              + Keys.GROUP_BY);
    }
    terms.add(
        new Placement.NodeTerm(
            new LabelRequirement(NodeLabel.DEGRADED.key(), "DoesNotExist", Set.of()),
            underQueue(pod, policy.avoidDegraded()),
            "avoidDegraded"));
    terms.removeIf(term -> term.strength() == PolicySpec.Strength.NONE);
    return new Placement(terms, sameClique, clique, warnings);
  }

  /**
   * For a pod that Kueue places, returns a message that says which required placement is only
   * preferred, and how to state it to the queue.
   */
  public static Optional<String> leftToQueue(PodModel pod, Policy policy) {
    if (!pod.constraints().has(NodeConstraints.Trait.QUEUED)) {
      return Optional.empty();
    }
    PolicySpec.Placement wanted = policy.spec().placement();
    var steps = new ArrayList<String>();
    if (wanted.nvlink() == PolicySpec.Strength.REQUIRED && largestContainer(pod, policy) > 1) {
      steps.add(
          "for nvlink, put %s or %s in the ResourceFlavor's nodeLabels and the job's nodeSelector"
              .formatted(NodeLabel.NVLINK.key(), NodeLabel.MESH_SIZE.key()));
    }
    if (wanted.sameClique() == PolicySpec.Strength.REQUIRED
        && !pod.applied().group().isEmpty()
        && !pod.constraints().has(NodeConstraints.Trait.OWN_TOPOLOGY)) {
      steps.add(
          "for sameClique, annotate the pod template with kueue.x-k8s.io/podset-required-topology: "
              + NodeLabel.CLIQUE.key());
    }
    if (policy.avoidDegraded() == PolicySpec.Strength.REQUIRED) {
      steps.add("for avoidDegraded, set the chart's agent.degradedTaint to NoSchedule");
    }
    return Optional.of(
            "the policy's required placement is only preferred, because Kueue picks this pod's"
                + " nodes without seeing it, and could leave it with none. State it to the queue: "
                + String.join("; ", steps))
        .filter(_ -> !steps.isEmpty());
  }

  /**
   * Lowers Required to Preferred for a pod that Kueue places. Kueue reserves nodes from the job's
   * template, and a required term of ours could rule out all of them.
   */
  private static PolicySpec.Strength underQueue(PodModel pod, PolicySpec.Strength wanted) {
    return wanted == PolicySpec.Strength.REQUIRED
            && pod.constraints().has(NodeConstraints.Trait.QUEUED)
        ? PolicySpec.Strength.PREFERRED
        : wanted;
  }

  private static int largestContainer(PodModel pod, Policy policy) {
    return pod.containers().stream()
        .mapToInt(container -> GpuRequest.of(container, policy).least())
        .max()
        .orElse(0);
  }

  /**
   * Returns why a rank that must stay in one clique has no clique to go to, or empty if it has one.
   */
  public static Optional<String> whyItWaits(Group group, ClusterView cluster) {
    Map<String, NodeGroups.Clique> cliques = cluster.fleet().cliques();
    Optional<String> joined = group.clique(cluster);
    if (joined.isPresent()) {
      NodeGroups.Clique clique = cliques.get(joined.get());
      return clique != null && clique.ready()
          ? Optional.empty()
          : Optional.of(
              "the other ranks of group %s run in clique %s, where no node has a ready fabric now, so the pod will wait; restart the whole job to place it elsewhere"
                  .formatted(group.name(), joined.get()));
    }
    return cliques.isEmpty()
        ? Optional.of(
            "the policy requires one clique, and no node is in any yet, so the pod will wait")
        : Optional.empty();
  }

  /**
   * Returns a warning if the group needs more GPUs than the largest clique has. The need comes from
   * the size that the job declares, or else from the ranks that exist so far.
   */
  public static Optional<String> whyNoCliqueHolds(
      PodModel pod, Policy policy, Group group, ClusterView cluster) {
    long own = gpusOf(pod, policy);
    int declared =
        pod.options().groupBy().isEmpty()
                && policy.groupLabels().stream().noneMatch(pod.labels()::containsKey)
            ? pod.controllerGroup().size()
            : 0;
    // The declared size already counts the stored ranks that declare the same size, including one
    // that is being replaced. Only the other ranks are added.
    long needed =
        own * Math.max(1, declared)
            + group.others().stream()
                .map(rank -> rank.model().orElseThrow())
                .filter(rank -> declared == 0 || rank.controllerGroup().size() != declared)
                .mapToLong(rank -> gpusOf(rank, policy))
                .sum();
    long largest =
        cluster.fleet().cliques().values().stream()
            .mapToLong(NodeGroups.Clique::gpus)
            .max()
            .orElse(needed);
    return needed > largest && cluster.fleet().fixed().isEmpty()
        ? Optional.of(
            "group %s needs at least %d GPUs in one clique, and the largest has %d, so some of its pods will wait; to split it, annotate them with %s: LABEL, or with %4$s: none if they are independent"
                .formatted(group.name(), needed, largest, Keys.GROUP_BY))
        : Optional.empty();
  }

  private static long gpusOf(PodModel pod, Policy policy) {
    return pod.containers().stream()
        .mapToLong(container -> GpuRequest.of(container, policy).least())
        .sum();
  }
}
