package dev.gputopo.agent;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.TopologyAnnotation;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Writes a topology to one Node as labels and an annotation, and touches nothing else. */
public final class NodePublisher {
  private static final PatchContext APPLY =
      new PatchContext.Builder()
          .withPatchType(PatchType.SERVER_SIDE_APPLY)
          .withFieldManager("gputopo-agent")
          .withForce(true)
          .build();
  private static final Set<String> OUR_KEYS =
      Arrays.stream(NodeLabel.values()).map(NodeLabel::key).collect(Collectors.toUnmodifiableSet());

  private final KubernetesClient client;
  private final String nodeName;

  public NodePublisher(KubernetesClient client, String nodeName) {
    this.client = client;
    this.nodeName = nodeName;
  }

  /** Returns whether anything had to be written. */
  public boolean publish(NodeTopology topology) {
    var resource = client.nodes().withName(nodeName);
    Node node = resource.get();
    if (node == null) {
      throw new KubernetesClientException(
          "there is no Node " + Excerpt.of(nodeName) + " in this cluster");
    }
    Map<String, String> labels = NodeLabel.of(topology);
    String annotation = TopologyAnnotation.write(topology);
    if (ourLabels(node).equals(labels)
        && annotation.equals(node.getMetadata().getAnnotations().get(Keys.TOPOLOGY))) {
      return false;
    }
    // Without the UID, an apply would recreate a Node that has just been deleted.
    Node wanted =
        new NodeBuilder()
            .withNewMetadata()
            .withName(nodeName)
            .withUid(node.getMetadata().getUid())
            .withLabels(labels)
            .addToAnnotations(Keys.TOPOLOGY, annotation)
            .endMetadata()
            .build();
    Node applied = resource.patch(APPLY, client.getKubernetesSerialization().asJson(wanted));
    removeLeftovers(applied, labels.keySet());
    return true;
  }

  /** Apply removes only what this agent wrote, and a restored Node's labels have another owner. */
  private void removeLeftovers(Node node, Set<String> wanted) {
    ObjectNode patch = JsonNodeFactory.instance.objectNode();
    ObjectNode removals = patch.putObject("metadata").putObject("labels");
    ourLabels(node).keySet().stream()
        .filter(key -> !wanted.contains(key))
        .forEach(removals::putNull);
    if (!removals.isEmpty()) {
      client
          .nodes()
          .withName(nodeName)
          .patch(PatchContext.of(PatchType.JSON_MERGE), patch.toString());
    }
  }

  private static Map<String, String> ourLabels(Node node) {
    var labels = new HashMap<>(node.getMetadata().getLabels());
    labels.keySet().retainAll(OUR_KEYS);
    return labels;
  }
}
