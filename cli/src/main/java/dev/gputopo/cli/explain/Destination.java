package dev.gputopo.cli.explain;

import static java.util.Objects.requireNonNull;

import dev.gputopo.cli.doctor.GpuNode;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.OfflineClusterView;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A machine, a node, or a set of like nodes, on which pods are previewed.
 *
 * @param name the name of the capture, or of the first node
 * @param nodes nodes that all give a pod the same profile and pool
 */
public record Destination(
    String name,
    String shape,
    ClusterView cluster,
    List<NodeInfo> nodes,
    Optional<NodeTopology> topology) {
  /**
   * Returns a destination for each machine. Together they form one fleet, so a pod is tuned as in a
   * cluster that has them all.
   */
  public static List<Destination> machines(
      Map<String, NodeTopology> byName, List<Policy> policies) {
    List<NodeInfo> fleet =
        byName.entrySet().stream()
            .map(machine -> NodeInfo.of(machine.getKey(), machine.getValue()))
            .toList();
    return fleet.stream()
        .map(
            node ->
                machine(
                    node,
                    requireNonNull(byName.get(node.name())),
                    new OfflineClusterView(policies, node, fleet)))
        .toList();
  }

  private static Destination machine(NodeInfo node, NodeTopology topology, ClusterView cluster) {
    String shape =
        LinkSummary.shape(
            topology.gpus().size(), LinkSummary.model(topology), LinkSummary.summary(topology));
    return new Destination(node.name(), shape, cluster, List.of(node), Optional.of(topology));
  }

  public static Destination node(GpuNode node, ClusterView cluster) {
    return of(List.of(node), cluster);
  }

  /** Returns a destination for each kind of GPU node. */
  public static List<Destination> fleet(List<GpuNode> nodes, ClusterView cluster) {
    var kinds = new LinkedHashMap<List<Object>, List<GpuNode>>();
    for (GpuNode node : nodes) {
      List<Optional<String>> pools =
          cluster.policies().stream().map(policy -> policy.poolOf(node.known().labels())).toList();
      kinds
          .computeIfAbsent(
              List.of(node.shape(), node.known().kind(), pools), _ -> new ArrayList<>())
          .add(node);
    }
    return kinds.values().stream().map(kind -> of(kind, cluster)).toList();
  }

  private static Destination of(List<GpuNode> nodes, ClusterView cluster) {
    GpuNode first = nodes.getFirst();
    return new Destination(
        first.name(),
        first.shape(),
        cluster,
        nodes.stream().map(GpuNode::known).toList(),
        first.topology());
  }

  /**
   * Returns whether this is a machine outside a cluster. It has no Node labels or taints to check a
   * pod against.
   */
  boolean isMachine() {
    return cluster instanceof OfflineClusterView;
  }
}
