package dev.gputopo.core.capture;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.core.topology.Vendor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Joins the matrices of one machine, and refuses those that cannot be of the same one. */
final class CaptureMerger {
  private static final Pattern ANNOTATION = Pattern.compile("\\s*\\{\\s*\"");

  private record Found<T>(String place, T value) {}

  private final List<Found<NodeTopology>> annotations = new ArrayList<>();
  private final List<Found<LinkReport>> linkReports = new ArrayList<>();
  private final List<Found<PairTable<P2pStatus>>> p2pReports = new ArrayList<>();
  private final List<String> unusedMatrices = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();
  private int lines;

  void add(TextFile file) {
    lines += (int) file.text().lines().count();
    try {
      if (isAnnotation(file.text())) {
        annotations.add(new Found<>(file.name(), TopologyAnnotation.read(file.text())));
        return;
      }
      var paste = new Paste(file.text());
      List<Matrix> matrices = new MatrixFinder(paste).findAll();
      if (matrices.isEmpty()) {
        warnings.add(file.name() + ": skipped; it holds no `nvidia-smi topo` matrix");
      }
      for (Matrix matrix : matrices) {
        add(file.name() + ": line " + matrix.header().line(), paste, matrix);
      }
    } catch (BadInputException e) {
      throw e.in(file.name());
    }
  }

  private void add(String place, Paste paste, Matrix matrix) {
    Optional<String> otherView = OtherView.of(paste, matrix);
    if (otherView.isPresent()) {
      unusedMatrices.add(place + ": " + otherView.get());
    } else if (matrix.isP2p()) {
      p2pReports.add(new Found<>(place, matrix.gpuPairs(Cells::p2p)));
    } else {
      linkReports.add(new Found<>(place, LinkReport.of(paste, matrix)));
    }
  }

  Capture result(String source) {
    int found = annotations.size() + linkReports.size() + p2pReports.size();
    if (found == 0) {
      throw new BadInputException(
          unusedMatrices.isEmpty()
              ? "%s: no topology in its %d line(s); expected the output of `nvidia-smi topo -m`, from the header line that starts with GPU0"
                  .formatted(source, lines)
              : unusedMatrices.getFirst());
    }
    unusedMatrices.forEach(matrix -> warnings.add(matrix + " (skipped)"));
    if (!annotations.isEmpty() && found > 1) {
      throw new BadInputException(
          annotations.getFirst().place() + ": a saved topology is complete; give it on its own");
    }
    NodeTopology topology = annotations.isEmpty() ? merged() : annotations.getFirst().value();
    return new Capture(topology, List.copyOf(warnings));
  }

  private NodeTopology merged() {
    LinkReport report = linkReports.isEmpty() ? null : theOneLinkReport();
    int count = report == null ? p2pReports.getFirst().value().size() : report.gpus().size();
    PairTable<P2pStatus> p2p = mergedP2p(count);
    if (report == null) {
      if (count > 1) {
        warnings.add("NVLink is unknown: add the output of `nvidia-smi topo -m`");
      }
      return new NodeTopology(
          Vendor.NVIDIA,
          IntStream.range(0, count).mapToObj(index -> Gpu.at(index, null, null)).toList(),
          List.of(),
          count == 1 ? PairTable.of(1, _ -> 0) : null,
          PairTable.of(count, _ -> PciePath.UNKNOWN),
          p2p,
          false,
          null,
          null);
    }
    var topology =
        new NodeTopology(
            Vendor.NVIDIA,
            report.gpus(),
            report.nics(),
            report.links(),
            report.paths(),
            p2p,
            report.provesNvswitch(),
            null,
            null);
    topology.graph().map(report::unevenLinks).ifPresent(warnings::addAll);
    return topology;
  }

  private LinkReport theOneLinkReport() {
    Found<LinkReport> first = linkReports.getFirst();
    for (Found<LinkReport> other : linkReports) {
      if (!other.value().links().equals(first.value().links())
          || !other.value().paths().equals(first.value().paths())) {
        throw new BadInputException(
            "%s: this matrix contradicts the one at %s; give one machine at a time"
                .formatted(other.place(), first.place()));
      }
    }
    return first.value();
  }

  /** NCCL needs both reads and writes, so a pair is OK only where every matrix says so. */
  private PairTable<P2pStatus> mergedP2p(int count) {
    for (var report : p2pReports) {
      if (report.value().size() != count) {
        throw new BadInputException(
            "%s: this matrix has %d GPUs, but the one at %s has %d; give one machine at a time"
                .formatted(
                    report.place(),
                    report.value().size(),
                    (linkReports.isEmpty() ? p2pReports : linkReports).getFirst().place(),
                    count));
      }
    }
    return PairTable.of(
        count,
        pair ->
            p2pReports.stream()
                .map(report -> report.value().get(pair))
                .reduce((a, b) -> a == P2pStatus.OK || b == P2pStatus.NO ? b : a)
                .orElse(P2pStatus.UNKNOWN));
  }

  private static boolean isAnnotation(String text) {
    return ANNOTATION.matcher(text).lookingAt()
        && text.contains("\"version\"")
        && text.contains("\"vendor\"");
  }
}
