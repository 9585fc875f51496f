package dev.gputopo.operator.reconciler;

import dev.gputopo.core.tuning.Profile;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.NodeGroups;
import io.fabric8.kubernetes.api.model.Condition;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The parts of a policy's status that describe its node pools. */
record NodePoolStatus(Policy policy, NodeGroups fleet, Conditions conditions) {
  Map<String, Integer> nodesByPool() {
    var counts = new LinkedHashMap<String, Integer>();
    policy.pools().forEach(pool -> counts.put(pool.name(), 0));
    fleet
        .whoseKind(node -> policy.isForGpusOf(node.shape()))
        .flatMap(node -> policy.poolOf(node.labels()).stream())
        .forEach(pool -> counts.merge(pool, 1, Integer::sum));
    return counts;
  }

  Condition poolsMatched(Map<String, Integer> byPool) {
    List<String> empty =
        byPool.entrySet().stream()
            .filter(pool -> pool.getValue() == 0)
            .map(Map.Entry::getKey)
            .toList();
    return empty.isEmpty()
        ? conditions.of(
            "NodePoolsMatched", true, "AllPoolsHaveNodes", "Every node pool has a GPU node.")
        : conditions.of(
            "NodePoolsMatched",
            false,
            "EmptyPools",
            "No GPU node is in %s: its selector matches none, or an earlier pool takes them."
                .formatted(String.join(", ", empty)));
  }

  Condition poolsAgree(Map<String, Integer> byPool) {
    boolean nodesOutside =
        fleet.countWhoseKind(node -> policy.isForGpusOf(node.shape()))
            > byPool.values().stream().mapToInt(count -> count).sum();
    List<String> inUse =
        Stream.concat(
                byPool.keySet().stream().filter(pool -> byPool.getOrDefault(pool, 0) > 0),
                Stream.of("").filter(_ -> nodesOutside))
            .toList();
    List<String> differing =
        policy.options().variables().stream()
            .filter(variable -> variable.slot().mustAgreeBetweenRanks())
            .filter(
                variable ->
                    inUse.stream()
                            .map(pool -> variable.valueIn(pool, Profile.UNKNOWN))
                            .distinct()
                            .count()
                        > 1)
            .map(variable -> variable.slot().variable())
            .toList();
    return differing.isEmpty()
        ? conditions.of(
            "NodePoolsAgree", true, "Agree", "The pools differ in nothing that ranks must share.")
        : conditions.of(
            "NodePoolsAgree",
            false,
            "SharedVariablesDiffer",
            "The ranks of a job must agree on %s, which differs between pools. A job that can land in several pools gets no pool's value, so give it a node selector."
                .formatted(String.join(", ", differing)));
  }
}
