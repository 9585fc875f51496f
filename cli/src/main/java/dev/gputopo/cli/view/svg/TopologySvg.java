package dev.gputopo.cli.view.svg;

import static java.util.stream.Collectors.joining;

import dev.gputopo.cli.view.DisplayText;
import dev.gputopo.cli.view.NicPlacement;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Pcie;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.diagnosis.BugReport;
import dev.gputopo.diagnosis.check.gpu.GpuChecks;
import dev.gputopo.diagnosis.result.Finding;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The diagram of {@code inspect -o svg}. It follows the viewer's light or dark scheme. */
public final class TopologySvg {
  private static final String STYLE =
      """
      svg{--paper:#fff;--ink:#1f2328;--faint:#59636e;--frame:#f3f5f7;--edge:#b6bfc8;--link:#2b8a3e;--tint:#e3f5e6;--nic:#e4eefc;--fault:#cf222e}
      @media(prefers-color-scheme:dark){svg{--paper:#0d1117;--ink:#e6edf3;--faint:#9da7b3;--frame:#171d26;--edge:#48515d;--link:#4ac26b;--tint:#14301d;--nic:#14284a;--fault:#ff7b72}}
      text{font:13px system-ui,sans-serif;fill:var(--ink);text-anchor:middle}
      .heading{font-size:17px}.heading,.strong{font-weight:600}.small{font-size:11px;fill:var(--faint)}.start{text-anchor:start}
      .halo{paint-order:stroke;stroke:var(--paper);stroke-width:4px}
      rect{fill:var(--paper);stroke:var(--edge)}.paper{stroke:none}.frame{fill:var(--frame)}.gpu{stroke:var(--faint);stroke-width:1.5}
      .switch{fill:var(--tint);stroke:var(--link);stroke-width:1.5}.nic{fill:var(--nic)}.down{fill:var(--paper);stroke-dasharray:4 3}
      path{fill:none;stroke:var(--edge)}.link{stroke:var(--link);stroke-opacity:.8}
      rect.fault{stroke:var(--fault);stroke-width:2.5}path.fault{stroke:var(--fault);stroke-dasharray:7 4}text.fault{fill:var(--fault)}
      """;
  private static final int LINE = 18;
  private static final int CHIP_HEIGHT = 20;
  private static final int CHIP_LETTERS = 13;
  private static final double LETTER_WIDTH = 7.2;

  private final NodeTopology node;
  private final NicPlacement nics;
  private final boolean hasPcieSwitches;
  private final DiagramLayout floor;
  private final SvgWriter canvas = new SvgWriter();

  private TopologySvg(NodeTopology node) {
    this.node = node;
    nics = NicPlacement.of(node);
    hasPcieSwitches =
        node.paths().pairs().map(node.paths()::get).anyMatch(TopologySvg::isSwitched)
            || node.gpus().stream().anyMatch(this::hasSwitchedNic);
    floor = new DiagramLayout(node, nics.depth() + (hasPcieSwitches ? 1 : 0));
  }

  public static String of(NodeTopology node) {
    return new TopologySvg(node).draw();
  }

  private String draw() {
    int letters = (int) ((floor.width - 2 * DiagramLayout.MARGIN) / LETTER_WIDTH);
    List<String> faults =
        BugReport.diagnose(node, 0).findings().stream()
            .filter(Finding::needsAction)
            .flatMap(found -> DisplayText.wrapped("! " + found.cause(), letters).stream())
            .toList();
    int height = floor.bottom() + DiagramLayout.MARGIN + faults.size() * LINE;
    String heading = LinkSummary.shape(node);
    canvas.open(
        "svg",
        "xmlns",
        "http://www.w3.org/2000/svg",
        "role",
        "img",
        "width",
        floor.width,
        "height",
        height,
        "viewBox",
        "0 0 " + floor.width + " " + height);
    canvas.element("title", heading);
    canvas.element("style", STYLE);
    canvas.box("paper", 0, 0, floor.width, height, "");
    canvas.text("heading start", DiagramLayout.MARGIN, 32, cut(heading, letters * 3 / 4));
    canvas.text("small start", DiagramLayout.MARGIN, 51, cut(subheading(), letters * 7 / 6));
    floor.groups.forEach(this::frame);
    new LinkDrawing(node, floor, canvas).draw();
    floor.groups.forEach(
        group -> {
          group.forEach(this::gpu);
          DiagramLayout.runs(
                  group, (a, b) -> isSwitched(node.paths().get(a.gpu().index(), b.gpu().index())))
              .forEach(this::pcieSwitch);
        });
    IntStream.range(0, faults.size())
        .forEach(
            line ->
                canvas.text(
                    "fault start",
                    DiagramLayout.MARGIN,
                    floor.bottom() + DiagramLayout.MARGIN + line * LINE,
                    faults.get(line)));
    canvas.close();
    return canvas.toString();
  }

  private String subheading() {
    Map<String, String> labels = NodeLabel.of(node);
    BiFunction<NodeLabel, String, Optional<String>> phrase =
        (label, form) ->
            Optional.ofNullable(labels.get(label.key())).map(value -> form.formatted(value));
    return Stream.of(
            phrase.apply(NodeLabel.NVLINK_GBYTES, "%s GB/s a GPU"),
            phrase.apply(NodeLabel.P2P, "PCIe P2P %s"),
            phrase.apply(NodeLabel.RDMA_GBITS, "RDMA %s Gb/s"),
            phrase.apply(NodeLabel.CLIQUE, "clique %s"))
        .flatMap(Optional::stream)
        .collect(joining("; "));
  }

  private void frame(List<DiagramLayout.Spot> group) {
    DiagramLayout.Spot first = group.getFirst();
    int height = floor.depth + DiagramLayout.PADDING;
    canvas.box(
        "frame",
        first.x() - DiagramLayout.PITCH / 2 - 2,
        first.top(-DiagramLayout.PADDING, height),
        group.size() * DiagramLayout.PITCH + 4,
        height,
        "");
    Integer numa = first.gpu().numaNode();
    canvas.text(
        "small",
        (first.x() + group.getLast().x()) / 2,
        first.top(floor.depth - 24, CHIP_HEIGHT) + 14,
        numa == null ? "NUMA unknown" : "NUMA " + numa);
  }

  private void gpu(DiagramLayout.Spot spot) {
    Gpu gpu = spot.gpu();
    int first = hasPcieSwitches ? 1 : 0;
    for (int depth = nics.depth() - 1; depth >= 0; depth--) {
      String label = nics.label(gpu.index(), depth);
      Optional<Nic> nic = nics.at(gpu.index(), depth);
      if (!label.isEmpty()) {
        boolean down = nic.filter(Nic::knownToBeDown).isPresent();
        chip(
            down ? "nic down" : "nic",
            List.of(spot),
            first + depth,
            cut(label, CHIP_LETTERS),
            nic.map(
                    one ->
                        one.name()
                            + (down ? ", down" : "")
                            + ", route "
                            + one.paths().get(gpu.index()))
                .orElse(""));
      }
    }
    boolean faulty = GpuChecks.isFaulty(node, gpu);
    int top = spot.top(0, DiagramLayout.GPU_HEIGHT);
    canvas.box(
        faulty ? "gpu fault" : "gpu",
        spot.x() - DiagramLayout.GPU_WIDTH / 2,
        top,
        DiagramLayout.GPU_WIDTH,
        DiagramLayout.GPU_HEIGHT,
        Stream.concat(Stream.ofNullable(gpu.name()), Stream.ofNullable(gpu.busId()))
            .collect(joining(" ")));
    String detail =
        gpu.lost()
            ? "lost"
            : gpu.mig()
                ? "partitioned"
                : Optional.ofNullable(gpu.pcie())
                    .map(Pcie::width)
                    .map(width -> "PCIe x" + width)
                    .orElse("");
    canvas.text(
        faulty ? "strong fault" : "strong",
        spot.x(),
        top + (detail.isEmpty() ? 31 : 23),
        "GPU" + gpu.index() + (faulty ? " !" : ""));
    canvas.text("small", spot.x(), top + 40, detail);
  }

  private void pcieSwitch(List<DiagramLayout.Spot> run) {
    if (run.size() > 1 || hasSwitchedNic(run.getFirst().gpu())) {
      chip("pcie", run, 0, "PCIe switch", "");
    }
  }

  /**
   * Draws a small box on the side of these GPUs that faces away from the links, with a line to each
   * GPU.
   */
  private void chip(
      String style, List<DiagramLayout.Spot> spots, int step, String label, String tooltip) {
    DiagramLayout.Spot first = spots.getFirst();
    int distance = DiagramLayout.GPU_HEIGHT + step * DiagramLayout.STEP + DiagramLayout.PADDING;
    spots.forEach(
        spot ->
            canvas.line(
                "wire",
                "M%d %dV%d"
                    .formatted(
                        spot.x(), spot.top(DiagramLayout.GPU_HEIGHT, 0), spot.top(distance, 0)),
                1.5,
                ""));
    int top = first.top(distance, CHIP_HEIGHT);
    canvas.box(
        style,
        first.x() - DiagramLayout.GPU_WIDTH / 2,
        top,
        spots.getLast().x() - first.x() + DiagramLayout.GPU_WIDTH,
        CHIP_HEIGHT,
        tooltip);
    canvas.text("small", (first.x() + spots.getLast().x()) / 2, top + 14, label);
  }

  private boolean hasSwitchedNic(Gpu gpu) {
    return nics.byGpu().get(gpu.index()).stream()
        .anyMatch(nic -> isSwitched(nic.paths().get(gpu.index())));
  }

  private static boolean isSwitched(PciePath path) {
    return path == PciePath.PIX || path == PciePath.PXB;
  }

  private static String cut(String text, int letters) {
    return text.length() <= letters ? text : text.substring(0, letters - 2) + "..";
  }
}
