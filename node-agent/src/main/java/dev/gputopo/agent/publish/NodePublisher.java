package dev.gputopo.agent.publish;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.TopologyAnnotation;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Writes a topology to one Node as labels, an annotation, a condition and, if asked, a taint, and
 * touches nothing else.
 */
public final class NodePublisher implements TopologyPublisher {
  static final String FIELD_MANAGER = "gputopo-agent";

  private static final Set<String> OUR_KEYS =
      Arrays.stream(NodeLabel.values()).map(NodeLabel::key).collect(Collectors.toUnmodifiableSet());

  /** A steady machine has the same topology in every round, so it is rendered once. */
  private record Rendered(NodeTopology topology, Map<String, String> labels, String annotation) {}

  private final NodeClient client;
  private final boolean writesLabels;
  private final DegradedCondition condition;
  private final DegradedTaint taint;
  private @Nullable Rendered rendered;

  public NodePublisher(KubernetesClient client, String nodeName) {
    this(new NodeClient(client, nodeName), true, Optional.empty());
  }

  /**
   * If {@code writesLabels} is false, Node Feature Discovery writes the labels, and this publisher
   * leaves them out.
   */
  public NodePublisher(
      NodeClient client, boolean writesLabels, Optional<DegradedTaint.Effect> degradedTaint) {
    taint = new DegradedTaint(client, degradedTaint);
    this.client = client;
    this.writesLabels = writesLabels;
    condition = new DegradedCondition(client);
  }

  @Override
  public boolean publish(NodeTopology topology) {
    if (rendered == null || !rendered.topology().equals(topology)) {
      rendered =
          new Rendered(
              topology,
              writesLabels ? NodeLabel.of(topology) : Map.of(),
              TopologyAnnotation.write(topology));
    }
    JsonNode node = client.prefetchedOrGet();
    boolean wrote = converge(node, rendered.labels(), rendered.annotation());
    wrote |= condition.publish(node, topology);
    return taint.publish(node, topology.degraded()) || wrote;
  }

  @Override
  public boolean withdraw() {
    JsonNode node = client.get();
    boolean wrote = converge(node, Map.of(), null);
    wrote |= condition.remove(node);
    return taint.publish(node, false) || wrote;
  }

  @Override
  public boolean holdsTopology() {
    return !matches(client.get(), Map.of(), null);
  }

  private boolean converge(JsonNode node, Map<String, String> labels, @Nullable String annotation) {
    if (matches(node, labels, annotation)) {
      return false;
    }
    ObjectNode wanted =
        JsonNodeFactory.instance.objectNode().put("apiVersion", "v1").put("kind", "Node");
    // Without the UID, an apply would recreate a Node that has just been deleted.
    wanted.putObject("metadata").put("name", client.name()).set("uid", node.at("/metadata/uid"));
    labels.forEach((key, value) -> wanted.withObject("/metadata/labels").put(key, value));
    if (annotation != null) {
      wanted.withObject("/metadata/annotations").put(Keys.TOPOLOGY, annotation);
    }
    removeLeftovers(
        client.patch(PatchType.SERVER_SIDE_APPLY, wanted), labels.keySet(), annotation != null);
    return true;
  }

  private boolean matches(JsonNode node, Map<String, String> labels, @Nullable String annotation) {
    return (writesLabels ? ourLabels(node).equals(labels) : !ownsLabels(node))
        && Objects.equals(
            annotation, node.at("/metadata/annotations").path(Keys.TOPOLOGY).textValue());
  }

  /**
   * Removes our unwanted labels and annotation that the apply has left. An apply removes only what
   * this agent wrote, and a restored Node's labels have another owner.
   */
  private void removeLeftovers(JsonNode node, Set<String> wantedLabels, boolean wantsAnnotation) {
    ObjectNode patch = JsonNodeFactory.instance.objectNode();
    ourLabels(node).keySet().stream()
        .filter(key -> writesLabels && !wantedLabels.contains(key))
        .forEach(key -> patch.withObject("/metadata/labels").putNull(key));
    if (!wantsAnnotation && node.at("/metadata/annotations").has(Keys.TOPOLOGY)) {
      patch.withObject("/metadata/annotations").putNull(Keys.TOPOLOGY);
    }
    if (!patch.isEmpty()) {
      client.patch(PatchType.JSON_MERGE, patch);
    }
  }

  /**
   * Whether the agent still owns labels. After a switch to a feature file, one apply gives them up.
   */
  private static boolean ownsLabels(JsonNode node) {
    return node.at("/metadata/managedFields")
        .valueStream()
        .anyMatch(
            owner ->
                owner.path("manager").asText().equals(FIELD_MANAGER)
                    && owner.at("/fieldsV1/f:metadata").has("f:labels"));
  }

  private static Map<String, String> ourLabels(JsonNode node) {
    JsonNode labels = node.at("/metadata/labels");
    return OUR_KEYS.stream()
        .filter(labels::has)
        .collect(Collectors.toMap(key -> key, key -> labels.get(key).asText()));
  }
}
