package dev.gputopo.e2e.bench;

import static java.util.stream.Collectors.joining;

import dev.gputopo.demo.controlplane.Sandbox;
import dev.gputopo.e2e.support.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What the command costs: {@code explain} of many pods beside one, and the archive's size. */
final class CommandBench {
  private static final int PODS = 1000;
  private static final int RUNS = 7;

  private CommandBench() {}

  static void explain(Report report) throws IOException {
    String deployment = Files.readString(Shell.ROOT.resolve("k8s/examples/vllm-deployment.yaml"));
    try (var sandbox = new Sandbox(false)) {
      Path one = sandbox.write("one.yaml", deployment);
      // Each has its own name and command, so that no result can be reused.
      Path many =
          sandbox.write(
              "many.yaml",
              IntStream.range(0, PODS)
                  .mapToObj(
                      number ->
                          deployment
                              .replace("name: vllm", "name: vllm-" + number)
                              .replace("chat-14b", "chat-" + number))
                  .collect(joining("---\n")));
      var _ = cpuSeconds(one);
      double[] ofOne = new double[RUNS];
      double[] ofMany = new double[RUNS];
      for (int run = 0; run < RUNS; run++) {
        ofOne[run] = cpuSeconds(one);
        ofMany[run] = cpuSeconds(many);
      }
      report.within(
          "explain of 1,000 pods, processor time, median",
          median(ofMany),
          "s",
          "one pod",
          median(ofOne),
          3);
    }
  }

  static void archive(Report report) throws IOException {
    try (var sandbox = new Sandbox(false)) {
      String archive =
          Shell.run(Map.of(), "", "scripts/archive", sandbox.directory().toString())
              .succeeded()
              .out()
              .strip();
      report.under("The archive, with its runtime", Files.size(Path.of(archive)) / 1e6, "MB", 65);
    }
  }

  /** User and system time of the launcher and the JVM, as the shell counts them. */
  private static double cpuSeconds(Path manifest) {
    String script =
        "TIMEFORMAT='%U %S'; time \"$0\" explain -f \"$1\" --from samples/l40s-quad.txt >/dev/null"
            + " 2>&1";
    String times =
        Shell.run(
                Map.of("LC_ALL", "C"), "", "bash", "-c", script, Shell.GPUTOPO, manifest.toString())
            .succeeded()
            .err();
    return Stream.of(times.strip().split(" ")).mapToDouble(Double::parseDouble).sum();
  }

  private static double median(double[] values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }
}
