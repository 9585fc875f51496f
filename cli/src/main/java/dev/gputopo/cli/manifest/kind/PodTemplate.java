package dev.gputopo.cli.manifest.kind;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;

/**
 * A pod template, in the form {@code {metadata, spec}}. The methods modify {@code json}.
 *
 * @param path where its object holds it
 * @param notes what the controller adds that the preview had to assume or leave out
 */
public record PodTemplate(String path, ObjectNode json, List<String> notes) {
  private static final String SHM = "/dev/shm";

  /** Copies the template. */
  static PodTemplate of(String path, JsonNode template) {
    return new PodTemplate(path, JsonMerge.copyOf(template), new ArrayList<>());
  }

  static PodTemplate ofSpec(String path, JsonNode spec) {
    return of(path, JsonMerge.object().set("spec", spec));
  }

  static PodTemplate ofContainer(String path, ObjectNode container) {
    ObjectNode spec = JsonMerge.object();
    spec.putArray("containers").add(container);
    return ofSpec(path, spec);
  }

  ObjectNode spec() {
    return JsonMerge.objectAt(json, "spec");
  }

  /** Returns the container with this name, or else the first. Adds one if the pod has none. */
  ObjectNode container(String name) {
    ArrayNode containers = JsonMerge.arrayAt(spec(), "containers");
    JsonNode chosen =
        containers
            .valueStream()
            .filter(one -> one.path("name").asText().equals(name))
            .findFirst()
            .orElse(containers.path(0));
    return chosen instanceof ObjectNode found
        ? found
        : containers.insertObject(0).put("name", name);
  }

  PodTemplate label(String key, String value) {
    JsonMerge.objectAt(JsonMerge.objectAt(json, "metadata"), "labels").put(key, value);
    return this;
  }

  PodTemplate annotate(String key, String value) {
    JsonMerge.objectAt(JsonMerge.objectAt(json, "metadata"), "annotations").put(key, value);
    return this;
  }

  /** Adds the {@code labels} and {@code annotations} that this value has. */
  PodTemplate addMetadata(JsonNode source) {
    source.path("labels").forEachEntry((key, value) -> label(key, value.asText()));
    source.path("annotations").forEachEntry((key, value) -> annotate(key, value.asText()));
    return this;
  }

  /**
   * Mounts memory at /dev/shm, unless the container mounts something there. An empty size means no
   * limit.
   */
  void mountShm(ObjectNode container, String size) {
    if (container.path("volumeMounts").findValuesAsText("mountPath").contains(SHM)) {
      return;
    }
    String name = "controller-shm";
    JsonMerge.arrayAt(container, "volumeMounts")
        .addObject()
        .put("name", name)
        .put("mountPath", SHM);
    ObjectNode emptyDir =
        JsonMerge.arrayAt(spec(), "volumes")
            .addObject()
            .put("name", name)
            .putObject("emptyDir")
            .put("medium", "Memory");
    if (!size.isEmpty()) {
      emptyDir.put("sizeLimit", size);
    }
  }

  /**
   * Adds a note that says what the preview assumed about the controller, and how to get an exact
   * answer.
   */
  PodTemplate approximate(JsonNode owner, String assumption) {
    notes.add(
        "the controller of this %s builds the pod, and the preview assumes %s. For an exact answer, %s"
            .formatted(owner.path("kind").asText(), assumption, WorkloadKinds.EXPLAIN_ITS_PODS));
    return this;
  }
}
