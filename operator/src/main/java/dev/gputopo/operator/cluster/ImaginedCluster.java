package dev.gputopo.operator.cluster;

import dev.gputopo.operator.policy.Policy;
import java.util.Collection;
import java.util.List;
import java.util.Map;

/** A cluster of one node that exists only in files. */
public record ImaginedCluster(Collection<Policy> policies, KnownNode only) implements ClusterView {
  @Override
  public Map<String, String> namespaceLabels(String namespace) {
    return Namespaces.labelsOfNew(namespace);
  }

  @Override
  public KnownNode node(String name) {
    return only;
  }

  @Override
  public List<KnownNode> gpuNodes() {
    return List.of(only);
  }
}
