package dev.gputopo.cli.view.text;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.core.topology.Vendor;
import java.util.Optional;
import java.util.stream.Stream;

/** The text of {@code inspect}. */
public final class TopologyText {
  private TopologyText() {}

  public static String of(Capture capture, Palette palette) {
    NodeTopology node = capture.topology();
    Optional<LinkGraph> graph = node.graph();
    var summary = new Table();
    summary.row("GPUs", String.valueOf(node.gpus().size()));
    summary.row(
        LinkSummary.linkName(node), graph.map(links -> links.coverage().text()).orElse("unknown"));
    graph
        .filter(links -> !links.islands().isEmpty())
        .ifPresent(
            links ->
                summary
                    .row("Islands", LinkSummary.groups(links.islands()))
                    .row("Meshes", LinkSummary.groups(links.meshes())));
    if (!node.nics().isEmpty()) {
      summary.row("NICs", node.nics().stream().map(Nic::name).collect(joining(" ")));
    }
    if (!node.imexChannels().isEmpty()) {
      summary.row("IMEX", Plural.of(node.imexChannels().size(), "channel"));
    }
    var text =
        new StringBuilder(
            summary
                + "\n"
                + new MeshBoxes(node, palette).draw()
                + "\n"
                + matrix(node)
                + DeviceTables.gpus(node)
                + DeviceTables.ports(node)
                + "\n"
                + JobSizeText.SIZES.stream()
                    .map(gpus -> "A job of " + gpus + " GPUs " + JobSizeText.of(node, gpus) + ".\n")
                    .collect(joining())
                + Optional.ofNullable(node.allReduce())
                    .map(measured -> "\n" + NcclText.choice(measured, node.vendor()))
                    .orElse("")
                + "\nLabels\n");
    NodeLabel.of(node).forEach((key, value) -> text.append("  " + key + "=" + value + "\n"));
    if (!capture.warnings().isEmpty()) {
      text.append("\nWarnings\n");
      capture.warnings().forEach(warning -> text.append("  " + warning + "\n"));
    }
    return text.toString();
  }

  private static Table matrix(NodeTopology node) {
    var table = new Table();
    table.row("", node.gpus().stream().map(gpu -> "GPU" + gpu.index()));
    for (Gpu row : node.gpus()) {
      Stream<String> cells =
          node.gpus().stream().map(column -> cell(node, row.index(), column.index()));
      table.row("GPU" + row.index(), cells);
    }
    return table;
  }

  private static String cell(NodeTopology node, int a, int b) {
    PairTable<Integer> links = node.links();
    if (a == b) {
      return "X";
    }
    if (links != null && links.get(a, b) > 0) {
      return (node.vendor() == Vendor.AMD ? "XGMI" : "NV") + links.get(a, b);
    }
    PciePath path = node.paths().get(a, b);
    return path == PciePath.UNKNOWN ? "?" : path.name();
  }
}
