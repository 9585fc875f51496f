package dev.gputopo.operator.model;

import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.topology.Fabric;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.tuning.HcaList;
import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.operator.api.v1alpha1.PolicySpec;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A Node, reduced to what tuning needs. No free text of the Node gets into its shape.
 *
 * @param gpus the larger of the count that the kubelet offers and the count that the agent found
 * @param mode empty when the annotation holds no valid mode
 * @param hcas the value for {@code NCCL_IB_HCA}
 * @param whyNoHcas why {@code hcas} is empty, if it is
 * @param taints the taints that keep pods off the node and are meant to stay
 * @param ready whether the Node's Ready condition is true
 * @param hasDevicePlugin whether the kubelet itself offers GPUs, which it does not where DRA
 *     provides the resource
 */
public record NodeInfo(
    String name,
    Map<String, String> labels,
    long gpus,
    NodeShape shape,
    Optional<Mode> mode,
    Optional<Fabric> fabric,
    String hcas,
    String whyNoHcas,
    List<Taint> taints,
    boolean ready,
    boolean hasDevicePlugin) {
  public static final String GPU_RESOURCE = PolicySpec.NVIDIA_RESOURCE;

  static final String UNLABELLED_REASON = "the agent has published no topology for the node";
  static final NodeShape UNLABELLED = NodeShape.unusable(UNLABELLED_REASON);

  /** Nodes of one kind give any pod the same profile. Even a large cluster has only a few kinds. */
  public record Kind(
      long gpus, NodeShape shape, Optional<Mode> mode, boolean inClique, boolean hasDevicePlugin) {}

  public static NodeInfo absent(String name) {
    return new NodeInfo(
        name,
        Map.of(),
        0,
        UNLABELLED,
        Optional.of(Mode.AUTO),
        Optional.empty(),
        "",
        UNLABELLED_REASON,
        List.of(),
        false,
        false);
  }

  /** The node that a machine becomes once the agent has run on it. */
  public static NodeInfo of(String name, NodeTopology topology) {
    return new NodeInfo(
        name,
        NodeLabel.of(topology),
        topology.gpus().size(),
        NodeShape.ofAnyVendor(topology),
        Optional.of(Mode.AUTO),
        Optional.ofNullable(topology.fabric()),
        HcaList.of(topology),
        HcaList.whyEmpty(topology).orElse(""),
        List.of(),
        true,
        true);
  }

  /** Whether the agent has published a topology, usable or not. */
  public boolean isLabelled() {
    return !shape.equals(UNLABELLED);
  }

  public Kind kind() {
    return new Kind(
        gpus,
        shape.withoutRates(),
        mode,
        clique().isPresent(),
        hasDevicePlugin || clique().isEmpty());
  }

  public boolean isDegraded() {
    return labels.containsKey(NodeLabel.DEGRADED.key());
  }

  /** Returns this node with more labels. The labels that it already has keep their values. */
  public NodeInfo withDefaultLabels(Map<String, String> more) {
    var merged = new HashMap<>(more);
    merged.putAll(labels);
    return new NodeInfo(
        name, merged, gpus, shape, mode, fabric, hcas, whyNoHcas, taints, ready, hasDevicePlugin);
  }

  public Mode override() {
    return mode.orElse(Mode.AUTO);
  }

  public Optional<String> clique() {
    return fabric.map(Fabric::clique);
  }
}
