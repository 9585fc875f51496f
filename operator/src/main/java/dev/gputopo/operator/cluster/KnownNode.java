package dev.gputopo.operator.cluster;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.Keys;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.NodeShape;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A Node, reduced to what tuning needs. No free text of the Node gets into its shape.
 *
 * @param gpus the more of what the kubelet offers and what the agent found
 * @param mode empty when the annotation holds no valid mode
 */
public record KnownNode(
    String name, Map<String, String> labels, long gpus, NodeShape shape, Optional<Mode> mode) {
  public static final String GPU_RESOURCE = "nvidia.com/gpu";
  private static final Logger LOG = LoggerFactory.getLogger(KnownNode.class);
  private static final NodeShape UNLABELLED =
      NodeShape.unusable("the agent has published no topology for the node");

  public static KnownNode absent(String name) {
    return new KnownNode(name, Map.of(), 0, UNLABELLED, Optional.of(Mode.AUTO));
  }

  /** The node that a machine becomes once the agent has run on it. */
  public static KnownNode of(String name, NodeTopology topology) {
    return new KnownNode(
        name,
        NodeLabel.of(topology),
        topology.gpus().size(),
        NodeShape.of(topology),
        Optional.of(Mode.AUTO));
  }

  public static KnownNode of(Node node) {
    ObjectMeta metadata = node.getMetadata();
    String annotation = metadata.getAnnotations().get(Keys.TOPOLOGY);
    long gpus = allocatableGpus(node);
    NodeShape shape = UNLABELLED;
    if (annotation != null) {
      try {
        NodeTopology topology = TopologyAnnotation.read(annotation);
        shape = NodeShape.of(topology);
        gpus = Math.max(gpus, topology.gpus().size());
      } catch (BadInputException e) {
        LOG.warn("node {}: {}", metadata.getName(), e.getMessage());
        shape = NodeShape.unusable("the node's topology annotation cannot be read");
      }
    }
    return new KnownNode(
        metadata.getName(),
        metadata.getLabels(),
        gpus,
        sharesGpus(metadata.getLabels()) ? NodeShape.SHARED : shape,
        Mode.parse(metadata.getAnnotations().getOrDefault(Keys.MODE, Mode.AUTO.toString())));
  }

  public Mode override() {
    return mode.orElse(Mode.AUTO);
  }

  static long allocatableGpus(Node node) {
    Quantity offered =
        node.getStatus() == null ? null : node.getStatus().getAllocatable().get(GPU_RESOURCE);
    return offered == null ? 0 : offered.getNumericalAmount().longValue();
  }

  /**
   * GPU Feature Discovery's labels for nodes where one {@code nvidia.com/gpu} is not a whole GPU.
   */
  private static boolean sharesGpus(Map<String, String> labels) {
    String product = labels.getOrDefault("nvidia.com/gpu.product", "");
    return labels.getOrDefault("nvidia.com/gpu.sharing-strategy", "").matches("time-slicing|mps")
        || labels.getOrDefault("nvidia.com/gpu.replicas", "").matches("[2-9]|[1-9]\\d+")
        || product.contains("-MIG-")
        || product.endsWith("-SHARED");
  }
}
