package dev.gputopo.e2e.operator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.cli.cluster.Kubeconfig;
import dev.gputopo.core.Keys;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.demo.controlplane.ControlPlane;
import dev.gputopo.e2e.support.Chart;
import dev.gputopo.e2e.support.FlakyProxy;
import dev.gputopo.e2e.support.InstalledTest;
import dev.gputopo.e2e.support.Parallel;
import dev.gputopo.e2e.support.StartedContainer;
import dev.gputopo.operator.InClusterOperator;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.installation.Installation;
import dev.gputopo.operator.reconciler.TunedPodEvents;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * One replica sees creations and another bindings, with the chart's rights. The second can be made
 * to lag.
 */
class TwoReplicasTest extends InstalledTest {
  private static final String FLAG = AllReduceFlag.OPTION;
  private static final String KUEUE = "kueue.x-k8s.io/";

  private static FlakyProxy proxy;
  private static List<InClusterOperator> replicas;

  @BeforeAll
  static void startReplicas() throws IOException {
    Path direct = kubeconfigWith(token("gputopo-operator"));
    proxy = new FlakyProxy(direct);
    int second = ControlPlane.freePorts(1).getFirst();
    kubectl(
            "",
            "patch",
            "mutatingwebhookconfiguration",
            WEBHOOK,
            "--type=json",
            "--patch=[{op: replace, path: /webhooks/1/clientConfig/service/port, value: %d}]"
                .formatted(second))
        .succeeded();
    replicas = List.of(replica(direct, port), replica(proxy.kubeconfig, second));
  }

  private static InClusterOperator replica(Path kubeconfig, int port) {
    var replica =
        new InClusterOperator(
            Kubeconfig.load(kubeconfig),
            new Installation(Chart.NAMESPACE, WEBHOOK, false),
            "pod",
            port,
            Duration.ofMinutes(5));
    Thread.ofVirtual()
        .start(
            new FutureTask<>(
                () -> {
                  replica.start();
                  return null;
                }));
    await().until(() -> replica.whyNotReady().isEmpty());
    return replica;
  }

  @AfterAll
  static void stopReplicas() throws IOException {
    replicas.forEach(InClusterOperator::close);
    proxy.close();
  }

  @AfterEach
  void endTheLag() {
    proxy.delay(Duration.ZERO);
  }

  /** Returns once both replicas know the nodes and the policy. */
  private static void given(String policy, String... samples) {
    addNodes(samples);
    applyPolicy(policy);
    await()
        .until(
            () -> {
              Pod bound = runOn(samples[samples.length - 1], vllm("trial-" + UUID.randomUUID()));
              client.resource(bound).withGracePeriod(0).delete();
              return bound.getMetadata().getAnnotations().containsKey(Keys.SETTLED);
            });
  }

  private static PodBuilder labelled(String name, Map<String, String> labels, String... options) {
    return vllm(name)
        .editMetadata()
        .addToLabels(labels)
        .endMetadata()
        .editSpec()
        .editFirstContainer()
        .addToArgs(options)
        .endContainer()
        .endSpec();
  }

  private static PodBuilder queued(String name, String job, String... options) {
    return labelled(name, Map.of(KUEUE + "managed", "true", KUEUE + "pod-group-name", job), options)
        .editSpec()
        .addNewSchedulingGate(KUEUE + "admission")
        .endSpec();
  }

  private static Pod admitAndBind(Pod gated, String node) {
    kubectl(
            "",
            "patch",
            "pod",
            gated.getMetadata().getName(),
            "--type=merge",
            yamlPatch(
                "{spec: {schedulingGates: null, nodeSelector: {kubernetes.io/hostname: %s}}}"
                    .formatted(node)))
        .succeeded();
    return bind(gated, node);
  }

  private static boolean hasFlag(Pod pod) {
    return StartedContainer.from(pod).argv().contains(FLAG);
  }

  @Test
  void gatedRanksThatAreBoundAtOnceAgreeAlsoWhenAReplicaLags() {
    given("{env: {NCCL_ALGO: {default: Ring, no-p2p: Tree}}}", "hgx-h100", "l40s-quad");
    for (int job = 0; job < 6; job++) {
      String name = "job" + job;
      proxy.delay(Duration.ofMillis(job % 2 * 100L));
      List<Pod> gated =
          IntStream.range(0, 4)
              .mapToObj(rank -> createUnscheduled(queued(name + "-" + rank, name, "--nnodes=4")))
              .toList();
      var shared = new ConcurrentHashMap<Integer, String>();

      Parallel.run(
          4,
          4,
          rank -> {
            Pod bound = admitAndBind(gated.get(rank), rank % 2 == 0 ? "hgx-h100" : "l40s-quad");
            shared.put(
                rank, hasFlag(bound) + " " + StartedContainer.from(bound).env().get("NCCL_ALGO"));
          });

      assertThat(Set.copyOf(shared.values())).as(name).hasSize(1);
    }
  }

  @Test
  void inAMixedFleetEachEngineGetsWhatItsOwnNodeNeeds() {
    given("{}", "hgx-h100", "l40s-quad");
    Map<String, String> lws =
        Map.of(
            "leaderworkerset.sigs.k8s.io/name",
            "a",
            "leaderworkerset.sigs.k8s.io/group-index",
            "0");
    Map<String, String> grove = Map.of("grove.io/podgang", "gang");

    assertThat(
            List.of(
                runOn("hgx-h100", labelled("leader", lws, "--nnodes=2", "-tp=2")),
                runOn("hgx-h100", labelled("prefill", grove, "-tp=2"))))
        .noneMatch(TwoReplicasTest::hasFlag);
    Pod decode = runOn("l40s-quad", labelled("decode", grove, "-tp=2"));
    assertThat(hasFlag(decode)).isTrue();
    assertThat(StartedContainer.from(decode).env()).containsEntry("NCCL_P2P_DISABLE", "1");
  }

  @Test
  void withASlowApiServerAPodWhoseNodesAreAlikeHasItsValuesAndIsNotMissed() {
    given("{}", "l40s-quad");
    proxy.delay(Duration.ofMillis(1500));

    Pod bound = runOn("l40s-quad", vllm("slow"));

    assertThat(bound.getMetadata().getAnnotations()).doesNotContainKey(Keys.SETTLED);
    assertThat(hasFlag(bound)).isTrue();
    assertThat(StartedContainer.from(bound).env()).containsEntry("NCCL_P2P_DISABLE", "1");
    await()
        .ignoreExceptions()
        .until(
            () ->
                client
                        .resources(GpuTopologyPolicy.class)
                        .list()
                        .getItems()
                        .getFirst()
                        .getStatus()
                        .pods()
                        .tuned()
                    == 1);
    assertThat(missedEvents(bound)).isEmpty();
  }

  @Test
  void aQueuedPodIsNeverStrandedAndItsReplacementIsLikeIt() {
    given(
        "{placement: {sameClique: Required, nvlink: Required, avoidDegraded: Required}}",
        "gb200-rack-a",
        "gb200-rack-b");
    Pod first = createUnscheduled(queued("first", "job"));
    Pod bound = admitAndBind(first, "gb200-rack-a");

    assertThat(createUnscheduled(queued("replacement", "job")).getSpec().getAffinity())
        .isEqualTo(first.getSpec().getAffinity())
        .asString()
        .doesNotContain("requiredDuringSchedulingIgnoredDuringExecution=NodeSelector");
    assertThat(
            await()
                .until(
                    () -> events(bound, TunedPodEvents.LEFT_TO_QUEUE), events -> !events.isEmpty())
                .getFirst()
                .getMessage())
        .contains("podset-required-topology", "agent.degradedTaint");
    assertThat(gputopo("", "pods").out()).doesNotContain("outdated", "missed");
  }

  @Test
  void aJobThatIsSplitOverRacksOnPurposeGetsNoAffinityAndAReplicaIsItsOwnGroup() {
    given("{placement: {sameClique: Required}}", "gb200-rack-a", "gb200-rack-b");
    Function<Map<String, String>, String> group =
        labels ->
            createUnscheduled(labelled("p" + UUID.randomUUID(), labels))
                .getMetadata()
                .getLabels()
                .get(Keys.GROUP);

    assertThat(
            createUnscheduled(
                    annotated(
                        queued("sliced", "job"),
                        KUEUE + "podset-slice-required-topology",
                        "gputopo.dev/clique"))
                .getSpec()
                .getAffinity())
        .isNull();
    for (String key : List.of("ray.io/worker-group-replica-name", "vcluster.loft.sh/namespace")) {
      assertThat(group.apply(Map.of("ray.io/cluster", "a", key, "one")))
          .isNotNull()
          .isNotEqualTo(group.apply(Map.of("ray.io/cluster", "a", key, "two")));
    }
  }
}
