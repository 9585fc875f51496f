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
import java.util.function.Function;
import java.util.stream.Stream;

/** Picks the objects that a command wants out of a manifest file. */
public final class Manifests {
  private static final List<String> TEMPLATE_PATHS =
      List.of("/spec/template", "/spec/jobTemplate/spec/template");

  private Manifests() {}

  /** The file's one Pod, or the pod that its one workload would create. */
  public static ObjectNode pod(TextFile file) {
    return read(
        file,
        objects -> {
          List<ObjectNode> pods = objects.flatMap(object -> podOf(object).stream()).toList();
          if (pods.size() != 1) {
            throw new BadInputException(
                "expected one Pod, or one workload with a pod template, but found " + pods.size());
          }
          PodShape.check(pods.getFirst());
          return pods.getFirst();
        });
  }

  public static List<Policy> policies(TextFile file) {
    return read(
        file,
        objects -> {
          List<Policy> policies =
              objects
                  .filter(object -> isKind(object, "GpuTopologyPolicy"))
                  .map(PolicySchema::read)
                  .toList();
          if (policies.isEmpty()) {
            throw new BadInputException("holds no GpuTopologyPolicy");
          }
          return policies;
        });
  }

  /** Any error on the way names the file. */
  private static <T> T read(TextFile file, Function<Stream<JsonNode>, T> pick) {
    try {
      return pick.apply(
          Documents.parse(file.text()).stream()
              .flatMap(
                  document ->
                      document.path("items").isArray()
                          ? document.path("items").valueStream()
                          : Stream.of(document)));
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
