package dev.gputopo.operator.view;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** A cluster as it would be once these objects were applied to it. */
public record ManifestClusterView(
    ClusterView cluster, List<JsonNode> objects, String defaultNamespace)
    implements ForwardingClusterView {
  @Override
  public Optional<JsonNode> read(
      ReferenceKind kind, String namespace, String name, Predicate<String> keys) {
    return objects.stream()
        .filter(
            object ->
                object.path("kind").asText().equals(kind.kind)
                    && object.at("/metadata/name").asText().equals(name))
        .filter(
            object -> object.at("/metadata/namespace").asText(defaultNamespace).equals(namespace))
        .findFirst()
        .or(() -> cluster.read(kind, namespace, name, keys));
  }
}
