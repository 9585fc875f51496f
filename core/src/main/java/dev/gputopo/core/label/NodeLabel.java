package dev.gputopo.core.label;

import dev.gputopo.core.Keys;
import dev.gputopo.core.topology.AllReduce;
import dev.gputopo.core.topology.Fabric;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.Imex;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.LowerCaseNamed;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pState;
import dev.gputopo.core.topology.Vendor;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Every node label. A label is left out when its value is not known. */
public enum NodeLabel implements LowerCaseNamed {
  VENDOR,
  GPU_COUNT,
  NVLINK,
  XGMI,
  MESH_SIZE,
  NVSWITCH,
  NVLINK_GBYTES,
  P2P,
  ALLREDUCE_GBYTES,
  FABRIC,
  CLIQUE,
  IMEX,
  RDMA,
  RDMA_GBITS,
  DEGRADED;

  /**
   * The type of the Node condition that is true whenever {@link #DEGRADED} is set, and that gives
   * the reason.
   */
  public static final String DEGRADED_CONDITION = "GpuLinksDegraded";

  public String key() {
    return Keys.PREFIX + text();
  }

  /** Returns the node's labels by full key, in the order of the constants. */
  public static Map<String, String> of(NodeTopology node) {
    Optional<LinkGraph> graph = node.graph();
    var labels = new LinkedHashMap<String, String>();
    for (NodeLabel label : values()) {
      label.value(node, graph).ifPresent(value -> labels.put(label.key(), value));
    }
    return labels;
  }

  private Optional<String> value(NodeTopology node, Optional<LinkGraph> graph) {
    Optional<String> coverage = graph.map(links -> links.coverage().text());
    Optional<Fabric> fabric = Optional.ofNullable(node.fabric());
    return switch (this) {
      case VENDOR -> Optional.of(node.vendor().text());
      case GPU_COUNT -> Optional.of(String.valueOf(node.gpus().size()));
      case NVLINK -> coverage.filter(_ -> node.vendor() == Vendor.NVIDIA);
      case XGMI -> coverage.filter(_ -> node.vendor() == Vendor.AMD);
      case MESH_SIZE -> graph.map(links -> String.valueOf(links.meshSize()));
      case NVSWITCH -> onlyIf(node.nvswitch());
      case NVLINK_GBYTES -> weakestGpuGbytes(node.gpus());
      case P2P -> node.p2pState().map(P2pState::text);
      case ALLREDUCE_GBYTES ->
          Optional.ofNullable(node.allReduce()).flatMap(AllReduce::gbytes).map(NodeLabel::whole);
      case FABRIC -> fabric.map(known -> known.state().text());
      case CLIQUE -> fabric.map(Fabric::clique);
      case IMEX -> Optional.ofNullable(node.imex()).map(Imex::text);
      case RDMA ->
          ports(node)
              .map(port -> port.linkLayer().text())
              .reduce((a, b) -> a.equals(b) ? a : "mixed");
      case RDMA_GBITS -> ports(node).map(Nic.Port::gbits).reduce(Double::sum).map(NodeLabel::whole);
      case DEGRADED -> onlyIf(node.degraded());
    };
  }

  private static Optional<String> weakestGpuGbytes(List<Gpu> gpus) {
    List<Double> known =
        gpus.stream().flatMap(gpu -> Stream.ofNullable(gpu.nvlinkGbytes())).toList();
    return known.size() == gpus.size() && Collections.max(known) > 0
        ? Optional.of(whole(Collections.min(known)))
        : Optional.empty();
  }

  private static Stream<Nic.Port> ports(NodeTopology node) {
    return node.nics().stream().flatMap(nic -> nic.activePorts().stream());
  }

  private static Optional<String> onlyIf(boolean holds) {
    return holds ? Optional.of("true") : Optional.empty();
  }

  private static String whole(double value) {
    return String.valueOf((long) value);
  }
}
