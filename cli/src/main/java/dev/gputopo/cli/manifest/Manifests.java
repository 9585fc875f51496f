package dev.gputopo.cli.manifest;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.policy.PolicySchema;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Picks the objects that a command wants out of a manifest file. */
public final class Manifests {
  private static final List<String> TEMPLATE_PATHS =
      List.of("/spec/template", "/spec/jobTemplate/spec/template");

  private Manifests() {}

  /** The file's one Pod, or the pod that its one workload would create. */
  public static ObjectNode pod(TextFile file) {
    List<ObjectNode> pods = objects(file).flatMap(object -> podOf(object).stream()).toList();
    if (pods.size() != 1) {
      throw new BadInputException(
          "%s: expected one Pod, or one workload with a pod template, but found %d"
              .formatted(file.name(), pods.size()));
    }
    try {
      PodShape.check(pods.getFirst());
    } catch (BadInputException e) {
      throw e.in(file.name());
    }
    return pods.getFirst();
  }

  public static List<Policy> policies(TextFile file) {
    List<JsonNode> manifests =
        objects(file).filter(object -> isKind(object, "GpuTopologyPolicy")).toList();
    try {
      if (manifests.isEmpty()) {
        throw new BadInputException("holds no GpuTopologyPolicy");
      }
      return manifests.stream().map(PolicySchema::read).toList();
    } catch (BadInputException e) {
      throw e.in(file.name());
    }
  }

  private static Stream<JsonNode> objects(TextFile file) {
    try {
      return Documents.parse(file.text()).stream()
          .flatMap(
              document ->
                  document.path("items").isArray()
                      ? document.path("items").valueStream()
                      : Stream.of(document));
    } catch (BadInputException e) {
      throw e.in(file.name());
    }
  }

  private static Optional<ObjectNode> podOf(JsonNode object) {
    if (isKind(object, "Pod")) {
      return Optional.of((ObjectNode) object);
    }
    return TEMPLATE_PATHS.stream()
        .map(object::at)
        .filter(template -> template.at("/spec/containers").isArray())
        .findFirst()
        .map(
            template -> {
              ObjectNode pod =
                  JsonNodeFactory.instance.objectNode().put("apiVersion", "v1").put("kind", "Pod");
              ObjectNode metadata =
                  pod.putObject("metadata")
                      .put("generateName", object.at("/metadata/name").asText() + "-");
              template.path("metadata").forEachEntry(metadata::set);
              if (object.at("/metadata/namespace").isTextual()) {
                metadata.set("namespace", object.at("/metadata/namespace"));
              }
              return pod.set("spec", template.get("spec"));
            });
  }

  private static boolean isKind(JsonNode object, String kind) {
    return object.path("kind").asText().equals(kind);
  }
}
