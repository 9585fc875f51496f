package dev.gputopo.operator.mutation.plan;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.text.Digest;
import dev.gputopo.operator.api.v1alpha1.PolicySpec;
import dev.gputopo.operator.model.NodeConstraints;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.RankIndex;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the group of a pod, and those of its ranks that are not terminating. */
public final class Groups {
  private static final List<String> VCLUSTER_LABELS =
      List.of("vcluster.loft.sh/namespace", "vcluster.loft.sh/managed-by");

  private Groups() {}

  /**
   * Returns the keys and values that identify the pod's group. They come from the pod's annotation,
   * or else the policy's {@code groupLabels}, or else the pod's controller.
   */
  public static Map<String, String> identityOf(PodModel pod, Policy policy) {
    return withTenant(pod, ownIdentity(pod, policy));
  }

  /**
   * Adds vcluster's labels to the identity. vcluster puts all of its namespaces in one host
   * namespace, so equal job names there can belong to different jobs.
   */
  private static Map<String, String> withTenant(PodModel pod, Map<String, String> identity) {
    if (identity.isEmpty() || !pod.labels().containsKey(VCLUSTER_LABELS.getFirst())) {
      return identity;
    }
    var scoped = new LinkedHashMap<>(identity);
    VCLUSTER_LABELS.stream()
        .filter(pod.labels()::containsKey)
        .forEach(key -> scoped.put(key, pod.labels().getOrDefault(key, "")));
    return scoped;
  }

  private static Map<String, String> ownIdentity(PodModel pod, Policy policy) {
    Optional<List<String>> keys =
        pod.options()
            .groupBy()
            .or(
                () ->
                    Optional.of(
                            policy.groupLabels().stream()
                                .filter(pod.labels()::containsKey)
                                .toList())
                        .filter(found -> !found.isEmpty()));
    if (keys.isEmpty()) {
      return pod.controllerGroup().identity();
    }
    var identity = new LinkedHashMap<String, String>();
    keys.get().forEach(key -> identity.put(key, pod.labels().getOrDefault(key, "")));
    return identity;
  }

  /**
   * Returns the pod's group with no other ranks, for planning the pod as if the whole job were new.
   */
  static Optional<Group> alone(PodModel pod, Policy policy) {
    Map<String, String> identity = identityOf(pod, policy);
    return identity.isEmpty()
        ? Optional.empty()
        : Optional.of(new Group(idOf(identity), identity, List.of()));
  }

  /** The group that a stored pod is in. */
  public static Optional<Group> of(PodInfo pod, ClusterView cluster) {
    return pod.model()
        .filter(_ -> !pod.group().isEmpty())
        .map(
            model ->
                new Group(
                    pod.group(),
                    model.controllerGroup().identity(),
                    living(cluster.ranks(pod.namespace()), pod.group()).stream()
                        .filter(rank -> !rank.uid().equals(pod.uid()))
                        .toList()));
  }

  /** Returns the group that a new pod joins: that of its stored peers, or else a new one. */
  public static Optional<Group> joinedBy(PodModel pod, Policy policy, ClusterView cluster) {
    Map<String, String> identity = identityOf(pod, policy);
    if (identity.isEmpty()) {
      return Optional.empty();
    }
    RankIndex index = cluster.ranks(pod.namespace());
    String own = idOf(identity);
    // The job may have started under other groupLabels or an earlier release. Its ranks keep their
    // group label, so the new pod takes that label.
    String byController =
        pod.options().groupBy().isEmpty()
            ? idOf(withTenant(pod, pod.controllerGroup().identity()))
            : own;
    Optional<String> running =
        Stream.of(byController, own)
            .filter(id -> index.ranks(id).stream().anyMatch(rank -> !rank.terminating()))
            .findFirst()
            .or(
                () ->
                    index
                        .all()
                        .filter(
                            rank ->
                                !rank.terminating()
                                    && identityOf(rank.model().orElseThrow(), policy)
                                        .equals(identity))
                        .map(PodInfo::group)
                        .min(Comparator.naturalOrder()));
    if (running.isPresent()) {
      return Optional.of(new Group(running.get(), identity, living(index, running.get())));
    }
    // Pod affinity also matches terminating pods, so a new attempt of the job needs a group label
    // that they lack. Kueue refuses a replacement pod whose affinity differs, so its pods keep the
    // label.
    boolean mustJoin =
        policy.spec().placement().sameClique() == PolicySpec.Strength.REQUIRED
            && !pod.constraints().has(NodeConstraints.Trait.QUEUED);
    String id = own;
    while (mustJoin && !index.ranks(id).isEmpty()) {
      id = Digest.of(id, 16);
    }
    return Optional.of(new Group(id, identity, List.of()));
  }

  private static List<PodInfo> living(RankIndex index, String group) {
    return index.ranks(group).stream().filter(rank -> !rank.terminating()).toList();
  }

  private static String idOf(Map<String, String> identity) {
    return Digest.of(
        identity.entrySet().stream()
            .map(entry -> entry.getKey() + "=" + entry.getValue())
            .collect(joining(",")),
        16);
  }
}
