package dev.gputopo.operator.mutation.plan;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.rule.Peers;
import dev.gputopo.operator.model.ContainerModel;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The multi-node job that a pod is a rank of.
 *
 * @param id the value of the group label
 * @param identity the keys and values that its ranks share
 * @param others its other ranks that are not terminating
 */
public record Group(String id, Map<String, String> identity, List<PodInfo> others) {
  /** Returns the group's name for messages, which is usually the job's name. */
  public String name() {
    return Excerpt.of(identity.values().stream().findFirst().orElse(id));
  }

  public Group withIdentity(Map<String, String> changed) {
    return new Group(id, changed, others);
  }

  /**
   * Returns the other ranks without repeats, bound ranks first. A rank is left out if an earlier
   * one has the same containers and the same applied values.
   */
  public List<PodInfo> distinctOthers() {
    // The cache keeps one instance of equal parts, so comparing references is enough, and is fast.
    var seen = new IdentityHashMap<Object, Set<Object>>();
    var distinct = new ArrayList<PodInfo>();
    for (boolean bound : List.of(true, false)) {
      for (PodInfo rank : others) {
        PodModel model = rank.model().orElseThrow();
        if (rank.node().isEmpty() != bound
            && seen.computeIfAbsent(
                    model.containers(), _ -> Collections.newSetFromMap(new IdentityHashMap<>(2)))
                .add(model.applied())) {
          distinct.add(rank);
        }
      }
    }
    return distinct;
  }

  /** The clique that most of the bound ranks were in when they were bound. */
  public Optional<String> clique(ClusterView cluster) {
    return others.stream()
        .filter(rank -> !rank.node().isEmpty())
        .flatMap(
            rank ->
                rank.applied().clique().isEmpty()
                    ? cluster.node(rank.node()).clique().stream()
                    : Stream.of(rank.applied().clique()))
        .collect(Collectors.groupingBy(name -> name, TreeMap::new, Collectors.counting()))
        .entrySet()
        .stream()
        .max(Map.Entry.comparingByValue())
        .map(Map.Entry::getKey);
  }

  /**
   * Returns the containers of the other ranks. An engine that fits in its own pod shares nothing
   * with its gang, so it is left out.
   */
  Peers peers(Policy policy) {
    var containers = new ArrayList<Peers.Peer>();
    for (PodInfo rank : distinctOthers()) {
      for (ContainerModel container : rank.model().orElseThrow().containers()) {
        Map<Slot, String> values = rank.applied().valuesOf(container.name());
        if ((!values.isEmpty() || rank.applied().values().isEmpty())
            && !worksAlone(container, policy)) {
          containers.add(
              new Peers.Peer(
                  container.launch(),
                  container.userVariables(),
                  values,
                  !rank.node().isEmpty(),
                  rank.applied().groupFlag()));
        }
      }
    }
    return new Peers(containers);
  }

  /**
   * Whether the container runs an engine whose command shows that it needs no GPU of another pod.
   */
  public static boolean worksAlone(ContainerModel container, Policy policy) {
    return container.launch().parallelism().gpus() > 0
        && container.launch().parallelism().fitsIn(GpuRequest.of(container, policy).least());
  }
}
