package dev.gputopo.e2e.kubelet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.core.Keys;
import dev.gputopo.e2e.support.Chart;
import dev.gputopo.e2e.support.Churn;
import dev.gputopo.e2e.support.KubeletTest;
import dev.gputopo.e2e.support.StartedContainer;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Pods are created and bound throughout. */
class DisruptionTest extends KubeletTest {
  private static List<String> names(List<Pod> pods) {
    return pods.stream().map(pod -> pod.getMetadata().getName()).toList();
  }

  private static long certificatesServedBy(Pod pod) {
    return logOf(pod).stream().filter(line -> line.contains("serving certificate")).count();
  }

  private static void kill(List<Pod> replicas) {
    replicas.forEach(KubeletTest::killContainer);
    replicas.forEach(
        pod ->
            await()
                .until(
                    () ->
                        restarts(pod)
                            > pod.getStatus().getContainerStatuses().getFirst().getRestartCount()));
    awaitOperators();
    await().until(() -> "default".equals(labelsOfATrialPod().get(Keys.POLICY)));
  }

  @BeforeEach
  void startFromRest() {
    awaitOperators();
  }

  /** This covers `kubectl rollout restart` too, which also changes an annotation of the pods. */
  @Test
  void anUpgradeReplacesTheCrdAndEveryPodAndLeavesNoPodUntuned() {
    kubectl("", "replace", "-f", "e2e/src/test/resources/policy-crd-0.1.0.yml").succeeded();
    List<String> before =
        names(Stream.concat(ours("operator").stream(), ours("agent").stream()).toList());

    Churn.during(
            () -> {
              upgrade();
              awaitOperators();
            })
        .lostNothing();

    assertThat(names(client.pods().inNamespace(Chart.NAMESPACE).list().getItems()))
        .doesNotContainAnyElementsOf(before);
    kubectl(policyYaml("new", "{nodePools: []}"), "create", "--dry-run=server", "-f", "-")
        .succeeded();
  }

  @Test
  void aNewCertificateLeavesNoPodUntuned() {
    List<Pod> replicas = ours("operator");

    Churn.during(
            () -> {
              for (int round = 0; round < 2; round++) {
                Map<Pod, Long> before =
                    replicas.stream()
                        .collect(
                            Collectors.toMap(pod -> pod, DisruptionTest::certificatesServedBy));
                kubectl(
                        "",
                        "-n",
                        Chart.NAMESPACE,
                        "patch",
                        "secret",
                        "gputopo-webhook",
                        "--patch",
                        "{\"data\":null}")
                    .succeeded();
                // The second round's new bundle makes the API server shake hands with the first
                // round's certificate.
                await()
                    .pollInterval(Duration.ofSeconds(1))
                    .until(
                        () ->
                            replicas.stream()
                                .allMatch(pod -> certificatesServedBy(pod) > before.get(pod)));
              }
            })
        .lostNothing();
  }

  @Test
  void killingOneReplicaOrBothFailsNoCreation() {
    assertThat(Churn.during(() -> kill(ours("operator").subList(0, 1))).failed()).isEmpty();

    Churn both = Churn.during(() -> kill(ours("operator")));

    assertThat(both.failed()).isEmpty();
    assertThat(both.untuned()).isNotEmpty();
    assertThat(StartedContainer.from(runOn(Churn.NODE, vllm("after"))).withVllmSwitches())
        .isEqualTo(StartedContainer.NO_P2P.withVllmSwitches());
    client.pods().withName("after").withGracePeriod(0).delete();
  }
}
