package dev.gputopo.core.network;

import static java.util.Objects.requireNonNull;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.probe.PcieRateCheck;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.ComputePorts;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.NodeTopology;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * One node of a test between nodes.
 *
 * @param model the model of its GPUs, or empty
 * @param clique its ready multi-node NVLink clique, or empty
 * @param lineGbytes what its RDMA ports can carry for these GPUs, in GB/s; 0 without any
 */
public record NetworkNode(
    String name, int gpus, String model, String clique, boolean rdma, double lineGbytes) {
  /** Between GPUs without NVLink, the data crosses PCIe or the host, which may carry only this. */
  private static final double WITHOUT_NVLINK_GBYTES = 8;

  /** Cleans the node's text fields, because the node may be someone else's. */
  public NetworkNode {
    name = Excerpt.line(name);
    model = Excerpt.line(model);
    clique = Excerpt.line(clique);
    if (gpus < 0 || gpus > NodeTopology.MAX_GPUS || !(lineGbytes >= 0 && lineGbytes < 1e6)) {
      throw new BadInputException("a node's GPUs or rate are out of range");
    }
  }

  public static NetworkNode unknown(String name) {
    return new NetworkNode(name, 0, "", "", false, 0);
  }

  /**
   * Describes a node for the given GPUs. Each GPU is assumed to use one port, at no more than its
   * PCIe link's rate.
   */
  public static NetworkNode of(
      String name, NodeTopology machine, List<Integer> gpus, boolean mnnvlEnabled) {
    NodeTopology used = machine.subset(gpus);
    List<ComputePorts.Port> ports = ComputePorts.of(machine.nics());
    double pcie =
        used.gpus().stream()
            .flatMap(gpu -> Stream.ofNullable(gpu.pcie()))
            .flatMap(link -> PcieRateCheck.mostGbytes(link).stream())
            .min(Double::compare)
            .orElse(Double.MAX_VALUE);
    double line =
        ports.stream()
            .map(port -> Math.min(port.gbits() / 8, pcie))
            .sorted(Comparator.reverseOrder())
            .limit(gpus.size())
            .mapToDouble(rate -> rate)
            .sum();
    boolean isOneMesh = gpus.size() == 1 || used.unlinkedPairs().findAny().isEmpty();
    return new NetworkNode(
        name,
        gpus.size(),
        LinkSummary.model(used).orElse(""),
        mnnvlEnabled && machine.inReadyClique()
            ? requireNonNull(requireNonNull(machine.fabric()).clique())
            : "",
        // EFA's ports have no link layer and so are not compute ports, but they count as RDMA.
        ComputePorts.all(machine.nics()).anyMatch(port -> port.status().active()),
        isOneMesh ? line : Math.min(line, WITHOUT_NVLINK_GBYTES));
  }

  public NetworkNode named(String other) {
    return new NetworkNode(other, gpus, model, clique, rdma, lineGbytes);
  }

  public boolean sharesACliqueWith(NetworkNode other) {
    return !clique.isEmpty() && clique.equals(other.clique);
  }
}
