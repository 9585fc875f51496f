package dev.gputopo.cli.doctor;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.operator.crd.PolicySchema;
import dev.gputopo.operator.policy.Policy;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Works out the profile and the pools that the policies give each node.
 *
 * @param stored the cluster's policies, or empty if they may not be read
 */
record FleetPolicies(Optional<List<Policy>> stored) {
  private static final Policy DEFAULT = PolicySchema.defaultPolicy();

  /**
   * Returns the node's profile under the first policy that covers its vendor and selects every pod,
   * or else under a policy with an empty spec. Returns "none" if there are policies and none covers
   * its vendor.
   */
  String profile(GpuNode node) {
    if (!all().isEmpty() && uncoveredResource(node).isPresent()) {
      return FleetReport.NO_PROFILE;
    }
    return covering(node)
        .filter(Policy::selectsEveryPod)
        .findFirst()
        .orElse(DEFAULT)
        .profileOn(node.known().shape(), node.known().override())
        .text();
  }

  /**
   * Returns the names of the node's pools, joined by commas. A node may be in one pool of each
   * policy.
   */
  String pools(GpuNode node) {
    return covering(node)
        .flatMap(policy -> policy.poolOf(node.known().labels()).stream())
        .distinct()
        .collect(joining(","));
  }

  Optional<String> uncoveredResource(GpuNode node) {
    return node.topology()
        .filter(_ -> stored.isPresent() && covering(node).findAny().isEmpty())
        .map(machine -> machine.vendor().text() + ".com/gpu");
  }

  List<String> uncoveredVendors(List<GpuNode> nodes) {
    var names = new TreeMap<String, List<String>>();
    nodes.forEach(
        node ->
            uncoveredResource(node)
                .ifPresent(
                    resource ->
                        names.computeIfAbsent(resource, _ -> new ArrayList<>()).add(node.name())));
    return names.entrySet().stream()
        .map(
            entry ->
                "no policy covers %s, so pods on %s are not tuned; add one that lists it in resourceNames"
                    .formatted(entry.getKey(), Excerpt.few(entry.getValue())))
        .toList();
  }

  List<String> emptyPools(List<GpuNode> nodes) {
    var warnings = new ArrayList<String>();
    for (Policy policy : all()) {
      Set<String> used =
          nodes.stream()
              .flatMap(node -> policy.poolOf(node.known().labels()).stream())
              .collect(Collectors.toSet());
      policy.pools().stream()
          .filter(pool -> !used.contains(pool.name()))
          .forEach(
              pool ->
                  warnings.add(
                      "the pool %s of policy %s matches no GPU node, or only nodes of an earlier pool"
                          .formatted(pool.name(), policy.name())));
    }
    return warnings;
  }

  private List<Policy> all() {
    return stored.orElse(List.of());
  }

  /**
   * Returns the policies that cover the node's vendor, in order of precedence. All of them count if
   * the vendor is not known.
   */
  private Stream<Policy> covering(GpuNode node) {
    return all().stream()
        .filter(
            policy ->
                node.topology()
                    .map(machine -> policy.vendors().contains(machine.vendor()))
                    .orElse(true))
        .sorted(Policy.PRECEDENCE);
  }
}
