package dev.gputopo.cli.manifest;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.cli.manifest.kind.ObjectIndex;
import dev.gputopo.cli.manifest.kind.PodTemplate;
import dev.gputopo.cli.manifest.kind.WorkloadKinds;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * A pod from a file.
 *
 * @param source the object that holds it, and the template's place there if it has several
 * @param notes what had to be assumed about the object's controller
 */
public record Workload(String source, ObjectNode pod, List<String> notes) {
  /** The groups of Kubernetes' own workloads, whose templates are always whole pods. */
  private static final Pattern BUILT_IN = Pattern.compile("(v1|apps/.*|batch/.*)?");

  /** Returns a name such as {@code Deployment/chat}. */
  static String nameOf(JsonNode object) {
    return object.path("kind").asText("?")
        + "/"
        + object.at("/metadata/name").asText(object.at("/metadata/generateName").asText());
  }

  public boolean isFrom(JsonNode object) {
    return (source + " ").startsWith(nameOf(object) + " ");
  }

  /**
   * Returns the object itself if it is a Pod, or else the pods that its controller would create.
   */
  static List<Workload> in(JsonNode object, ObjectIndex others) {
    String name = nameOf(object);
    if (object.path("kind").asText().equals("Pod")) {
      PodValidator.check((ObjectNode) object);
      return List.of(new Workload(name, (ObjectNode) object, List.of()));
    }
    List<PodTemplate> templates = WorkloadKinds.pods(object, others);
    var workloads = new ArrayList<Workload>();
    for (PodTemplate template : templates) {
      ObjectNode pod = podOf(object, template.json());
      try {
        PodValidator.check(pod);
        workloads.add(
            new Workload(
                templates.size() == 1 ? name : name + " " + template.path(),
                pod,
                template.notes()));
      } catch (BadInputException e) {
        // Other resources also hold patterns and patches that only look like pods.
        if (BUILT_IN.matcher(object.path("apiVersion").asText()).matches()
            || pod.toString().contains("/gpu\"")) {
          throw templates.size() == 1 ? e : e.in(Excerpt.line(template.path()));
        }
      }
    }
    return workloads;
  }

  private static ObjectNode podOf(JsonNode owner, JsonNode template) {
    ObjectNode pod =
        JsonNodeFactory.instance.objectNode().put("apiVersion", "v1").put("kind", "Pod");
    ObjectNode metadata =
        pod.putObject("metadata").put("generateName", owner.at("/metadata/name").asText() + "-");
    template.path("metadata").forEachEntry(metadata::set);
    if (owner.at("/metadata/namespace").isTextual()) {
      metadata.set("namespace", owner.at("/metadata/namespace"));
    }
    return pod.set("spec", template.get("spec"));
  }
}
