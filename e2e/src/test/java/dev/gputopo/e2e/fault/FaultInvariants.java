package dev.gputopo.e2e.fault;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.Keys;
import dev.gputopo.e2e.support.SampleObjects;
import dev.gputopo.e2e.support.StartedContainer;
import dev.gputopo.operator.reconciler.MissedPodReporter;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** What must hold after any fault, and how the pods that were bound during it fared. */
record FaultInvariants(int tuned, int missedAtCreation, int missedAtBinding) {
  private static final Map<String, StartedContainer> BY_PROFILE =
      Map.of(
          FaultFixture.NVLINK,
          StartedContainer.NVLINK,
          FaultFixture.NO_P2P,
          StartedContainer.NO_P2P);

  /** Then removes the pods. */
  static FaultInvariants check(FaultFixture fixture) {
    List<Pod> pods =
        fixture.lab.client.pods().list().getItems().stream()
            .filter(pod -> pod.getSpec().getNodeName() != null)
            .toList();
    List<Pod> missed = pods.stream().filter(pod -> !isWhollyTuned(pod)).toList();
    await()
        .untilAsserted(
            () ->
                assertThat(reported(fixture))
                    .as("reported pods")
                    .containsExactlyInAnyOrderElementsOf(
                        missed.stream().map(pod -> pod.getMetadata().getUid()).toList()));
    await().untilAsserted(() -> statusIsCurrent(fixture, pods));
    newPodsGetTodaysSettings(fixture);
    fixture.lab.rest.send("DELETE", Traffic.PODS + "?gracePeriodSeconds=0", null);
    await().untilAsserted(() -> statusIsCurrent(fixture, List.of()));
    fixture.lab.rest.send("DELETE", "/api/v1/namespaces/default/events", null);
    int untouched = (int) missed.stream().filter(pod -> policyOf(pod).isEmpty()).count();
    return new FaultInvariants(pods.size() - missed.size(), untouched, missed.size() - untouched);
  }

  /**
   * Fails unless the pod has all of its own node's settings, or only those that every node needs.
   */
  private static boolean isWhollyTuned(Pod pod) {
    StartedContainer started = StartedContainer.from(pod);
    if (policyOf(pod).isEmpty()) {
      assertThat(started).isEqualTo(new StartedContainer(null, Map.of(), "vllm serve model"));
      return false;
    }
    boolean settled = pod.getMetadata().getAnnotations().containsKey(Keys.SETTLED);
    // A binding to a node that has just been deleted finds no topology.
    boolean known =
        settled
            && !pod.getMetadata()
                .getAnnotations()
                .get(Keys.REASON)
                .contains("has published no topology");
    String version = started.env().get("NCCL_A");
    assertThat(started)
        .isEqualTo(
            known
                ? with(
                    BY_PROFILE.get(started.profile()),
                    "=mlx5_" + pod.getSpec().getNodeName(),
                    version)
                : with(settled ? StartedContainer.UNKNOWN : StartedContainer.WAITING, "", version));
    return settled;
  }

  private static StartedContainer with(StartedContainer profile, String adapter, String version) {
    var env = new HashMap<>(profile.env());
    env.putAll(Map.of("NCCL_IB_HCA", adapter, "NCCL_A", version, "NCCL_B", version));
    return new StartedContainer(profile.profile(), env, profile.argv());
  }

  private static List<String> reported(FaultFixture fixture) {
    return fixture
        .lab
        .client
        .v1()
        .events()
        .withField("reason", MissedPodReporter.REASON)
        .list()
        .getItems()
        .stream()
        .map(event -> event.getInvolvedObject().getUid())
        .toList();
  }

  private static void statusIsCurrent(FaultFixture fixture, List<Pod> pods) {
    List<JsonNode> policies = fixture.lab.policies();
    int missed = 0;
    for (JsonNode policy : policies) {
      JsonNode status = policy.path("status");
      assertThat(status.path("observedGeneration").asLong())
          .isEqualTo(policy.at("/metadata/generation").asLong());
      for (String profile : BY_PROFILE.keySet()) {
        assertThat(status.path("nodesByProfile").path(profile).asInt())
            .as(profile)
            .isEqualTo(Collections.frequency(fixture.profiles.values(), profile));
      }
      Map<Boolean, Long> bySettled =
          pods.stream()
              .filter(pod -> policyOf(pod).equals(policy.at("/metadata/name").asText()))
              .collect(
                  Collectors.partitioningBy(FaultInvariants::isWhollyTuned, Collectors.counting()));
      assertThat(status.at("/pods/tuned").asLong()).as("tuned").isEqualTo(bySettled.get(true));
      missed += status.at("/pods/missed").asInt() - bySettled.get(false).intValue();
    }
    assertThat(missed)
        .as("missed at creation")
        .isEqualTo(pods.stream().filter(pod -> policyOf(pod).isEmpty()).count());
  }

  private static void newPodsGetTodaysSettings(FaultFixture fixture) {
    fixture.profiles.keySet().stream()
        .limit(5)
        .forEach(
            node -> {
              JsonNode pod = fixture.lab.rest.post(Traffic.PODS, SampleObjects.pod(2));
              fixture.lab.rest.post(
                  SampleObjects.pathOf(pod) + "/binding", SampleObjects.binding(pod, node));
              Pod bound =
                  fixture.lab.client.pods().withName(pod.at("/metadata/name").asText()).get();
              assertThat(StartedContainer.from(bound))
                  .isEqualTo(
                      with(
                          BY_PROFILE.get(fixture.profiles.get(node)),
                          "=mlx5_" + node,
                          "v" + fixture.policyVersion));
            });
  }

  private static String policyOf(Pod pod) {
    return pod.getMetadata().getLabels().getOrDefault(Keys.POLICY, "");
  }
}
