package dev.gputopo.cli.manifest.kind;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/** Builds pod templates out of parts, as controllers do. */
final class JsonMerge {
  /** The lists that a strategic merge joins item by item, and the field that identifies an item. */
  private static final Map<String, String> MERGE_KEYS =
      Map.of(
          "containers",
          "name",
          "initContainers",
          "name",
          "env",
          "name",
          "volumes",
          "name",
          "volumeMounts",
          "mountPath",
          "replicatedJobs",
          "name");

  private JsonMerge() {}

  static ObjectNode object() {
    return JsonNodeFactory.instance.objectNode();
  }

  static ArrayNode words(String... words) {
    ArrayNode array = JsonNodeFactory.instance.arrayNode();
    Stream.of(words).forEach(array::add);
    return array;
  }

  /** Returns a deep copy of an object, or an empty object for any other value. */
  static ObjectNode copyOf(JsonNode value) {
    return value instanceof ObjectNode object ? object.deepCopy() : object();
  }

  /** Copies those of the fields that the value has. */
  static ObjectNode pick(JsonNode value, String... fields) {
    return copyOf(value).retain(fields);
  }

  /** Returns the field, which is created if it is absent. */
  static ObjectNode objectAt(ObjectNode parent, String field) {
    return parent.hasNonNull(field)
        ? typed(parent, field, ObjectNode.class)
        : parent.putObject(field);
  }

  static ArrayNode arrayAt(ObjectNode parent, String field) {
    return parent.hasNonNull(field)
        ? typed(parent, field, ArrayNode.class)
        : parent.putArray(field);
  }

  /** Merges as a strategic merge patch does. Modifies and returns {@code base}. */
  static ObjectNode merge(ObjectNode base, JsonNode patch) {
    patch.forEachEntry(
        (field, value) -> {
          if (value.isObject() && base.path(field) instanceof ObjectNode old) {
            merge(old, value);
          } else if (value.isArray()
              && MERGE_KEYS.containsKey(field)
              && base.path(field) instanceof ArrayNode old) {
            mergeItems(old, value, MERGE_KEYS.get(field));
          } else if (!value.isNull()) {
            base.set(field, value.deepCopy());
          }
        });
    return base;
  }

  private static void mergeItems(ArrayNode base, JsonNode patch, String key) {
    var byKey = new HashMap<JsonNode, JsonNode>();
    base.forEach(item -> byKey.put(item.path(key), item));
    for (JsonNode item : patch) {
      if (byKey.get(item.path(key)) instanceof ObjectNode old) {
        merge(old, item);
      } else {
        base.add(item.<JsonNode>deepCopy());
      }
    }
  }

  private static <T extends JsonNode> T typed(ObjectNode parent, String field, Class<T> type) {
    if (!type.isInstance(parent.get(field))) {
      throw new BadInputException("the pod's " + field + " has the wrong type");
    }
    return type.cast(parent.get(field));
  }
}
