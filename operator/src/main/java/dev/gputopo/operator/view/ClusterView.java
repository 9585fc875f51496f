package dev.gputopo.operator.view;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.policy.Policy;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** All that a pod's settings depend on, apart from the pod. */
public interface ClusterView {
  Collection<Policy> policies();

  default Optional<Policy> policy(String name) {
    return policies().stream().filter(policy -> policy.name().equals(name)).findAny();
  }

  Map<String, String> namespaceLabels(String namespace);

  /** Returns a node with no topology if the node does not exist. */
  NodeInfo node(String name);

  NodeGroups fleet();

  /**
   * Returns the object, or empty if it does not exist. Throws {@code KubernetesClientException} if
   * the read fails.
   *
   * @param keys which keys of a ConfigMap's data are wanted
   */
  Optional<JsonNode> read(
      ReferenceKind kind, String namespace, String name, Predicate<String> keys);

  /** The ranks of multi-node jobs in a namespace. */
  RankIndex ranks(String namespace);
}
