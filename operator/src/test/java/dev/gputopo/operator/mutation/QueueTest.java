package dev.gputopo.operator.mutation;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.operator.mutation.drift.PodDrift;
import dev.gputopo.operator.mutation.plan.PlacementPlanner;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A queue's pods stay in its hands. */
class QueueTest {
  private static final String REQUIRED =
      "{placement: {sameClique: Required, nvlink: Required, avoidDegraded: Required}}";

  private static ObjectNode queued(String labels) {
    ObjectNode pod = Pods.pod(Pods.VLLM);
    pod.withObject("/metadata/labels")
        .put("kueue.x-k8s.io/queue-name", "q")
        .put("kueue.x-k8s.io/managed", "true")
        .setAll(Pods.yaml(labels));
    pod.withArray("/spec/schedulingGates").addObject().put("name", "kueue.x-k8s.io/admission");
    return pod;
  }

  private static ObjectNode admitted(TestCluster cluster, ObjectNode written, String node) {
    ObjectNode pod = cluster.create(written);
    pod.withObject("/spec").remove("schedulingGates");
    pod.withObject("/spec/nodeSelector").put("pool", node);
    return cluster.bind(pod, node);
  }

  @ParameterizedTest
  @ValueSource(strings = {REQUIRED, "{placement: {sameClique: Preferred}}"})
  void aReplacementHasTheSpecOfThePodThatItReplaces(String policy) {
    TestCluster cluster =
        TestCluster.under(policy).add("a", "gb200-rack-a").add("b", "gb200-rack-b");
    ObjectNode written = queued("{kueue.x-k8s.io/pod-group-name: job}");
    JsonNode spec = cluster.admit(written).get("spec");
    ObjectNode first = admitted(cluster, written, "a");
    assertThat(cluster.admit(written).get("spec")).isEqualTo(spec);

    first.withObject("/metadata").put("deletionTimestamp", "2026-01-01T00:00:00Z");
    cluster.store(first);

    assertThat(cluster.admit(written).get("spec")).isEqualTo(spec);
  }

  @Test
  void aDemandBecomesAPreferenceAndIsExplained() {
    TestCluster cluster = TestCluster.under(REQUIRED).add("a", "gb200-rack-a");

    ObjectNode pod = cluster.create(queued("{kueue.x-k8s.io/pod-group-name: job}"));

    assertThat(pod.at("/spec/affinity").toString())
        .contains("preferredDuring", "clique", "degraded")
        .doesNotContain("requiredDuring");
    assertThat(
            PlacementPlanner.leftToQueue(
                    Pods.stored(pod).model().orElseThrow(), cluster.policies().getFirst())
                .orElseThrow())
        .contains("ResourceFlavor", "podset-required-topology", "agent.degradedTaint");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "kueue.x-k8s.io/podset-slice-required-topology",
        "alpha.jobset.sigs.k8s.io/exclusive-topology",
        "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology"
      })
  void aPodWithATopologyOfItsOwnGetsNoCliqueAffinity(String annotation) {
    ObjectNode pod = Pods.pod(Pods.VLLM);
    pod.withObject("/metadata/labels").put("ray.io/cluster", "job");
    pod.withObject("/metadata/annotations").put(annotation, "nvidia.com/gpu.clique");

    assertThat(
            TestCluster.under("{placement: {sameClique: Required}}")
                .add("a", "gb200-rack-a")
                .admit(pod)
                .at("/spec/affinity")
                .isMissingNode())
        .isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"hgx", "pcie"})
  void aFreshPodIsNotAskedToRestart(String node) {
    TestCluster cluster = TestCluster.under("{}").add("hgx", "hgx-h100").add("pcie", "l40s-quad");
    ObjectNode replica =
        queued("{kueue.x-k8s.io/pod-group-name: set, statefulset.kubernetes.io/pod-name: set-0}");
    replica.withObject("/spec/containers/0/resources/limits").put("nvidia.com/gpu", 1);

    assertThat(
            cluster
                .drift(admitted(cluster, queued("{kueue.x-k8s.io/pod-group-name: job}"), node))
                .state())
        .isIn(PodDrift.State.TUNED, PodDrift.State.PARTLY_TUNED);
    assertThat(cluster.drift(admitted(cluster, replica, node)).state())
        .isEqualTo(PodDrift.State.UNSELECTED);
  }
}
