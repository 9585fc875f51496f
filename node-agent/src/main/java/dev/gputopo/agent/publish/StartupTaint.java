package dev.gputopo.agent.publish;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.regex.Pattern;

/** A taint that keeps pods off a fresh Node until the agent removes it. */
public record StartupTaint(NodeClient client, String key) {
  private static final Pattern KEY =
      Pattern.compile("(?:[a-z0-9][a-z0-9.-]{0,252}/)?[A-Za-z0-9][\\w.-]{0,62}");

  public static String checkKey(String key) {
    if (!KEY.matcher(key).matches()) {
      throw new BadInputException(
          Excerpt.of(key) + " is not a taint's key; leave out its value and effect");
    }
    return key;
  }

  /**
   * Removes the taint, and returns whether it was there. It uses a JSON patch: taints are one
   * atomic list, so an apply would own and later drop them all.
   */
  public boolean remove() {
    JsonNode taints = client.get().at("/spec/taints");
    ArrayNode patch = JsonNodeFactory.instance.arrayNode();
    for (int index = taints.size() - 1; index >= 0; index--) {
      if (key.equals(taints.get(index).path("key").asText())) {
        // If the list has changed meanwhile, the patch's test operation fails and the next round
        // tries again.
        patch
            .addObject()
            .put("op", "test")
            .put("path", "/spec/taints/" + index + "/key")
            .put("value", key);
        patch.addObject().put("op", "remove").put("path", "/spec/taints/" + index);
      }
    }
    if (!patch.isEmpty()) {
      client.patch(PatchType.JSON, patch);
    }
    return !patch.isEmpty();
  }
}
