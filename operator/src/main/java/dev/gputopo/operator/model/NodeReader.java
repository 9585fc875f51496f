package dev.gputopo.operator.model;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.Keys;
import dev.gputopo.core.text.Digest;
import dev.gputopo.core.topology.Fabric;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.core.tuning.HcaList;
import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.operator.kube.Quantities;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reduces a Node's JSON to a {@link NodeInfo}. Nodes with equal topology annotations share one
 * parsed result.
 */
public final class NodeReader {

  private static final Logger LOG = LoggerFactory.getLogger(NodeReader.class);
  private static final int MAX_READINGS = 512;

  /**
   * One parsed topology annotation.
   *
   * @param counted whether {@code gpus} is known to be the machine's GPU count. A pasted matrix,
   *     which has no bus IDs, does not prove that
   */
  private record Reading(
      NodeShape shape,
      int gpus,
      boolean counted,
      Optional<Fabric> fabric,
      String hcas,
      String whyNoHcas) {
    Reading(NodeShape unusable) {
      this(unusable, 0, false, Optional.empty(), "", "the node's RDMA ports are not known");
    }
  }

  private final Map<String, Reading> readings = new ConcurrentHashMap<>();

  private final Consumer<String> complaints;

  public NodeReader() {
    this(LOG::warn);
  }

  public NodeReader(Consumer<String> complaints) {
    this.complaints = complaints;
  }

  /** Whether the Ready condition of a Node or a pod is true. */
  public static boolean isReady(JsonNode object) {
    return object
        .at("/status/conditions")
        .valueStream()
        .anyMatch(
            condition ->
                condition.path("type").asText().equals("Ready")
                    && condition.path("status").asText().equals("True"));
  }

  public NodeInfo read(JsonNode node) {
    String name = node.at("/metadata/name").asText();
    JsonNode annotations = node.at("/metadata/annotations");
    Reading reading =
        annotations.has(Keys.TOPOLOGY)
            ? reading(name, annotations.path(Keys.TOPOLOGY).asText())
            : new Reading(NodeInfo.UNLABELLED);
    Map<String, String> labels = labelsOf(node);
    JsonNode allocatable = node.at("/status/allocatable");
    int offered =
        Math.max(
            Quantities.count(allocatable.path(NodeInfo.GPU_RESOURCE)),
            Quantities.count(allocatable.path("amd.com/gpu")));
    // A kubelet that offers more GPUs than the machine has is offering parts of them.
    boolean shared =
        (annotations.has(Keys.TOPOLOGY) && sharesGpus(labels))
            || (reading.counted() && offered > reading.gpus());
    return new NodeInfo(
        name,
        labels,
        Math.max(offered, reading.gpus()),
        shared ? NodeShape.SHARED : reading.shape(),
        Mode.parse(annotations.path(Keys.MODE).asText(Mode.AUTO.toString())),
        reading.fabric(),
        reading.hcas(),
        reading.whyNoHcas(),
        Taint.lastingOn(node),
        isReady(node),
        offered > 0);
  }

  /**
   * Returns the object's labels. The strings are interned, because a GPU node has a hundred labels
   * and its peers have the same ones.
   */
  public static Map<String, String> labelsOf(JsonNode object) {
    var labels = new HashMap<String, String>();
    object
        .at("/metadata/labels")
        .forEachEntry((key, value) -> labels.put(key.intern(), value.asText().intern()));
    return Map.copyOf(labels);
  }

  private Reading reading(String node, String annotation) {
    if (readings.size() >= MAX_READINGS) {
      readings.clear();
    }
    return readings.computeIfAbsent(Digest.of(annotation, 32), _ -> parse(node, annotation));
  }

  private Reading parse(String node, String annotation) {
    try {
      NodeTopology topology = TopologyAnnotation.read(annotation);
      return new Reading(
          NodeShape.ofAnyVendor(topology),
          topology.gpus().size(),
          topology.gpus().getFirst().busId() != null,
          Optional.ofNullable(topology.fabric()),
          HcaList.of(topology).intern(),
          HcaList.whyEmpty(topology).orElse("").intern());
    } catch (BadInputException e) {
      complaints.accept("node " + node + ": " + e.getMessage());
      return new Reading(NodeShape.unusable("the node's topology annotation cannot be read"));
    }
  }

  /**
   * Whether GPU Feature Discovery's labels show that one {@code nvidia.com/gpu} is not a whole GPU.
   */
  private static boolean sharesGpus(Map<String, String> labels) {
    String product = labels.getOrDefault("nvidia.com/gpu.product", "");
    return labels.getOrDefault("nvidia.com/gpu.sharing-strategy", "").matches("time-slicing|mps")
        || labels.getOrDefault("nvidia.com/gpu.replicas", "").matches("[2-9]|[1-9]\\d+")
        || product.contains("-MIG-")
        || product.endsWith("-SHARED");
  }
}
