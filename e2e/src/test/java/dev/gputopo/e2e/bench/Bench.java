package dev.gputopo.e2e.bench;

import dev.gputopo.e2e.fault.Soak;
import dev.gputopo.e2e.support.Shell;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/** What {@code scripts/bench} runs. */
public final class Bench {
  private static final List<String> PARTS =
      List.of(
          "admission",
          "burst",
          "scale",
          "tenants",
          "agent",
          "inspect",
          "explain",
          "logs",
          "hangs",
          "archive",
          "selection");

  private Bench() {}

  public static void main(String[] args) throws Exception {
    if (args.length > 0 && args[0].equals("soak")) {
      Soak.run(
          Duration.ofMinutes(args.length > 1 ? Long.parseLong(args[1]) : 30),
          Long.getLong("gputopo.seed", 8));
      System.exit(0);
    }
    List<String> parts = args.length == 0 ? PARTS : List.of(args);
    if (!PARTS.containsAll(parts)) {
      System.err.println(
          "usage: scripts/bench [" + String.join(" | ", PARTS) + "]... | soak [MINUTES]");
      System.exit(2);
    }
    var report = new Report();
    for (String part : parts) {
      System.err.println("measuring: " + part);
      switch (part) {
        case "admission" -> AdmissionBench.run(report);
        case "burst" -> BurstBench.run(report);
        case "scale" -> ScaleBench.run(report);
        case "tenants" -> TenantBench.run(report);
        case "agent" -> AgentBench.run(report);
        case "inspect" -> inspect(report);
        case "explain" -> CommandBench.explain(report);
        case "logs" -> LogBench.run(report);
        case "hangs" -> HangBench.run(report);
        case "archive" -> CommandBench.archive(report);
        default -> selection(report);
      }
    }
    System.out.print(report);
    System.exit(0);
  }

  private static void inspect(Report report) {
    Supplier<Shell> run =
        () ->
            Shell.run(Map.of(), "", Shell.GPUTOPO, "inspect", "--from", "samples/hgx-h100.txt")
                .succeeded();
    var _ = run.get();
    var times = new Timings();
    IntStream.range(0, 21).forEach(_ -> times.time(run));
    report.under("inspect of 8 GPUs, median", times.p50(), "ms", 250);
  }

  private static void selection(Report report) throws RunnerException {
    new Runner(
            new OptionsBuilder()
                .include(SelectionBenchmark.class.getName())
                // JMH calls sun.misc.Unsafe, and each fork would warn of that.
                .jvmArgsAppend("--sun-misc-unsafe-memory-access=allow")
                .verbosity(VerboseMode.SILENT)
                .build())
        .run().stream()
            .collect(
                Collectors.toMap(
                    result -> result.getParams().getParam("machine"),
                    result -> result.getPrimaryResult().getScore() / 1000,
                    Math::max,
                    TreeMap::new))
            .forEach(
                (machine, slowest) ->
                    report.figure(
                        "Choice of GPUs on " + machine + ", slowest size", slowest, "ms"));
  }
}
