package dev.gputopo.agent.publish;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.gputopo.core.label.NodeLabel;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Taints a degraded Node. Queues such as Kueue choose nodes by taints, and do not see a pod's added
 * affinity.
 */
public record DegradedTaint(NodeClient client, Optional<Effect> effect) {
  /** NoExecute is left out, as it would end the jobs that still run there. */
  public enum Effect {
    PreferNoSchedule,
    NoSchedule
  }

  /**
   * Adds or removes the taint to match {@code degraded}. If no effect is configured, it removes a
   * taint that an earlier setting left. Returns whether it wrote.
   */
  boolean publish(JsonNode node, boolean degraded) {
    List<JsonNode> before = node.at("/spec/taints").valueStream().toList();
    Predicate<JsonNode> ours = taint -> taint.path("key").asText().equals(NodeLabel.DEGRADED.key());
    List<String> wanted = effect.filter(_ -> degraded).map(Effect::name).stream().toList();
    if (before.stream()
        .filter(ours)
        .map(taint -> taint.path("effect").asText())
        .toList()
        .equals(wanted)) {
      return false;
    }
    ArrayNode after =
        JsonNodeFactory.instance.arrayNode().addAll(before.stream().filter(ours.negate()).toList());
    wanted.forEach(
        name ->
            after
                .addObject()
                .put("key", NodeLabel.DEGRADED.key())
                .put("value", "true")
                .put("effect", name));
    // Taints are one atomic list. If the list has changed meanwhile, the patch's test operation
    // fails and the next round tries again.
    ArrayNode patch = JsonNodeFactory.instance.arrayNode();
    patch
        .addObject()
        .put("op", "test")
        .put("path", "/spec/taints")
        .set("value", before.isEmpty() ? null : node.at("/spec/taints"));
    patch.addObject().put("op", "add").put("path", "/spec/taints").set("value", after);
    client.patch(PatchType.JSON, patch);
    return true;
  }
}
