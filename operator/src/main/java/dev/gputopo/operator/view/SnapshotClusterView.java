package dev.gputopo.operator.view;

import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.policy.Policy;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reads the policies, the nodes and each namespace once, for a command that asks about many pods.
 */
public final class SnapshotClusterView implements ForwardingClusterView {
  private final ClusterView cluster;
  private final Map<String, Map<String, String>> namespaces = new HashMap<>();
  private final Map<String, NodeInfo> nodes = new HashMap<>();
  private final Map<String, RankIndex> ranks = new HashMap<>();
  private @Nullable Collection<Policy> policies;
  private @Nullable NodeGroups fleet;

  public SnapshotClusterView(ClusterView cluster) {
    this.cluster = cluster;
  }

  @Override
  public ClusterView cluster() {
    return cluster;
  }

  @Override
  public Collection<Policy> policies() {
    if (policies == null) {
      policies = cluster.policies();
    }
    return policies;
  }

  @Override
  public Map<String, String> namespaceLabels(String namespace) {
    return namespaces.computeIfAbsent(namespace, cluster::namespaceLabels);
  }

  @Override
  public NodeInfo node(String name) {
    return nodes.computeIfAbsent(name, cluster::node);
  }

  @Override
  public NodeGroups fleet() {
    if (fleet == null) {
      fleet = cluster.fleet();
      fleet.nodes().forEach(node -> nodes.putIfAbsent(node.name(), node));
    }
    return fleet;
  }

  @Override
  public RankIndex ranks(String namespace) {
    return ranks.computeIfAbsent(namespace, cluster::ranks);
  }
}
