package dev.gputopo.cli.manifest.kind;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Finds the pod templates and pod specs at any depth of an object. */
final class EmbeddedTemplates {
  private final ObjectIndex others;
  private final boolean isKubernetesObject;
  private final List<PodTemplate> found = new ArrayList<>();

  private EmbeddedTemplates(JsonNode object, ObjectIndex others) {
    this.others = others;
    isKubernetesObject = object.has("kind") && object.has("apiVersion");
  }

  /** Returns the object's pod templates, with the rank labels that its controller would add. */
  static List<PodTemplate> in(JsonNode object, ObjectIndex others) {
    var search = new EmbeddedTemplates(object, others);
    object.forEachEntry(
        (field, value) -> {
          if (!field.equals("status") && !field.equals("metadata")) {
            search.visit(field, value);
          }
        });
    search.found.forEach(template -> RankLabels.add(object, template));
    return search.found;
  }

  private void visit(String path, JsonNode value) {
    if (value.at("/spec/containers").isArray()) {
      found.add(PodTemplate.of(path, value));
    } else if (value.path("kind").isTextual() && value.has("apiVersion") && value.has("spec")) {
      // This is a whole object inside another, as in an AppWrapper or an OpenShift Template.
      WorkloadKinds.pods(value, others)
          .forEach(
              inner ->
                  found.add(
                      new PodTemplate(path + "." + inner.path(), inner.json(), inner.notes())));
    } else if (value.isArray()) {
      IntStream.range(0, value.size())
          .forEach(index -> visit(path + "[" + index + "]", value.get(index)));
    } else {
      // A Helm chart's values may also have a list named "containers", so only Kubernetes objects
      // count.
      if (isKubernetesObject && value.path("containers").path(0).has("name")) {
        // ServingRuntimes keep the pod's labels beside its containers, and a second spec in
        // workerSpec.
        ObjectNode spec =
            JsonMerge.copyOf(value).remove(List.of("labels", "annotations", "workerSpec"));
        found.add(PodTemplate.ofSpec(path, spec).addMetadata(value));
      }
      value.forEachEntry((field, child) -> visit(path + "." + field, child));
    }
  }
}
