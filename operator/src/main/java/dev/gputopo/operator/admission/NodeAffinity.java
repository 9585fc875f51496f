package dev.gputopo.operator.admission;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.operator.cluster.KnownNode;
import dev.gputopo.operator.policy.PolicySpec;
import java.util.List;
import java.util.Map;

/** A pod's node selector and node affinity. */
final class NodeAffinity {
  private static final String AFFINITY = "/spec/affinity/nodeAffinity";
  private static final String REQUIRED =
      AFFINITY + "/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";
  private static final String PREFERRED =
      AFFINITY + "/preferredDuringSchedulingIgnoredDuringExecution";

  private NodeAffinity() {}

  /** Ignores taints and free capacity, which change: it may allow too much, never too little. */
  static boolean allows(PodJson pod, KnownNode node) {
    JsonNode terms = pod.json().at(REQUIRED);
    return node.labels()
            .entrySet()
            .containsAll(PodJson.textMap(pod.json().at("/spec/nodeSelector")).entrySet())
        && (terms.isEmpty() || terms.valueStream().anyMatch(term -> matches(term, node)));
  }

  /** Asks for nodes whose mesh has at least this many GPUs. Asking twice adds nothing. */
  static void askForMesh(PodJson pod, int gpus, PolicySpec.Strength strength) {
    ObjectNode expression =
        pod.json().objectNode().put("key", NodeLabel.MESH_SIZE.key()).put("operator", "Gt");
    expression.putArray("values").add(String.valueOf(gpus - 1));
    ObjectNode alone = pod.json().objectNode();
    alone.putArray("matchExpressions").add(expression);
    if (strength == PolicySpec.Strength.PREFERRED) {
      addOnce(
          pod.json().withArray(PREFERRED),
          pod.json().objectNode().put("weight", 100).set("preference", alone));
    } else if (strength == PolicySpec.Strength.REQUIRED) {
      ArrayNode terms = pod.json().withArray(REQUIRED);
      // Terms are ORed, so each must carry the demand.
      for (JsonNode term : terms) {
        if (term instanceof ObjectNode object && !isEmpty(term)) {
          addOnce(object.withArrayProperty("matchExpressions"), expression);
        }
      }
      if (terms.isEmpty()) {
        terms.add(alone);
      }
    }
  }

  private static void addOnce(ArrayNode array, JsonNode item) {
    if (array.valueStream().noneMatch(item::equals)) {
      array.add(item);
    }
  }

  /** An empty term matches no node. */
  private static boolean isEmpty(JsonNode term) {
    return term.path("matchExpressions").isEmpty() && term.path("matchFields").isEmpty();
  }

  private static boolean matches(JsonNode term, KnownNode node) {
    return !isEmpty(term)
        && term.path("matchExpressions")
            .valueStream()
            .allMatch(expression -> holds(expression, node.labels()))
        && term.path("matchFields")
            .valueStream()
            .allMatch(field -> holds(field, Map.of("metadata.name", node.name())));
  }

  private static boolean holds(JsonNode expression, Map<String, String> labels) {
    String actual = labels.get(expression.path("key").asText());
    List<String> values = PodJson.textList(expression.path("values"));
    return switch (expression.path("operator").asText()) {
      case "In" -> actual != null && values.contains(actual);
      case "NotIn" -> actual == null || !values.contains(actual);
      case "Exists" -> actual != null;
      case "DoesNotExist" -> actual == null;
      case "Gt" -> actual != null && values.size() == 1 && isLess(values.getFirst(), actual);
      case "Lt" -> actual != null && values.size() == 1 && isLess(actual, values.getFirst());
      default -> true;
    };
  }

  private static boolean isLess(String a, String b) {
    return a.matches("-?\\d{1,18}")
        && b.matches("-?\\d{1,18}")
        && Long.parseLong(a) < Long.parseLong(b);
  }
}
