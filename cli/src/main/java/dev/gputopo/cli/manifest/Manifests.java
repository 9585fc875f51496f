package dev.gputopo.cli.manifest;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.cli.manifest.kind.NoPreviewException;
import dev.gputopo.cli.manifest.kind.ObjectIndex;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.operator.crd.PolicySchema;
import dev.gputopo.operator.policy.Policy;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * The objects of one manifest file, and the pods that they would give.
 *
 * @param notPreviewed a sentence for each object that asks for GPUs, and whose pods are not known
 * @param errors a sentence for each invalid object
 */
public record Manifests(
    String file,
    List<JsonNode> objects,
    List<Workload> workloads,
    List<String> notPreviewed,
    List<String> errors) {
  private static final int MAX_WORKLOADS = 1000;

  static Manifests of(String file, List<JsonNode> objects, ObjectIndex index) {
    var workloads = new ArrayList<Workload>();
    var notPreviewed = new ArrayList<String>();
    var errors = new ArrayList<String>();
    for (JsonNode object : objects) {
      try {
        workloads.addAll(Workload.in(object, index));
      } catch (NoPreviewException e) {
        notPreviewed.add(
            "%s: %s is not previewed: %s"
                .formatted(file, Excerpt.line(Workload.nameOf(object)), e.getMessage()));
      } catch (BadInputException e) {
        errors.add(
            "%s: %s: %s".formatted(file, Excerpt.line(Workload.nameOf(object)), e.getMessage()));
      }
    }
    if (workloads.size() > MAX_WORKLOADS) {
      errors.add(
          "%s: expected at most %d Pods or pod templates, but found %d"
              .formatted(file, MAX_WORKLOADS, workloads.size()));
      workloads.clear();
    }
    return new Manifests(file, objects, workloads, notPreviewed, errors);
  }

  public static List<Policy> policies(TextFile file) {
    List<JsonNode> objects = objects(file);
    try {
      List<Policy> policies =
          objects.stream()
              .filter(object -> object.path("kind").asText().equals("GpuTopologyPolicy"))
              .map(PolicySchema::read)
              .toList();
      if (policies.isEmpty()) {
        throw new BadInputException("holds no GpuTopologyPolicy");
      }
      return policies;
    } catch (BadInputException e) {
      throw e.in(file.name());
    }
  }

  /** Parses the file's objects. The message of a parse error names the file. */
  static List<JsonNode> objects(TextFile file) {
    try {
      return Documents.parse(file.text()).stream().flatMap(Manifests::withoutLists).toList();
    } catch (BadInputException e) {
      throw e.in(file.name());
    }
  }

  /**
   * Replaces a list by its items. The items of a PodList have no {@code kind}, so it is added from
   * the list's.
   */
  private static Stream<JsonNode> withoutLists(JsonNode document) {
    JsonNode items = document.isArray() ? document : document.path("items");
    if (!items.isArray()) {
      return Stream.of(document);
    }
    String kind = document.path("kind").asText().replaceFirst("List$", "");
    return items
        .valueStream()
        .map(
            item ->
                item instanceof ObjectNode object && !item.has("kind") && !kind.isEmpty()
                    ? object.put("kind", kind)
                    : item)
        .flatMap(Manifests::withoutLists);
  }
}
