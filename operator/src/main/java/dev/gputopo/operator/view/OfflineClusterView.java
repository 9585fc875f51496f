package dev.gputopo.operator.view;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.operator.kube.Namespaces;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.policy.Policy;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * A cluster that exists only in files.
 *
 * @param only the machine that a pod is previewed on
 * @param machines all machines that a pod could land on, whatever its selector
 */
public record OfflineClusterView(
    Collection<Policy> policies, NodeInfo only, List<NodeInfo> machines) implements ClusterView {
  public OfflineClusterView(Collection<Policy> policies, NodeInfo only) {
    this(policies, only, List.of(only));
  }

  @Override
  public Map<String, String> namespaceLabels(String namespace) {
    return Namespaces.labelsOfNew(namespace);
  }

  @Override
  public NodeInfo node(String name) {
    return only;
  }

  @Override
  public NodeGroups fleet() {
    return NodeGroups.fixed(machines);
  }

  @Override
  public Optional<JsonNode> read(
      ReferenceKind kind, String namespace, String name, Predicate<String> keys) {
    return Optional.empty();
  }

  @Override
  public RankIndex ranks(String namespace) {
    return RankIndex.of(List.of());
  }
}
