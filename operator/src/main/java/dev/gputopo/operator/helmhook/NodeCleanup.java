package dev.gputopo.operator.helmhook;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.label.NodeLabel;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The changes that remove gputopo from one Node.
 *
 * @param patch a JSON merge patch of the Node
 * @param statusPatch a strategic merge patch of its status
 * @param removed what the two patches remove, in words
 */
record NodeCleanup(ObjectNode patch, ObjectNode statusPatch, List<String> removed) {
  private static final List<String> LABELS =
      Stream.of(NodeLabel.values()).map(NodeLabel::key).toList();

  static NodeCleanup of(JsonNode node, Set<String> keptLabels, Optional<String> startupTaint) {
    ObjectNode patch = JsonNodeFactory.instance.objectNode();
    ObjectNode statusPatch = JsonNodeFactory.instance.objectNode();
    var removed = new ArrayList<String>();
    for (String key : LABELS) {
      if (node.at("/metadata/labels").has(key) && !keptLabels.contains(key)) {
        patch.withObject("/metadata/labels").putNull(key);
        removed.add("label " + key);
      }
    }
    for (String key : List.of(Keys.TOPOLOGY, Keys.FAULTS)) {
      if (node.at("/metadata/annotations").has(key)) {
        patch.withObject("/metadata/annotations").putNull(key);
        removed.add("annotation " + key);
      }
    }
    JsonNode taints = node.at("/spec/taints");
    List<String> ourKeys =
        Stream.concat(Stream.of(NodeLabel.DEGRADED.key()), startupTaint.stream()).toList();
    List<JsonNode> otherTaints =
        taints
            .valueStream()
            .filter(taint -> !ourKeys.contains(taint.path("key").asText()))
            .toList();
    if (otherTaints.size() < taints.size()) {
      patch.withObject("/spec").putArray("taints").addAll(otherTaints);
      // The patch replaces the whole list of taints, so it must fail if the Node has changed.
      patch.withObject("/metadata").set("resourceVersion", node.at("/metadata/resourceVersion"));
      taints.findValuesAsText("key").stream()
          .filter(ourKeys::contains)
          .distinct()
          .forEach(key -> removed.add("taint " + key));
    }
    if (node.at("/status/conditions")
        .findValuesAsText("type")
        .contains(NodeLabel.DEGRADED_CONDITION)) {
      statusPatch
          .withArray("/status/conditions")
          .addObject()
          .put("type", NodeLabel.DEGRADED_CONDITION)
          .put("$patch", "delete");
      removed.add("condition " + NodeLabel.DEGRADED_CONDITION);
    }
    return new NodeCleanup(patch, statusPatch, removed);
  }

  /**
   * Returns the gputopo labels that the pod requires of its node. A restarting kubelet checks them
   * again, and kills the pod if the node has lost one.
   */
  static Stream<String> labelsRequiredBy(JsonNode pod) {
    Stream<String> ofAffinity =
        pod.at("/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution")
            .path("nodeSelectorTerms")
            .valueStream()
            .flatMap(term -> term.path("matchExpressions").valueStream())
            // NotIn and DoesNotExist still hold after the label is removed.
            .filter(
                expression -> !expression.path("operator").asText().matches("NotIn|DoesNotExist"))
            .map(expression -> expression.path("key").asText());
    return Stream.concat(
            pod.at("/spec/nodeSelector").propertyStream().map(entry -> entry.getKey()), ofAffinity)
        .filter(LABELS::contains);
  }
}
