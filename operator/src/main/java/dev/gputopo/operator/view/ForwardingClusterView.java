package dev.gputopo.operator.view;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.policy.Policy;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Delegates to another view. An implementation overrides what it changes. */
public interface ForwardingClusterView extends ClusterView {
  ClusterView cluster();

  @Override
  default Collection<Policy> policies() {
    return cluster().policies();
  }

  @Override
  default Map<String, String> namespaceLabels(String namespace) {
    return cluster().namespaceLabels(namespace);
  }

  @Override
  default NodeInfo node(String name) {
    return cluster().node(name);
  }

  @Override
  default NodeGroups fleet() {
    return cluster().fleet();
  }

  @Override
  default Optional<JsonNode> read(
      ReferenceKind kind, String namespace, String name, Predicate<String> keys) {
    return cluster().read(kind, namespace, name, keys);
  }

  @Override
  default RankIndex ranks(String namespace) {
    return cluster().ranks(namespace);
  }
}
