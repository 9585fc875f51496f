package dev.gputopo.cli.manifest.kind;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Indexes the input's objects by kind and name, so that a workload can look up one that it builds
 * on, such as a runtime.
 */
public final class ObjectIndex {
  private final Map<String, JsonNode> objects = new HashMap<>();
  private final @Nullable ObjectIndex fallback;

  /** The fallback is asked for what is not among these objects. */
  public ObjectIndex(List<JsonNode> objects, @Nullable ObjectIndex fallback) {
    objects.forEach(
        object ->
            this.objects.putIfAbsent(
                object.path("kind").asText() + "/" + object.at("/metadata/name").asText(), object));
    this.fallback = fallback;
  }

  /** Finds the object with this name, trying the kinds in order. */
  Optional<JsonNode> find(String name, String... kinds) {
    return Stream.of(kinds)
        .flatMap(kind -> Stream.ofNullable(objects.get(kind + "/" + name)))
        .findFirst()
        .or(() -> fallback == null ? Optional.empty() : fallback.find(name, kinds));
  }
}
