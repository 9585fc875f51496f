package dev.gputopo.e2e.operator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.cli.cluster.Kubeconfig;
import dev.gputopo.core.Keys;
import dev.gputopo.demo.controlplane.ControlPlane;
import dev.gputopo.e2e.support.Chart;
import dev.gputopo.e2e.support.Churn;
import dev.gputopo.e2e.support.FlakyProxy;
import dev.gputopo.e2e.support.InstalledTest;
import dev.gputopo.e2e.support.Shell;
import dev.gputopo.e2e.support.StartedContainer;
import dev.gputopo.operator.InClusterOperator;
import dev.gputopo.operator.api.v1alpha1.GpuClique;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.certificate.ServingCertificate;
import dev.gputopo.operator.installation.Installation;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Replicas in this process, with the chart's objects and no more than its rights. */
class ReplicaTest extends InstalledTest {
  private static final String HOST = "gputopo-webhook.gputopo.svc";

  private final List<InClusterOperator> replicas = new ArrayList<>();

  /** The API server reaches the first. */
  private InClusterOperator replica(boolean externalCertificate) {
    return replica(
        configWith(token("gputopo-operator")),
        externalCertificate,
        Duration.ofSeconds(InClusterOperator.MAX_CACHE_AGE_SECONDS));
  }

  private InClusterOperator replica(
      Config config, boolean externalCertificate, Duration maxCacheAge) {
    var replica =
        new InClusterOperator(
            config,
            new Installation(Chart.NAMESPACE, WEBHOOK, externalCertificate),
            "pod",
            replicas.isEmpty() ? port : ControlPlane.freePorts(1).getFirst(),
            maxCacheAge);
    replicas.add(replica);
    return replica;
  }

  private static InClusterOperator started(InClusterOperator replica) {
    Thread.ofVirtual()
        .start(
            new FutureTask<>(
                () -> {
                  replica.start();
                  return null;
                }));
    return replica;
  }

  private InClusterOperator ready() {
    InClusterOperator replica = started(replica(false));
    await().untilAsserted(() -> assertThat(replica.whyNotReady()).isEmpty());
    return replica;
  }

  private static double gauge(InClusterOperator replica, String name) {
    return ((GaugeSnapshot) replica.metrics().scrape(("gputopo_operator_" + name)::equals).get(0))
        .getDataPoints()
        .getFirst()
        .getValue();
  }

  private static double cacheAge(InClusterOperator replica) {
    return ((GaugeSnapshot)
            replica.metrics().scrape("gputopo_operator_cache_age_seconds"::equals).get(0))
        .getDataPoints().stream()
            .filter(point -> point.getLabels().get("resource").equals("gputopologypolicies"))
            .findAny()
            .orElseThrow()
            .getValue();
  }

  private static void store(Map<String, String> data) {
    client
        .secrets()
        .inNamespace(Chart.NAMESPACE)
        .withName(WEBHOOK)
        .edit(secret -> secret.edit().withData(data).build());
  }

  private static void awaitServing(InClusterOperator replica, ServingCertificate certificate) {
    await()
        .until(
            () ->
                gauge(replica, "certificate_expiry_timestamp_seconds")
                    == certificate.expiry().getEpochSecond());
  }

  private static Shell selfTest() {
    return hook(token("gputopo-operator"), "test");
  }

  @BeforeEach
  void startWithAnEmptySecret() {
    store(Map.of());
    addNodes(Churn.NODE);
  }

  @AfterEach
  void stopReplicas() {
    replicas.forEach(InClusterOperator::close);
  }

  @Test
  @Tag("oldest-kubernetes")
  void aReplicaIsReadyOnlyWithItsCachesAndItsRightsAreEnough() throws IOException {
    assertThat(selfTest().out()).contains("FAILED: the API server does not reach the webhook");
    InClusterOperator replica = replica(false);
    assertThat(replica.whyNotReady()).contains("waiting for the first list of gputopologypolicies");
    started(replica);
    applyPolicy("{}");
    await().until(() -> replica.whyNotReady().isEmpty());

    client
        .resource(
            new ConfigMapBuilder()
                .withNewMetadata()
                .withName("own")
                .endMetadata()
                .addToData("NCCL_P2P_LEVEL", "SYS")
                .build())
        .create();
    Pod withOwnLevel =
        runOn(
            Churn.NODE,
            vllm("a")
                .editSpec()
                .editFirstContainer()
                .addNewEnvFrom()
                .withNewConfigMapRef("own", false)
                .endEnvFrom()
                .endContainer()
                .endSpec());
    client.configMaps().withName("own").delete();
    assertThat(StartedContainer.from(withOwnLevel).env())
        .containsKey("GPUTOPO_ENGINE_FLAG")
        .doesNotContainKey("NCCL_P2P_LEVEL");

    addNodes("gb200-rack-a");
    await()
        .until(
            () ->
                client.resources(GpuClique.class).list().getItems().stream()
                    .anyMatch(clique -> clique.getStatus() != null));
    client.nodes().withName("gb200-rack-a").delete();
    await().until(() -> client.resources(GpuClique.class).list().getItems().isEmpty());
    Pod waiting = createUnscheduled(vllm("waiting"));
    applyPolicy("{}");
    Pod missed = bind(waiting, Churn.NODE);
    await().until(() -> missedEvents(missed).size() == 1);
    await()
        .until(
            () ->
                client.resources(GpuTopologyPolicy.class).list().getItems().getFirst().getStatus()
                    != null);

    assertThat(selfTest().succeeded().out())
        .contains("ok: the API server reaches", "ok: 1 node has");
    cluster.addNode("no-agent", 8);
    assertThat(selfTest())
        .matches(
            result ->
                result.code() == 1
                    && result.out().contains("FAILED: GPUs but no topology on no-agent"));
  }

  @Test
  void aReplicaThatIsCutOffTunesForAWhileAndIsThenNotReadyButAlive() throws IOException {
    try (var proxy = new FlakyProxy(kubeconfigWith(token("gputopo-operator")))) {
      InClusterOperator replica =
          started(replica(Kubeconfig.load(proxy.kubeconfig), false, Duration.ofSeconds(6)));
      applyPolicy("{}");
      assertThat(cacheAge(replica)).isZero();

      proxy.cut();
      await().until(() -> cacheAge(replica) > 0);
      assertThat(labelsOfATrialPod()).containsKey(Keys.POLICY);
      assertThat(replica.whyNotReady()).isEmpty();

      assertThat(await().until(replica::whyNotReady, Optional::isPresent).orElseThrow())
          .contains("past the limit of 6 s", "cannot list and watch");
      assertThat(labelsOfATrialPod()).doesNotContainKey(Keys.POLICY);
      assertThat(replica.whyNotAlive()).isEmpty();

      proxy.mend();
      await().until(() -> replica.whyNotReady().isEmpty() && cacheAge(replica) == 0);
      assertThat(labelsOfATrialPod()).containsKey(Keys.POLICY);
    }
  }

  @Test
  void aDamagedLeaseLeadsToANewElection() {
    InClusterOperator replica = ready();
    var lease = client.leases().inNamespace(Chart.NAMESPACE).withName(WEBHOOK);
    for (String damage :
        List.of(
            "{'leaseDurationSeconds':null}",
            "{'holderIdentity':'gone','acquireTime':null,'renewTime':null}",
            "{'holderIdentity':'gone','renewTime':'2999-01-01T00:00:00.000000Z'}")) {
      await().until(() -> gauge(replica, "leader") == 1);
      int transitions =
          lease
              .patch(
                  PatchContext.of(PatchType.JSON_MERGE),
                  ("{'spec':" + damage + "}").replace('\'', '"'))
              .getSpec()
              .getLeaseTransitions();

      assertThat(
              await()
                  .until(
                      () -> lease.get().getSpec(),
                      spec -> spec.getLeaseTransitions() > transitions))
          .matches(spec -> spec.getLeaseDurationSeconds() == 15)
          .matches(spec -> spec.getHolderIdentity().startsWith("pod_"));
    }
    client.resource(policyYaml("later", "{}")).create();
    await()
        .until(
            () ->
                client.resources(GpuTopologyPolicy.class).withName("later").get().getStatus()
                    != null);
    assertThat(replica.whyNotAlive()).isEmpty();
  }

  @Test
  void oneLeadsAndTheOtherTakesOverWhenItStops() throws InterruptedException {
    started(replica(false));
    started(replica(false));
    await().until(() -> replicas.stream().allMatch(replica -> replica.whyNotReady().isEmpty()));
    await()
        .during(Duration.ofSeconds(3))
        .until(() -> replicas.stream().mapToDouble(replica -> gauge(replica, "leader")).sum() == 1);
    assertThat(gauge(replicas.getFirst(), "certificate_expiry_timestamp_seconds"))
        .isEqualTo(gauge(replicas.getLast(), "certificate_expiry_timestamp_seconds"));
    InClusterOperator leader =
        replicas.stream().filter(replica -> gauge(replica, "leader") == 1).findAny().orElseThrow();

    leader.drain(Duration.ZERO);
    assertThat(leader.whyNotReady()).contains("stopping");
    client.resource(policyYaml("later", "{}")).create();

    await()
        .until(
            () ->
                client.resources(GpuTopologyPolicy.class).withName("later").get().getStatus()
                    != null);
    assertThat(replicas)
        .allMatch(replica -> gauge(replica, "leader") == (replica.equals(leader) ? 0 : 1));
  }

  @Test
  void aCertificateThatIsDueIsRenewedAndALostBundleComesBack() {
    // Due in a quarter of a minute, as its life starts a day before it is made.
    var aging =
        ServingCertificate.selfSigned(
            HOST, Instant.now().minus(Duration.ofDays(1)).plusSeconds(15), Duration.ofDays(2));
    store(aging.secretData());
    InClusterOperator replica = ready();
    applyPolicy("{}");

    Churn.during(
            () ->
                await()
                    .until(
                        () ->
                            gauge(replica, "certificate_expiry_timestamp_seconds")
                                > Instant.now().plus(Duration.ofDays(364)).getEpochSecond()))
        .lostNothing();

    patchWebhooks("{op: remove, path: /webhooks/N/clientConfig/caBundle}");
    await().until(() -> selfTest().code() == 0);
  }

  @Test
  void anotherIssuersCertificateIsAwaitedFollowedAndNeverOverwritten() {
    InClusterOperator replica = started(replica(true));
    await().until(() -> replica.whyNotReady().orElse("").contains("it has no tls.crt"));
    var first = ServingCertificate.selfSigned(HOST, Instant.now(), Duration.ofDays(30));
    var second = ServingCertificate.selfSigned(HOST, Instant.now(), Duration.ofDays(60));
    var mismatched = new HashMap<>(first.secretData());
    mismatched.put("ca.crt", second.caBundle());
    store(mismatched);
    await().until(() -> replica.whyNotReady().orElse("").contains("does not chain"));
    store(
        ServingCertificate.selfSigned(
                HOST, Instant.now().plus(Duration.ofDays(2)), Duration.ofDays(30))
            .secretData());
    await().until(() -> replica.whyNotReady().orElse("").contains("is not valid before"));
    store(first.secretData());
    awaitServing(replica, first);
    applyPolicy("{}");

    Churn.during(
            () -> {
              store(
                  ServingCertificate.selfSigned("elsewhere", Instant.now(), Duration.ofDays(1))
                      .secretData());
              await().during(Duration.ofSeconds(2)).until(() -> replica.whyNotReady().isEmpty());
              store(second.secretData());
              awaitServing(replica, second);
            })
        .lostNothing();

    assertThat(client.secrets().inNamespace(Chart.NAMESPACE).withName(WEBHOOK).get().getData())
        .isEqualTo(second.secretData());
  }
}
