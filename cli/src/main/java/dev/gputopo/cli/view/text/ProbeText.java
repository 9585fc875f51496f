package dev.gputopo.cli.view.text;

import dev.gputopo.cli.view.ProbeReport;
import dev.gputopo.core.probe.Probe;
import dev.gputopo.core.probe.ProbeResult;
import dev.gputopo.core.probe.Verdict;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The text of a copy probe's findings. Their reasons were printed as progress. */
public final class ProbeText {
  private static final String UNKNOWN = "-";

  private ProbeText() {}

  public static String of(Probe probe, ProbeReport report) {
    if (report.tests().isEmpty()) {
      return "This machine has nothing for the %s probe to test.\n".formatted(report.probe());
    }
    String tables =
        probe.has(Probe.Trait.PCIE_LINK)
            ? links(report) + sweep(report)
            : probe.has(Probe.Trait.PAIRS) ? matrix(report) : "";
    return tables + "Result: " + report.result().replace('-', ' ') + "\n";
  }

  private static String links(ProbeReport report) {
    var table =
        new Table()
            .row(
                "",
                "UNDER LOAD",
                "MAXIMUM",
                "GB/s TO GPU",
                "GB/s TO HOST",
                "OF THEORETICAL",
                "RESULT");
    for (ProbeReport.Test test : report.tests()) {
      Optional<ProbeReport.Transfer> usual =
          test.transfers().stream()
              .filter(transfer -> transfer.bytes() == ProbeResult.TRANSFER_BYTES)
              .findAny();
      table.row(
          "GPU" + test.gpus().getFirst(),
          link(test.generation(), test.width()),
          link(test.maxGeneration(), test.maxWidth()),
          rate(usual.map(ProbeReport.Transfer::toGpu).orElse(null)),
          rate(usual.map(ProbeReport.Transfer::toHost).orElse(null)),
          Optional.ofNullable(test.share())
              .map(share -> Math.round(share * 100) + "%")
              .orElse(UNKNOWN),
          test.result());
    }
    return table + "\n";
  }

  private static String sweep(ProbeReport report) {
    var table = new Table().row("", "SIZE", "GB/s TO GPU", "GB/s TO HOST");
    List<ProbeReport.Test> swept =
        report.tests().stream().filter(test -> test.transfers().size() > 1).toList();
    swept.forEach(
        test ->
            test.transfers()
                .forEach(
                    transfer ->
                        table.row(
                            "GPU" + test.gpus().getFirst(),
                            transfer.bytes() < 1 << 20
                                ? (transfer.bytes() >> 10) + " KiB"
                                : (transfer.bytes() >> 20) + " MiB",
                            rate(transfer.toGpu()),
                            rate(transfer.toHost()))));
    return swept.isEmpty() ? "" : table + "\n";
  }

  private static String matrix(ProbeReport report) {
    List<Integer> gpus =
        report.tests().stream().map(test -> test.gpus().getFirst()).distinct().toList();
    Map<List<Integer>, String> cells =
        report.tests().stream()
            .collect(
                Collectors.toMap(
                    ProbeReport.Test::gpus,
                    test ->
                        test.result().equals(Verdict.VERIFIED.text())
                            ? rate(test.gbytes())
                            : test.result()));
    var table = new Table().row("GB/s", gpus.stream().map(to -> "to GPU" + to));
    gpus.forEach(
        from ->
            table.row(
                "GPU" + from,
                gpus.stream().map(to -> cells.getOrDefault(List.of(from, to), UNKNOWN))));
    return table + "\n";
  }

  private static String link(@Nullable Long generation, @Nullable Long width) {
    return "Gen%s x%s"
        .formatted(generation == null ? "?" : generation, width == null ? "?" : width);
  }

  private static String rate(@Nullable Double gbytes) {
    return gbytes == null ? UNKNOWN : String.format(Locale.ROOT, "%.2f", gbytes);
  }
}
