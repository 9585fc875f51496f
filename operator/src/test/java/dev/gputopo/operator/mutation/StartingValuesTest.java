package dev.gputopo.operator.mutation;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.operator.mutation.drift.PodDrift;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a pod has if its binding passes the webhook by. */
class StartingValuesTest {
  private static ObjectNode boundUnseen(TestCluster cluster, ObjectNode written, String node) {
    ObjectNode pod = cluster.create(written);
    pod.withObject("/spec").put("nodeName", node);
    return cluster.store(pod);
  }

  @ParameterizedTest
  @CsvSource({"l40s-quad, 1, ''", "hgx-h100, 0, NVL"})
  void aPodWhoseNodesAreAlikeHasItsValuesFromItsCreation(
      String sample, String p2pDisable, String level) {
    TestCluster cluster = TestCluster.under("{}").add("node", sample);

    ObjectNode pod = boundUnseen(cluster, Pods.pod(Pods.VLLM), "node");

    assertThat(TestCluster.env(pod))
        .containsEntry("NCCL_P2P_DISABLE", p2pDisable)
        .containsEntry("NCCL_P2P_LEVEL", level);
    assertThat(TestCluster.env(pod).values()).noneMatch(value -> value.contains("expandable"));
    assertThat(cluster.drift(pod).state()).isEqualTo(PodDrift.State.TUNED);
  }

  @Test
  void inAMixedFleetItStartsNeutralAndIsMissed() {
    TestCluster cluster = TestCluster.under("{}").add("pcie", "l40s-quad").add("hgx", "hgx-h100");

    ObjectNode pod = boundUnseen(cluster, Pods.pod(Pods.VLLM), "pcie");

    assertThat(TestCluster.env(pod))
        .containsEntry("NCCL_P2P_LEVEL", "")
        .doesNotContainValue(AllReduceFlag.OPTION)
        .doesNotContainEntry("NCCL_P2P_DISABLE", "1");
    assertThat(cluster.drift(pod).state()).isEqualTo(PodDrift.State.MISSED);
  }

  @Test
  void aGatedPodStartsNeutral() {
    ObjectNode pod = Pods.pod(Pods.VLLM);
    pod.withArray("/spec/schedulingGates").addObject().put("name", "queue");

    assertThat(TestCluster.env(TestCluster.under("{}").add("pcie", "l40s-quad").create(pod)))
        .doesNotContainEntry("NCCL_P2P_DISABLE", "1");
  }

  @Test
  void bindingRecomputesThemForANodeThatCameLater() {
    TestCluster cluster = TestCluster.under("{}").add("pcie", "l40s-quad");
    ObjectNode pod = cluster.create(Pods.pod(Pods.VLLM));

    assertThat(TestCluster.env(cluster.add("hgx", "hgx-h100").bind(pod, "hgx")))
        .containsEntry("NCCL_P2P_DISABLE", "0")
        .doesNotContainValue(AllReduceFlag.OPTION);
  }
}
