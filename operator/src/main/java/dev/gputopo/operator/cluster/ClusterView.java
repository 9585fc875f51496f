package dev.gputopo.operator.cluster;

import dev.gputopo.operator.policy.Policy;
import java.util.Collection;
import java.util.List;
import java.util.Map;

/** All that a pod's settings depend on, apart from the pod. */
public interface ClusterView {
  Collection<Policy> policies();

  Map<String, String> namespaceLabels(String namespace);

  /** A node that does not exist has no topology. */
  KnownNode node(String name);

  List<KnownNode> gpuNodes();
}
