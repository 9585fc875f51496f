package dev.gputopo.e2e.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gputopo.e2e.support.BareControlPlane;
import dev.gputopo.e2e.support.Parallel;
import dev.gputopo.e2e.support.SampleObjects;
import dev.gputopo.e2e.support.ServiceProcess;
import java.util.Map;
import java.util.stream.IntStream;

/** The operator, with the chart's memory limit, beside 20,000 pods that are made to be costly. */
final class TenantBench {
  private static final int PODS = 20_000;
  private static final int NAMESPACES = 10;

  private TenantBench() {}

  static void run(Report report) throws InterruptedException {
    try (BareControlPlane lab = AdmissionBench.smallCluster()) {
      IntStream.range(0, NAMESPACES).forEach(number -> lab.addNamespace("tenant" + number));
      Parallel.run(
          4,
          PODS,
          number ->
              lab.rest.send(
                  "POST",
                  "/api/v1/namespaces/tenant%d/pods".formatted(number % NAMESPACES),
                  SampleObjects.largePod(number).toString().getBytes(UTF_8)));
      long start = System.nanoTime();
      try (ServiceProcess operator =
          ServiceProcess.operator(
              lab, lab.plane.kubeconfig(), Map.of("JAVA_TOOL_OPTIONS", "-XX:MaxRAM=512m"))) {
        report.figure(
            "Operator beside 20,000 large pods: ready in", (System.nanoTime() - start) / 1e9, "s");
        new Arm(lab, "default", SampleObjects.pod(2)).awaitTuning();
        report.under("Its peak resident memory", operator.mebibytes("VmHWM"), "MiB", 512);
        report.figure("Its live heap", operator.liveHeapMebibytes(), "MiB");
      }
    }
  }
}
