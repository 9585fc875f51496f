package dev.gputopo.e2e.fault;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.demo.controlplane.Sandbox;
import dev.gputopo.e2e.support.ClusterTest;
import dev.gputopo.e2e.support.Parallel;
import dev.gputopo.e2e.support.RestClient;
import dev.gputopo.e2e.support.SampleObjects;
import dev.gputopo.e2e.support.ServiceProcess;
import dev.gputopo.e2e.support.Shell;
import dev.gputopo.e2e.support.Sizes;
import dev.gputopo.e2e.support.StartedContainer;
import dev.gputopo.operator.webhook.WebhookServer;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfiguration;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.net.SocketFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The operator runs in a process of its own here. It has a small heap, and would exit if that ran
 * out. Its hosts file is a pipe that nobody writes to, so any DNS look-up would hang.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class BadInputTest extends ClusterTest {
  private final Sandbox sandbox = new Sandbox(false);
  private RestClient rest;
  private ServiceProcess operator;
  private RestClient webhook;

  @BeforeAll
  void start() {
    stopOperator();
    rest = RestClient.of(client.getConfiguration());
    Shell.run(Map.of(), "", "mkfifo", sandbox.file("hosts").toString()).succeeded();
    startProcess();
  }

  @BeforeEach
  @Override
  protected void startOperator() {
    addNode("good", TopologyAnnotation.write(SampleObjects.topology("rtx4090-pair")));
    // With a node of each kind in reach, a pod gets only what is decided at binding.
    addNode("nvlink", TopologyAnnotation.write(SampleObjects.topology("hgx-h100")));
    applyPolicy("{}");
    // Nodes and policies arrive by separate watches, so the policy can come first.
    await().until(() -> status().at("/nodesByProfile/nvlink").asInt() == 1);
  }

  @AfterAll
  void stop() {
    sandbox.close();
    client.resources(MutatingWebhookConfiguration.class).withName("gputopo").delete();
  }

  private void startProcess() {
    operator =
        ServiceProcess.startOperator(
                sandbox,
                cluster.kubeconfig(),
                Map.of(
                    "JAVA_TOOL_OPTIONS", "-Xmx128m -Djdk.net.hosts.file=" + sandbox.file("hosts")))
            .awaitLog("ready: admitting");
    webhook =
        RestClient.ofWebhook(
            client
                .resources(MutatingWebhookConfiguration.class)
                .withName("gputopo")
                .get()
                .getWebhooks()
                .getFirst()
                .getClientConfig());
  }

  private JsonNode status() {
    return rest.get("/apis/gputopo.dev/v1alpha1/gputopologypolicies").at("/items/0/status");
  }

  @AfterEach
  void noOtherPodOrNodeIsAffected() {
    assertThat(runOn("good", SampleObjects.pod(2))).isEqualTo(StartedContainer.NO_P2P);
    assertThat(operator.process().isAlive()).as(operator::log).isTrue();
  }

  private void addNode(String name, String topology) {
    ObjectNode node = SampleObjects.bareNode(name, topology);
    node.withObject("/status/allocatable").put("nvidia.com/gpu", "8");
    rest.post("/api/v1/nodes", node);
  }

  private StartedContainer runOn(String node, ObjectNode manifest) {
    JsonNode pod =
        RestClient.parse(rest.send("POST", Traffic.PODS, manifest.toString().getBytes(UTF_8)));
    rest.post(SampleObjects.pathOf(pod) + "/binding", SampleObjects.binding(pod, node));
    return StartedContainer.from(client.pods().withName(pod.at("/metadata/name").asText()).get());
  }

  private int statusFor(byte[] body) {
    try {
      webhook.send("POST", "/admit", body);
      return 200;
    } catch (RestClient.Refused e) {
      return e.code;
    }
  }

  private static String review(String object) {
    return "{\"request\":{\"uid\":\"u\",\"operation\":\"CREATE\",\"namespace\":\"default\",\"kind\":{\"kind\":\"Pod\"},\"object\":"
        + object
        + "}}";
  }

  static Stream<Arguments> requests() {
    String pod = SampleObjects.pod(2).toString();
    return Stream.of(
        Arguments.of("nothing", "", 400),
        Arguments.of("half a document", review(pod).substring(0, 150), 400),
        Arguments.of("no review", "{}", 400),
        Arguments.of("deep nesting", "[".repeat(5000), 400),
        Arguments.of("millions of objects", review("[" + "{},".repeat(2_000_000) + "{}]"), 400),
        Arguments.of("an endless number", review("9".repeat(1 << 20)), 400),
        Arguments.of("too many bytes", " ".repeat(WebhookServer.MAX_BODY_BYTES + 1), 413),
        Arguments.of("no object", review("7"), 200),
        Arguments.of(
            "fields of the wrong type",
            review(
                "{\"metadata\":[],\"spec\":{\"containers\":[1,{\"env\":2,\"resources\":{\"limits\":{\"nvidia.com/gpu\":2}}}]}}"),
            200),
        Arguments.of("a long argument", review(pod.replace("model", "m".repeat(3 << 20))), 200),
        Arguments.of(
            "very many arguments",
            review(pod.replace("\"model\"", "\"a\",".repeat(90_000) + "\"b\"")),
            200));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("requests")
  void aRequestGetsItsAnswer(String what, String body, int status) {
    assertThat(statusFor(body.getBytes(UTF_8))).isEqualTo(status);
    assertThat(webhook.send("GET", "/healthz", null)).asString().isEqualTo("ok");
  }

  @Test
  void aFloodOfLargeRequestsCrowdsOutOnlyItself() {
    byte[] body =
        review(SampleObjects.pod(2).toString().replace("model", "m".repeat(7 << 20)))
            .getBytes(UTF_8);
    var turnedAway = new AtomicInteger();
    Parallel.run(
        24,
        48,
        _ -> {
          try {
            int status = statusFor(body);
            assertThat(status).isIn(200, 503);
            turnedAway.addAndGet(status == 503 ? 1 : 0);
          } catch (UncheckedIOException closedWhileSending) {
            turnedAway.incrementAndGet();
          }
        });

    assertThat(turnedAway).hasPositiveValue();
    await().ignoreExceptions().until(() -> statusFor(body) == 200);
  }

  @Test
  void slowClientsHoldNobodyUpAndAreDropped() throws IOException {
    int port = URI.create(webhook.url()).getPort();
    var slow = new ArrayList<Socket>();
    try {
      for (int client = 0; client < 300; client++) {
        boolean tls = client % 3 > 0;
        Socket socket =
            (tls ? webhook.sockets() : SocketFactory.getDefault())
                .createSocket(InetAddress.getLoopbackAddress(), port);
        slow.add(socket);
        socket.setTcpNoDelay(true);
        String begun =
            !tls
                ? "\026"
                : client % 3 == 1
                    ? "POST /adm"
                    : "POST /admit HTTP/1.1\r\nContent-Length: 8000000\r\n\r\n{";
        socket.getOutputStream().write(begun.getBytes(UTF_8));
      }

      assertThat(runOn("good", SampleObjects.pod(2))).isEqualTo(StartedContainer.NO_P2P);
      for (Socket socket : slow) {
        socket.setSoTimeout(60_000);
        assertThat(
                catchThrowable(() -> socket.getInputStream().readAllBytes())
                    instanceof SocketTimeoutException)
            .as("still open")
            .isFalse();
      }
    } finally {
      for (Socket socket : slow) {
        socket.close();
      }
    }
  }

  static Stream<Arguments> annotations() {
    String good = TopologyAnnotation.write(SampleObjects.topology("hgx-h100"));
    return Stream.of(
        Arguments.of("cut-short", good.substring(0, 200)),
        Arguments.of("empty", ""),
        Arguments.of("nothing", "null"),
        Arguments.of("newer", good.replace("\"version\":1", "\"version\":2")),
        Arguments.of("deep", "[".repeat(100_000)),
        Arguments.of("huge", good + " ".repeat(240 << 10)),
        Arguments.of(
            "too-many-gpus",
            "{\"version\":1,\"vendor\":\"nvidia\",\"gpus\":[" + "{},".repeat(70_000) + "{}]}"),
        Arguments.of("shell-in-a-name", good.replace("mlx5_0", "$(reboot)")));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("annotations")
  void aNodeWithABadAnnotationIsUnknown(String name, String annotation) {
    addNode(name, annotation);

    assertThat(runOn(name, SampleObjects.pod(2))).isEqualTo(StartedContainer.UNKNOWN);
  }

  @Test
  void theHardestGraphsAndAnAbsurdOfferDoNotStopTheWatch() {
    var random = new Random(8);
    for (int node = 0; node < 10; node++) {
      ObjectNode topology =
          RestClient.JSON.createObjectNode().put("version", 1).put("vendor", "nvidia");
      for (int gpu = 0; gpu < NodeTopology.MAX_GPUS; gpu++) {
        topology.withArrayProperty("gpus").addObject().put("index", gpu);
        random
            .ints(gpu, 0, 10)
            .map(Integer::signum)
            .forEach(topology.withArrayProperty("links").addArray()::add);
      }
      ObjectNode dense = SampleObjects.bareNode("dense-" + node, topology.toString());
      dense.withObject("/status/allocatable").put("nvidia.com/gpu", "9e18");
      rest.post("/api/v1/nodes", dense);
    }

    await().until(() -> status().at("/nodesByProfile/nvlink-partial").asInt() == 10);
  }

  @Test
  void aPodWithAnEndlessNameInItsManagedFieldsDoesNotStopTheWatch() {
    ObjectNode pod = SampleObjects.pod(2);
    pod.withObject("/spec")
        .put("nodeName", "good")
        .withArray("/containers/0/env")
        .addObject()
        .put("name", "A".repeat(200_000));
    rest.send("POST", Traffic.PODS, pod.toString().getBytes(UTF_8));

    await().until(() -> tunedPods() == 1);
  }

  /** Together they are larger than the heap, and their values do not compress. */
  @Test
  void largePendingPodsExhaustTheHeapNeitherAsTheyComeNorAtTheNextStart() {
    var value = new byte[675_000];
    new Random(8).nextBytes(value);
    ObjectNode pod = SampleObjects.pod(2);
    pod.withObject("/metadata/labels").put(Keys.POLICY, labelsOfATrialPod().get(Keys.POLICY));
    pod.withArray("/spec/containers/0/env")
        .addObject()
        .put("name", "A")
        .put("value", Base64.getEncoder().encodeToString(value));
    byte[] manifest = pod.toString().getBytes(UTF_8);
    Parallel.run(2, Sizes.LARGE_PODS, _ -> rest.send("POST", Traffic.PODS, manifest));
    assertThat(operator.process().isAlive()).as(operator::log).isTrue();

    operator.close();
    startProcess();

    await().until(() -> labelsOfATrialPod().containsKey(Keys.POLICY));
    rest.send("DELETE", Traffic.PODS + "?gracePeriodSeconds=0", null);
  }

  private int tunedPods() {
    return status().at("/pods/tuned").asInt();
  }

  @Test
  void podsThatExpandWithoutBoundAreAdmittedUnchangedAlsoManyAtOnce() {
    Parallel.run(
        8,
        16,
        job -> {
          ObjectNode pod = SampleObjects.pod(2);
          ObjectNode template = (ObjectNode) pod.at("/spec/containers/0");
          ArrayNode containers = pod.withObject("/spec").putArray("containers");
          for (int index = 0; index < 32; index++) {
            ObjectNode container = template.deepCopy().put("name", "c" + index).without("args");
            container
                .putArray("command")
                .add("sh")
                .add("-c")
                .add("vllm serve m" + job + "-" + index + " $V17 $V17");
            ArrayNode env = container.putArray("env");
            env.addObject().put("name", "V0").put("value", "-a ");
            for (int n = 1; n <= 17; n++) {
              env.addObject().put("name", "V" + n).put("value", ("$(V" + (n - 1) + ")").repeat(2));
            }
            containers.add(container);
          }
          assertAdmittedUnchanged(pod);
        });
  }

  @Test
  void aPodWhoseConfigMapsHaveVeryManyKeysIsAdmittedUnchanged() {
    ObjectNode pod = SampleObjects.pod(2);
    ObjectNode configMap = pod.objectNode();
    configMap.putObject("metadata").put("name", "large");
    // Created empty, it has no managed fields. Tracking this many would time the API server out.
    rest.post("/api/v1/namespaces/default/configmaps", configMap);
    ObjectNode data = configMap.putObject("data");
    IntStream.range(0, 150_000).forEach(key -> data.put(Integer.toString(key, 36), ""));
    rest.send(
        "PUT", "/api/v1/namespaces/default/configmaps/large", configMap.toString().getBytes(UTF_8));
    // Each prefix makes the operator read it again, as it would 32 different ones.
    IntStream.range(0, 32)
        .forEach(
            index ->
                pod.withArray("/spec/containers/0/envFrom")
                    .addObject()
                    .put("prefix", "P" + index)
                    .putObject("configMapRef")
                    .put("name", "large"));

    Parallel.run(2, 2, _ -> assertAdmittedUnchanged(pod));
  }

  private void assertAdmittedUnchanged(ObjectNode pod) {
    JsonNode response =
        RestClient.parse(webhook.send("POST", "/admit", review(pod.toString()).getBytes(UTF_8)))
            .get("response");
    assertThat(response.has("patch")).isFalse();
    assertThat(response.at("/warnings/0").asText()).contains("admitted unchanged", "limit");
  }
}
