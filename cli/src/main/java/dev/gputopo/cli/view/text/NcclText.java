package dev.gputopo.cli.view.text;

import static java.util.stream.Collectors.joining;

import dev.gputopo.cli.view.NcclReport;
import dev.gputopo.core.topology.AllReduce;
import dev.gputopo.core.topology.Vendor;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The text of {@code probe nccl}, and the lines of {@code inspect} about its result. */
public final class NcclText {
  private NcclText() {}

  public static String of(NcclReport report, Vendor vendor) {
    var table =
        new Table()
            .row(
                "SETTING", "GPUS", "TRANSPORT", "8 KiB, us", "1 MiB, us", "64 MiB, GB/s", "RESULT");
    for (NcclReport.Test test : report.tests()) {
      table.row(
          test.setting(),
          test.gpus().stream().map(String::valueOf).collect(joining(",")),
          test.transport().isEmpty() ? "-" : test.transport(),
          figure("%.1f", test.microseconds()),
          figure("%.1f", test.mediumMicroseconds()),
          figure("%.2f", test.gbytes()),
          test.result());
    }
    return "NCCL %s, from %s\n\n".formatted(report.version(), report.library())
        + (report.tests().isEmpty() ? "" : table + "\n")
        + Optional.ofNullable(report.allReduce()).map(chosen -> choice(chosen, vendor)).orElse("")
        + report.notChecked().stream().map(gap -> "Not checked: " + gap + ".\n").collect(joining())
        + "Result: "
        + report.result().replace('-', ' ')
        + "\n";
  }

  static String choice(AllReduce measured, Vendor vendor) {
    return measured.all() == null
        ? "No setting gave a working all-reduce.\n"
        : choice("all GPUs", measured.all(), vendor)
            + choice("one mesh", measured.mesh(), vendor)
            + choice("any two GPUs", measured.pair(), vendor);
  }

  private static String choice(String scope, AllReduce.@Nullable Result result, Vendor vendor) {
    return result == null
        ? ""
        : "Best all-reduce over %s: %s, %s (%s).\n"
            .formatted(
                scope,
                result.winner().describe(vendor),
                result.overridesTable()
                    ? "where the table gives " + result.table().describe(vendor)
                    : "as in the table",
                result.reason());
  }

  private static String figure(String format, @Nullable Double value) {
    return value == null ? "-" : String.format(Locale.ROOT, format, value);
  }
}
