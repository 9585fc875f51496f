package dev.gputopo.core.tuning;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.ComputePorts;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import java.util.List;
import java.util.Optional;

/** The value of {@code NCCL_IB_HCA} for a node. */
public final class HcaList {
  /** NCCL reads at most this many ports from the variable. */
  private static final int MAX_PORTS = 32;

  /** A name has at most 64 characters, and a port number 11. */
  public static final int MAX_LENGTH = MAX_PORTS * 78;

  private HcaList() {}

  /**
   * The node's {@link ComputePorts}, or empty for NCCL's default. The {@code =} makes names exact:
   * mlx5_1 would also select mlx5_10.
   */
  public static String of(NodeTopology node) {
    if (whyEmpty(node).isPresent()) {
      return "";
    }
    return ComputePorts.of(node.nics()).stream()
        .map(
            port ->
                port.nic().name()
                    + (port.nic().ports().isEmpty() ? "" : ":" + port.status().number()))
        .distinct()
        .limit(MAX_PORTS)
        .collect(joining(",", "=", ""));
  }

  /**
   * Returns why the node gets no list, or empty if it gets one. An unknown port state prevents the
   * list, because listing only the known ports would hide the others.
   */
  public static Optional<String> whyEmpty(NodeTopology node) {
    List<String> unknown =
        node.nics().stream().filter(HcaList::hasUnknownState).map(Nic::name).toList();
    if (!unknown.isEmpty()) {
      return Optional.of("the state of the RDMA ports of " + Excerpt.few(unknown) + " is unknown");
    }
    return ComputePorts.of(node.nics()).isEmpty()
        ? Optional.of("the node has no active InfiniBand or RoCE port")
        : Optional.empty();
  }

  private static boolean hasUnknownState(Nic nic) {
    return nic.ports().isEmpty()
        ? nic.activePorts().isEmpty()
        : nic.ports().stream().anyMatch(port -> port.state() == null);
  }
}
