package dev.gputopo.e2e.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeKubelet;
import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.e2e.support.BareControlPlane;
import dev.gputopo.e2e.support.SampleObjects;
import dev.gputopo.e2e.support.ServiceProcess;
import dev.gputopo.e2e.support.Shell;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Agents on the fake NVML's eight H100s, as in a pod: one at the default interval, and one that
 * ages quickly. A third has a kubeconfig and a capture, and a fourth loads gRPC for the allocation
 * check.
 */
final class AgentBench {
  private static final int SCANS = 2;
  private static final Duration INTERVAL = Duration.ofSeconds(60);

  private AgentBench() {}

  static void run(Report report) throws InterruptedException, IOException {
    try (var lab = new BareControlPlane()) {
      var host = new FakeHost(lab.sandbox.file("host")).nvml(FakeMachine.hgxH100(8));
      try (ServiceProcess usual = start(lab, host, 0);
          ServiceProcess hurried = start(lab, host, 1, "--interval=1");
          ServiceProcess fromCapture = startFromCapture(lab, 2);
          FakeKubelet kubelet = new FakeKubelet(lab.sandbox.file("k"));
          ServiceProcess withGrpc = startWithAllocationCheck(lab, kubelet, 3)) {
        // After the first scans, so that the window holds a whole number of the later ones.
        Thread.sleep(Duration.ofSeconds(5));
        long writes = writes(lab);
        double own = usual.cpuSeconds(false);
        double children = usual.cpuSeconds(true);
        Duration window = INTERVAL.multipliedBy(SCANS);
        Thread.sleep(window);
        own = 100 * (usual.cpuSeconds(false) - own) / window.toSeconds();
        children = 100 * (usual.cpuSeconds(true) - children) / window.toSeconds();

        report.under("Agent, resident after 3 scans", usual.mebibytes("VmRSS"), "MiB", 75);
        report.under("The same at a scan each second", hurried.mebibytes("VmRSS"), "MiB", 75);
        report.under(
            "The same with a kubeconfig and --from", fromCapture.mebibytes("VmRSS"), "MiB", 75);
        report.figure("The same with gRPC loaded", withGrpc.mebibytes("VmRSS"), "MiB");
        report.figure("Agent's own processor time", own, "% of a core");
        report.under("With its NVML child's", own + children, "% of a core", 0.45);
        assertThat(writes).isPositive();
        report.none("API writes of all agents", writes(lab) - writes);
      }
    }
  }

  private static ServiceProcess startFromCapture(BareControlPlane lab, int number) {
    lab.rest.post("/api/v1/nodes", SampleObjects.node(number));
    return ServiceProcess.start(
            lab,
            lab.plane.kubeconfig(),
            Map.of(),
            "agent",
            "--node",
            SampleObjects.nodeName(number),
            "--from",
            Shell.ROOT.resolve("samples/hgx-h100.txt").toString())
        .awaitLog("published");
  }

  /** The allocation check asks the kubelet only on a machine with several meshes. */
  private static ServiceProcess startWithAllocationCheck(
      BareControlPlane lab, FakeKubelet kubelet, int number) throws IOException {
    kubelet.start();
    var host = new FakeHost(lab.sandbox.file("bridged")).nvml(FakeMachine.bridgedPairs());
    return start(lab, host, number, "--kubelet-dir=" + kubelet.paths.directory());
  }

  private static ServiceProcess start(
      BareControlPlane lab, FakeHost host, int number, String... options) {
    lab.rest.post("/api/v1/nodes", SampleObjects.node(number));
    var environment = new HashMap<>(host.environment);
    environment.remove("PATH");
    // As in a pod, which has no kubeconfig.
    Config config = lab.client.getConfiguration();
    environment.putAll(
        Map.of(
            "KUBERNETES_SERVICE_HOST",
            "127.0.0.1",
            "KUBERNETES_SERVICE_PORT",
            String.valueOf(lab.client.getMasterUrl().getPort()),
            "KUBERNETES_CERTS_CA_FILE",
            config.getCaCertFile(),
            "KUBERNETES_AUTH_SERVICEACCOUNT_TOKEN",
            lab.sandbox.write("token" + number, config.getAutoOAuthToken()).toString()));
    Stream<String> usual =
        Stream.of(
            "agent",
            "--node",
            SampleObjects.nodeName(number),
            "--listen=127.0.0.1:0",
            "--host-root",
            host.root().toString());
    return ServiceProcess.start(
            lab,
            lab.sandbox.file("absent"),
            environment,
            Stream.concat(usual, Stream.of(options)).toArray(String[]::new))
        .awaitLog("published");
  }

  private static long writes(BareControlPlane lab) {
    return Stream.of("APPLY", "PATCH", "PUT", "POST")
        .flatMapToLong(
            verb ->
                Stream.of("nodes", "events")
                    .mapToLong(
                        resource ->
                            lab.metric(
                                "apiserver_request_total",
                                "verb=\"" + verb + "\"",
                                "resource=\"" + resource + "\"")))
        .sum();
  }
}
