package dev.gputopo.cli.view.svg;

import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Nvlinks;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.diagnosis.check.gpu.GpuChecks;
import java.util.ArrayList;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Optional;

/** The diagram's links, each as thick as its bandwidth, and its NVSwitch. */
record LinkDrawing(NodeTopology node, DiagramLayout floor, SvgWriter canvas) {
  /** More labels than this would hide each other. */
  private static final int MAX_LABELS = 12;

  private static final int SWITCH_HEIGHT = 32;

  void draw() {
    if (node.nvswitch()) {
      throughTheSwitch();
    } else if (node.links() != null) {
      direct(node.links());
    }
  }

  private void throughTheSwitch() {
    int top =
        floor.hasTwoRows ? (floor.linkTop + floor.linkBottom - SWITCH_HEIGHT) / 2 : floor.linkTop;
    for (Gpu gpu : node.gpus()) {
      DiagramLayout.Spot spot = floor.spot(gpu.index());
      int count = LinkSummary.linksOf(node, gpu);
      boolean faulty = count == 0 || GpuChecks.hasDeadLink(node, gpu);
      canvas.line(
          faulty ? "link fault" : "link",
          "M%d %dV%d".formatted(spot.x(), spot.edge(), top + SWITCH_HEIGHT / 2),
          thickness(count, gpu),
          "GPU%d to the switch: %s".formatted(gpu.index(), label(count, gpu)));
      canvas.text("small start", spot.x() + 10, spot.edge() - 36 * spot.away() + 4, "x" + count);
    }
    IntSummaryStatistics xs =
        node.gpus().stream().mapToInt(gpu -> floor.spot(gpu.index()).x()).summaryStatistics();
    canvas.box(
        "switch",
        xs.getMin() - DiagramLayout.GPU_WIDTH / 2,
        top,
        xs.getMax() - xs.getMin() + DiagramLayout.GPU_WIDTH,
        SWITCH_HEIGHT,
        "");
    canvas.text("strong", floor.width / 2, top + 21, "NVSwitch");
  }

  private void direct(PairTable<Integer> links) {
    List<PairTable.Pair> pairs = links.pairs().filter(pair -> links.get(pair) > 0).toList();
    var labels = new ArrayList<Runnable>();
    for (PairTable.Pair pair : pairs) {
      DiagramLayout.Spot a = floor.spot(pair.low());
      DiagramLayout.Spot b = floor.spot(pair.high());
      int from = port(a, b);
      int to = port(b, a);
      int middle =
          a.away() == b.away()
              ? a.edge() - a.away() * DiagramLayout.rise(Math.abs(a.x() - b.x()))
              : (a.edge() + b.edge()) / 2;
      // A cubic curve gets three quarters of the way to its control points.
      int control = a.away() == b.away() ? a.edge() + (middle - a.edge()) * 4 / 3 : middle;
      String label = label(links.get(pair), a.gpu());
      canvas.line(
          node.linked(pair) ? "link" : "link fault",
          "M%d %dC%d %d %d %d %d %d"
              .formatted(from, a.edge(), from, control, to, control, to, b.edge()),
          thickness(links.get(pair), a.gpu()),
          "GPU%d to GPU%d: %s".formatted(pair.low(), pair.high(), label));
      labels.add(
          () ->
              canvas.text(
                  "small halo",
                  (from + to) / 2,
                  middle + (a.away() > 0 ? -8 : 16),
                  "x" + links.get(pair)));
    }
    if (labels.size() <= MAX_LABELS) {
      labels.forEach(Runnable::run);
    }
  }

  /**
   * Returns the x at which a link leaves its GPU. The link to the nearest GPU is outermost, so that
   * fewer links cross.
   */
  private static int port(DiagramLayout.Spot own, DiagramLayout.Spot peer) {
    int places = Math.round((peer.x() - own.x()) / (float) DiagramLayout.PITCH);
    return own.x() + Integer.signum(places) * Math.max(2, 28 - 4 * Math.abs(places));
  }

  private static double thickness(int count, Gpu gpu) {
    return Math.min(14, 0.8 + Math.sqrt(count * speed(gpu).orElse(Nvlinks.USUAL_GBYTES)) / 3);
  }

  private static String label(int count, Gpu gpu) {
    return count
        + " link(s)"
        + speed(gpu).map(gbytes -> ", " + (int) (count * gbytes) + " GB/s each way").orElse("");
  }

  private static Optional<Double> speed(Gpu gpu) {
    return Optional.ofNullable(gpu.nvlinks()).map(Nvlinks::gbytesPerLink);
  }
}
