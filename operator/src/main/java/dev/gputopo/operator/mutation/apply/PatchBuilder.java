package dev.gputopo.operator.mutation.apply;

import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;

/**
 * Builds the JSON Patch between two trees, in linear time. The diff that comes with the Kubernetes
 * client needs quadratic memory for a list, so one pod with very many arguments would exhaust the
 * heap.
 */
public final class PatchBuilder {
  private final ArrayNode patch = JsonNodeFactory.instance.arrayNode();

  private PatchBuilder() {}

  public static ArrayNode between(JsonNode before, JsonNode after) {
    var builder = new PatchBuilder();
    builder.compare(JsonPointer.empty(), before, after);
    return builder.patch;
  }

  private void compare(JsonPointer path, JsonNode before, JsonNode after) {
    if (before.equals(after)) {
      return;
    }
    if (before.isObject() && after.isObject()) {
      compareObjects(path, before, after);
    } else if (before.isArray() && after.isArray()) {
      compareArrays(path, before, after);
    } else {
      operation("replace", path).set("value", after);
    }
  }

  private void compareObjects(JsonPointer path, JsonNode before, JsonNode after) {
    before.forEachEntry(
        (name, value) -> {
          if (after.has(name)) {
            compare(path.appendProperty(name), value, after.get(name));
          } else {
            operation("remove", path.appendProperty(name));
          }
        });
    after.forEachEntry(
        (name, value) -> {
          if (!before.has(name)) {
            operation("add", path.appendProperty(name)).set("value", value);
          }
        });
  }

  /**
   * Compares arrays by position. The patch stays small, because admission adds and removes items
   * only near the end.
   */
  private void compareArrays(JsonPointer path, JsonNode before, JsonNode after) {
    int shared = Math.min(before.size(), after.size());
    for (int i = 0; i < shared; i++) {
      compare(path.appendIndex(i), before.get(i), after.get(i));
    }
    for (int i = before.size() - 1; i >= shared; i--) {
      operation("remove", path.appendIndex(i));
    }
    for (int i = shared; i < after.size(); i++) {
      operation("add", path.appendIndex(i)).set("value", after.get(i));
    }
  }

  private ObjectNode operation(String name, JsonPointer path) {
    return patch.addObject().put("op", name).put("path", path.toString());
  }
}
