package dev.gputopo.e2e.agent;

import static dev.gputopo.agent.fake.FakeMachine.RACK_UUID;
import static dev.gputopo.agent.fake.FakeMachine.bridgedPairs;
import static dev.gputopo.agent.fake.FakeMachine.gb200;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.demo.controlplane.ControlPlane;
import dev.gputopo.demo.controlplane.Sandbox;
import dev.gputopo.e2e.support.ClusterTest;
import dev.gputopo.e2e.support.Shell;
import io.fabric8.kubernetes.api.model.Node;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The agent as a process, seen as the kubelet, Prometheus and a log collector see it. */
class RunningAgentTest extends ClusterTest {
  @TempDir Path directory;
  private FakeHost host;
  private Sandbox sandbox;
  private Process agent;
  private int port;

  @BeforeEach
  void makeHost() {
    host = new FakeHost(directory).nvidiaSmi("echo 'No devices were found'; exit 6");
    sandbox = new Sandbox(false);
    port = ControlPlane.freePorts(1).getFirst();
  }

  @AfterEach
  void stopAgent() {
    sandbox.close();
  }

  private void start(String... options) {
    Map<String, String> environment = host.launcherEnvironment();
    environment.putAll(kubeconfig());
    agent =
        sandbox.start(
            "agent",
            environment,
            Stream.concat(
                    Stream.of(
                        Shell.GPUTOPO,
                        "agent",
                        "--node",
                        "n1",
                        "--interval",
                        "1",
                        "--host-root",
                        host.sysfs.root().toString(),
                        "--listen",
                        "127.0.0.1:" + port),
                    Stream.of(options))
                .toList());
    await().ignoreExceptions().until(() -> get("/healthz").statusCode() == 200);
  }

  private HttpResponse<String> get(String path) throws IOException, InterruptedException {
    try (HttpClient http = HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build()) {
      return http.send(
          HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path)).build(),
          HttpResponse.BodyHandlers.ofString());
    }
  }

  private double metric(String name) throws IOException, InterruptedException {
    String prefix = "gputopo_agent_" + name + " ";
    return get("/metrics")
        .body()
        .lines()
        .filter(line -> line.startsWith(prefix))
        .mapToDouble(line -> Double.parseDouble(line.substring(prefix.length())))
        .findAny()
        .orElse(-1);
  }

  private static Node node() {
    return client.nodes().withName("n1").get();
  }

  @Test
  void itOutlivesAHangAndACrashAndSaysSo() throws Exception {
    cluster.addNode("n1", 4);
    host.nvml(gb200());
    start("--timeout", "5", "--log-format", "json");
    await().until(() -> metric("published") == 1);
    assertThat(metric("gpus")).isEqualTo(4);
    assertThat(metric("source_up{source=\"nvml\"}")).isEqualTo(1);
    assertThat(Files.readString(Path.of("/proc/" + agent.pid() + "/maps")))
        .doesNotContain("libnvidia-ml");

    host.plugIn(gb200().with("fault hang nvmlDeviceGetGpuFabricInfoV"));
    await().until(() -> !AgentRoundsTest.eventsOf(node()).isEmpty());
    host.plugIn(gb200().with("fault crash nvmlInit_v2"));
    await().until(() -> Files.readString(sandbox.file("agent.log")).contains("NVML crashed"));
    assertThat(metric("scans_total{result=\"failed\"}")).isGreaterThanOrEqualTo(2);
    assertThat(metric("source_up{source=\"nvml\"}")).isZero();
    assertThat(node().getMetadata().getLabels())
        .containsEntry("gputopo.dev/clique", RACK_UUID + ".32766");
    assertThat(List.of(get("/healthz"), get("/readyz")))
        .allMatch(answer -> answer.statusCode() == 200);
    assertThat(kubectl("", "describe", "node", "n1").out())
        .contains("GpuScanFailed", "it hung in nvmlDeviceGetGpuFabricInfoV on GPU0");

    host.plugIn(gb200().link(0, 0, "down"));
    await().until(() -> metric("writes_total") == 2);
    assertThat(metric("degraded_gpus")).isEqualTo(1);
    agent.destroy();
    agent.waitFor();
    List<JsonNode> log =
        Files.readAllLines(sandbox.file("agent.log")).stream()
            .map(line -> new Shell(0, line, "").json())
            .toList();
    assertThat(log)
        .allMatch(entry -> entry.has("time") && entry.has("level") && entry.has("msg"))
        .anyMatch(entry -> entry.path("labels").path("gputopo.dev/fabric").asText().equals("ready"))
        .anyMatch(entry -> entry.path("cause").asText().contains("it hung in"));
  }

  @Test
  void withoutAGpuItIdlesHealthyAndSaysSoOnce() throws Exception {
    cluster.addNode("n1", 0);
    start("--withdraw-after", "0");

    await().until(() -> metric("scans_total{result=\"no-gpu\"}") >= 3);

    assertThat(agent.isAlive()).isTrue();
    assertThat(get("/readyz").statusCode()).isEqualTo(200);
    assertThat(node().getMetadata().getLabels()).containsOnlyKeys("kubernetes.io/hostname");
    assertThat(AgentRoundsTest.eventsOf(node())).isEmpty();
    assertThat(Files.readString(sandbox.file("agent.log")))
        .containsOnlyOnce("idle: there is no GPU to label cause=\"no GPU was found")
        .doesNotContain("WARN");
  }

  @Test
  void itIsNotReadyWhileItCannotWrite() throws Exception {
    host.nvml(bridgedPairs());
    start();

    await().until(() -> get("/readyz").body().contains("there is no Node 'n1'"));
    assertThat(get("/readyz").statusCode()).isEqualTo(503);
    assertThat(metric("write_errors_total")).isPositive();

    cluster.addNode("n1", 4);
    await().until(() -> get("/readyz").statusCode() == 200);
    assertThat(get("/other").statusCode()).isEqualTo(404);
    assertThat(Files.readString(Shell.ROOT.resolve("docs/reference/metrics.md")))
        .contains(
            get("/metrics")
                .body()
                .lines()
                .filter(line -> line.startsWith("# TYPE"))
                .map(line -> "`" + line.split(" ", -1)[2].replace("gputopo_agent_", ""))
                .toList());
  }
}
