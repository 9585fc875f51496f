package dev.gputopo.cli.view.text;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Nvlinks;
import dev.gputopo.core.topology.Pcie;
import java.util.LinkedHashMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The tables of {@code inspect} with a row for each GPU, and for each RDMA port. */
final class DeviceTables {
  private static final String UNKNOWN = "";

  private DeviceTables() {}

  /**
   * Returns the table of GPUs, without the columns that have no values. Returns empty text if it
   * would add nothing to the link matrix.
   */
  static String gpus(NodeTopology node) {
    var columns = new LinkedHashMap<String, Function<Gpu, String>>();
    columns.put("Model", gpu -> text(gpu.name()));
    columns.put("Bus ID", gpu -> text(gpu.busId()));
    columns.put("NUMA", gpu -> text(gpu.numaNode()));
    columns.put("NVLinks", DeviceTables::nvlinks);
    columns.put("PCIe", gpu -> link(pcie(gpu)));
    columns.put(
        "IOMMU",
        gpu -> Optional.ofNullable(pcie(gpu).iommu()).map(Pcie.Iommu::text).orElse(UNKNOWN));
    columns.put(
        "ACS",
        gpu -> Optional.ofNullable(pcie(gpu).acs()).map(on -> on ? "on" : "off").orElse(UNKNOWN));
    columns.put(
        "Nearest NICs",
        gpu -> node.nearestNics(gpu.index()).stream().map(Nic::name).collect(joining(",")));
    columns.put("Notes", DeviceTables::notes);
    columns.values().removeIf(column -> node.gpus().stream().map(column).allMatch(UNKNOWN::equals));
    if (Set.of("NUMA").containsAll(columns.keySet())) {
      return "";
    }
    var table = new Table().row("", columns.keySet().stream());
    node.gpus()
        .forEach(
            gpu ->
                table.row(
                    "GPU" + gpu.index(),
                    columns.values().stream().map(column -> column.apply(gpu))));
    return "\n" + table;
  }

  static String ports(NodeTopology node) {
    if (node.nics().stream().allMatch(nic -> nic.ports().isEmpty())) {
      return "";
    }
    var table = new Table().row("Port", "State", "Link layer", "Gb/s");
    for (Nic nic : node.nics()) {
      for (Nic.PortStatus port : nic.ports()) {
        table.row(
            nic.name() + ":" + port.number(),
            text(port.state()),
            Optional.ofNullable(port.linkLayer()).map(Nic.LinkLayer::text).orElse("other"),
            number(port.gbits()));
      }
    }
    return "\n" + table;
  }

  private static String nvlinks(Gpu gpu) {
    Nvlinks links = gpu.nvlinks();
    if (links == null || links.active() == 0) {
      return links == null ? UNKNOWN : "0";
    }
    String count =
        links.inactive() == 0
            ? text(links.active())
            : links.active() + " of " + (links.active() + links.inactive());
    return links.gbytesPerLink() == null
        ? count
        : count + " at " + number(links.gbytesPerLink()) + " GB/s";
  }

  private static String link(Pcie pcie) {
    return (outOf("gen ", pcie.generation(), pcie.maxGeneration())
            + " "
            + outOf("x", pcie.width(), pcie.maxWidth()))
        .strip();
  }

  private static String outOf(String unit, @Nullable Integer current, @Nullable Integer most) {
    if (current == null) {
      return most == null ? UNKNOWN : unit + "?/" + most;
    }
    return unit + current + (most == null || most.equals(current) ? "" : "/" + most);
  }

  private static String notes(Gpu gpu) {
    if (gpu.lost()) {
      return "lost";
    }
    return ((gpu.mig() ? "partitioned " : "") + (gpu.degraded() ? "degraded" : "")).strip();
  }

  private static Pcie pcie(Gpu gpu) {
    return requireNonNullElse(gpu.pcie(), Pcie.UNKNOWN);
  }

  private static String number(@Nullable Double value) {
    return text(value).replaceFirst("\\.0$", "");
  }

  private static String text(@Nullable Object value) {
    return Objects.toString(value, UNKNOWN);
  }
}
