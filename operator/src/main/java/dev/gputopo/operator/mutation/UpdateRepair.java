package dev.gputopo.operator.mutation;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.operator.mutation.pod.ContainerJson;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.PodSlots;
import dev.gputopo.operator.mutation.pod.TuningMarks;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Keeps an update from undoing what admission did to a pod. {@code kubectl apply} tries to restore
 * the lists that were edited, which Kubernetes would refuse. And without its annotations, the
 * engine would get an empty argument at its next restart.
 */
public final class UpdateRepair {
  private UpdateRepair() {}

  /**
   * Returns the updated pod with its gputopo annotations, command, args and affinity restored. Any
   * other change stays, for the API server to judge.
   */
  public static ObjectNode of(ObjectNode stored, ObjectNode updated) {
    var before = new PodJson(stored);
    PodJson after = new PodJson(updated).copy();
    before
        .annotations()
        .forEach(
            (key, value) -> {
              if (TuningMarks.isOurAnnotation(key) && !after.hasAnnotation(key)) {
                after.annotate(Map.of(key, value));
              }
            });
    List<ContainerJson> containers = after.containers();
    for (int index = 0; index < Math.min(containers.size(), before.containers().size()); index++) {
      for (String field : List.of("command", "args")) {
        JsonNode edited = before.containers().get(index).json().path(field);
        if (!edited.isMissingNode()
            && asWritten(edited)
                .equals(
                    containers
                        .get(index)
                        .json()
                        .path(field)
                        .valueStream()
                        .map(JsonNode::asText)
                        .toList())) {
          containers.get(index).json().set(field, edited);
        }
      }
    }
    JsonNode affinity = stored.at("/spec/affinity");
    JsonNode wanted = updated.at("/spec/affinity");
    if (affinity.isObject()
        && withoutOurs(affinity).equals(withoutOurs(wanted))
        && affinity.findParents("key").containsAll(wanted.findParents("key"))) {
      after.json().withObject("/spec").set("affinity", affinity);
    }
    return after.json();
  }

  private static List<String> asWritten(JsonNode words) {
    return words
        .valueStream()
        .map(JsonNode::asText)
        .filter(word -> !word.equals(PodSlots.FLAG_ARGUMENT))
        .map(word -> word.replace(" " + AllReduceFlag.SCRIPT_WORD, ""))
        .toList();
  }

  /**
   * Returns the affinity without the terms on gputopo's labels, and without the objects and lists
   * that this leaves empty.
   */
  private static JsonNode withoutOurs(JsonNode value) {
    if (!value.isContainerNode()) {
      return value;
    }
    if (Stream.of("/key", "/topologyKey")
        .anyMatch(field -> value.at(field).asText().startsWith(Keys.PREFIX))) {
      return MissingNode.getInstance();
    }
    ObjectNode fields = JsonNodeFactory.instance.objectNode();
    value.forEachEntry((name, field) -> fields.set(name, withoutOurs(field)));
    JsonNode kept =
        value.isObject()
            ? fields.removeIf(JsonNode::isMissingNode)
            : fields
                .arrayNode()
                .addAll(
                    value
                        .valueStream()
                        .map(UpdateRepair::withoutOurs)
                        .filter(item -> !item.isMissingNode())
                        .toList());
    return kept.isEmpty() || (kept.size() == 1 && kept.has("weight"))
        ? MissingNode.getInstance()
        : kept;
  }
}
