package dev.gputopo.e2e.operator;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.demo.controlplane.ControlPlane;
import dev.gputopo.demo.controlplane.Sandbox;
import dev.gputopo.e2e.support.Chart;
import dev.gputopo.e2e.support.Full;
import dev.gputopo.e2e.support.InstalledTest;
import dev.gputopo.e2e.support.Parallel;
import dev.gputopo.e2e.support.RestClient;
import dev.gputopo.e2e.support.SampleObjects;
import dev.gputopo.e2e.support.ServiceProcess;
import dev.gputopo.e2e.support.Sizes;
import dev.gputopo.e2e.support.StartedContainer;
import dev.gputopo.operator.mutation.pod.AffinityPaths;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import java.io.IOException;
import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.Base64;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.net.ssl.HostnameVerifier;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLSocketFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * What a tenant and a caller of the webhook can do to an operator with the chart's heap and rights.
 */
class TenantTest extends InstalledTest {
  private static final Sandbox SANDBOX = new Sandbox(false);
  private static final String PODS = "/api/v1/namespaces/tenant/pods";

  private static final HostnameVerifier ANY_HOST = (_, _) -> true;

  private static SSLSocketFactory anyCertificate;
  private static RestClient rest;
  private static ServiceProcess operator;
  private static int statusPort;

  @BeforeAll
  static void start() throws GeneralSecurityException, IOException {
    anyCertificate =
        SSLUtils.sslContext(new ConfigBuilder(Config.empty()).withTrustCerts().build())
            .getSocketFactory();
    rest = RestClient.of(client.getConfiguration());
    kubectl("", "create", "namespace", "tenant");
    await()
        .until(
            () -> client.serviceAccounts().inNamespace("tenant").withName("default").get() != null);
    statusPort = ControlPlane.freePorts(1).getFirst();
    startProcess();
  }

  private static void startProcess() {
    Path kubeconfig = kubeconfigWith(token("gputopo-operator"));
    kubectl(
            "",
            "--kubeconfig=" + kubeconfig,
            "config",
            "set-context",
            "--current",
            "--namespace=" + Chart.NAMESPACE)
        .succeeded();
    operator =
        ServiceProcess.start(
            SANDBOX,
            kubeconfig,
            Map.of("KUBERNETES_SERVICE_HOST", "127.0.0.1", "JAVA_TOOL_OPTIONS", "-XX:MaxRAM=512m"),
            "operator",
            "--port=" + port,
            "--listen=127.0.0.1:" + statusPort);
    await().ignoreExceptions().until(() -> status("/readyz").startsWith("ok"));
  }

  private static String status(String path) throws IOException {
    try (InputStream in =
        URI.create("http://127.0.0.1:" + statusPort + path)
            .toURL()
            .openConnection(Proxy.NO_PROXY)
            .getInputStream()) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }

  @AfterAll
  static void stop() {
    SANDBOX.close();
  }

  @BeforeEach
  void addAMixedFleet() {
    addNodes("hgx-h100", "rtx4090-pair");
    applyPolicy("{}");
  }

  @AfterEach
  void anotherNamespaceIsStillTuned() throws IOException {
    assertThat(StartedContainer.from(runOn("rtx4090-pair", vllm("other"))))
        .isEqualTo(StartedContainer.NO_P2P);
    assertThat(status("/healthz")).startsWith("ok");
  }

  @Test
  void largePodsFillTheHeapNeitherAsTheyComeNorAtTheNextStart() throws IOException {
    Parallel.run(
        4, Sizes.FULL ? 1600 : 400, number -> rest.post(PODS, SampleObjects.largePod(number)));
    ObjectNode huge = SampleObjects.largePod(0);
    IntStream.range(0, 740_000)
        .forEach(_ -> huge.withArray(AffinityPaths.REQUIRED_NODE_TERMS).addObject());
    Stream.of(1, 2).forEach(_ -> rest.send("POST", PODS, huge.toString().getBytes(UTF_8)));
    assertThat(operator.process().isAlive()).as(operator::log).isTrue();

    operator.close();
    startProcess();

    assertThat(operator.liveHeapMebibytes()).isLessThan(60);
    assertThat(status("/metrics"))
        .contains("gputopo_operator_pods_not_cached_total{pod_namespace=\"tenant\"}");
  }

  @Test
  void aPodThatIsTooLargeForTheCacheIsReadAtItsBinding() {
    ObjectNode pod = SampleObjects.pod(2);
    IntStream.range(0, 400)
        .forEach(label -> pod.withObject("/metadata/labels").put("label-" + label, "value"));
    JsonNode created = rest.post(PODS, pod);

    rest.post(
        SampleObjects.pathOf(created) + "/binding", SampleObjects.binding(created, "rtx4090-pair"));

    assertThat(
            StartedContainer.from(
                client
                    .pods()
                    .inNamespace("tenant")
                    .withName(created.at("/metadata/name").asText())
                    .get()))
        .isEqualTo(StartedContainer.NO_P2P);
  }

  private static String forgedReview(ObjectNode pod) throws IOException {
    var connection =
        (HttpsURLConnection)
            URI.create("https://127.0.0.1:" + port + "/admit")
                .toURL()
                .openConnection(Proxy.NO_PROXY);
    connection.setSSLSocketFactory(anyCertificate);
    connection.setHostnameVerifier(ANY_HOST);
    connection.setDoOutput(true);
    connection.setRequestProperty("Content-Type", "application/json");
    connection
        .getOutputStream()
        .write(
            "{\"request\":{\"uid\":\"u\",\"operation\":\"CREATE\",\"namespace\":\"default\",\"kind\":{\"kind\":\"Pod\"},\"object\":%s}}"
                .formatted(pod)
                .getBytes(UTF_8));
    try (InputStream in = connection.getInputStream()) {
      JsonNode response = RestClient.parse(in.readAllBytes()).get("response");
      return response.path("warnings")
          + new String(Base64.getDecoder().decode(response.path("patch").asText()), UTF_8);
    }
  }

  @Test
  void forgedReviewsSteerNoJobAndLeaveNothingBehind() throws IOException {
    ObjectNode forged = SampleObjects.pod(2);
    forged.withObject("/metadata/annotations").put(Keys.MODE, "ForceOff");
    double before = operator.liveHeapMebibytes();
    for (int job = 0; job < 1700; job++) {
      forged
          .withObject("/metadata/labels")
          .put("ray.io/cluster", "job" + job)
          .put("padding", "x".repeat(30_000) + job);
      assertThat(forgedReview(forged)).contains(AllReduceFlag.OPTION);
    }

    Pod rank =
        runOn(
            "hgx-h100",
            vllm("rank").editMetadata().addToLabels("ray.io/cluster", "job1699").endMetadata());

    assertThat(StartedContainer.from(rank).argv()).doesNotContain(AllReduceFlag.OPTION);
    assertThat(operator.liveHeapMebibytes()).isLessThan(before + 10);
  }

  @Test
  void anAnswerShowsNoKeyOrValueOfAConfigMap() throws IOException {
    client
        .resource(
            new ConfigMapBuilder()
                .withNewMetadata()
                .withName("private")
                .endMetadata()
                .addToData(Map.of("HIDDEN_KEY", "hidden", "P2P_LEVEL", "hidden", "ALGO", "hidden"))
                .build())
        .create();
    ObjectNode pod = SampleObjects.pod(2);
    pod.withArray("/spec/containers/0/envFrom")
        .addObject()
        .put("prefix", "NCCL_")
        .putObject("configMapRef")
        .put("name", "private");

    assertThat(forgedReview(pod))
        .contains("GPUTOPO_ENGINE_FLAG")
        .doesNotContainIgnoringCase("hidden");
    client.configMaps().withName("private").delete();
  }

  /** fabric8 would close each watch after 5 to 10 minutes, which led to a new list. */
  @Test
  @Full
  void anIdleOperatorListsNothingAgain() {
    await()
        .during(Duration.ofMinutes(11))
        .atMost(Duration.ofMinutes(12))
        .pollInterval(Duration.ofSeconds(5))
        .until(() -> !operator.log().contains("interrupted"));
  }
}
