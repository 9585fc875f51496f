package dev.gputopo.cli.view.text;

import static java.util.Objects.requireNonNull;

import dev.gputopo.cli.view.NicPlacement;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.diagnosis.check.gpu.GpuChecks;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * The picture of {@code inspect}: a box for each mesh, with each GPU's NUMA node and NICs below it.
 */
final class MeshBoxes {
  private static final int COLUMNS = 8;

  private final NodeTopology node;
  private final Palette palette;
  private final NicPlacement nics;

  MeshBoxes(NodeTopology node, Palette palette) {
    this.node = node;
    this.palette = palette;
    nics = NicPlacement.of(node);
  }

  String draw() {
    List<List<Integer>> meshes = node.graph().map(LinkGraph::meshes).orElse(List.of());
    var text = new StringBuilder();
    meshes.forEach(mesh -> text.append(box(title(mesh), mesh, palette::good)));
    List<Integer> rest =
        node.gpus().stream()
            .map(Gpu::index)
            .filter(gpu -> meshes.stream().noneMatch(mesh -> mesh.contains(gpu)))
            .toList();
    if (!rest.isEmpty()) {
      text.append(
          box(meshes.isEmpty() ? LinkSummary.summary(node) : "in no mesh", rest, line -> line));
    }
    return text.toString();
  }

  private String title(List<Integer> mesh) {
    PairTable<Integer> links = requireNonNull(node.links());
    IntSummaryStatistics counts =
        links
            .pairs()
            .filter(pair -> mesh.contains(pair.low()) && mesh.contains(pair.high()))
            .mapToInt(links::get)
            .summaryStatistics();
    return "%s x%s"
        .formatted(
            node.nvswitch() ? "NVSwitch" : LinkSummary.linkName(node),
            counts.getMin() == counts.getMax()
                ? counts.getMax()
                : counts.getMin() + "-" + counts.getMax());
  }

  private String box(String title, List<Integer> gpus, UnaryOperator<String> paint) {
    var table = new Table();
    for (int first = 0; first < gpus.size(); first += COLUMNS) {
      List<Gpu> row =
          gpus.subList(first, Math.min(first + COLUMNS, gpus.size())).stream()
              .map(node.gpus()::get)
              .toList();
      if (first > 0) {
        table.row("");
      }
      addRow(table, row, gpu -> "GPU" + gpu.index() + (GpuChecks.isFaulty(node, gpu) ? " !" : ""));
      addRow(table, row, gpu -> gpu.numaNode() == null ? "" : "NUMA " + gpu.numaNode());
      IntStream.range(0, NicPlacement.DEPTH)
          .forEach(depth -> addRow(table, row, gpu -> nics.label(gpu.index(), depth)));
    }
    List<String> lines = table.toString().lines().toList();
    int width =
        Math.max(title.length() + 2, lines.stream().mapToInt(String::length).max().orElse(0));
    var text =
        new StringBuilder(
            paint.apply("┌─ " + title + " " + "─".repeat(width - title.length() - 1) + "┐") + "\n");
    lines.forEach(
        line ->
            text.append(
                paint.apply("│")
                    + " "
                    + line.replace("!", palette.bad("!"))
                    + " ".repeat(width - line.length() + 1)
                    + paint.apply("│")
                    + "\n"));
    return text + paint.apply("└" + "─".repeat(width + 2) + "┘") + "\n";
  }

  private static void addRow(Table table, List<Gpu> gpus, Function<Gpu, String> cell) {
    if (!gpus.stream().map(cell).allMatch(String::isEmpty)) {
      table.row(gpus.stream().map(cell).toArray(String[]::new));
    }
  }
}
