package dev.gputopo.operator.mutation;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.operator.mutation.pod.PodSlots;
import org.junit.jupiter.api.Test;

/** The API server calls the webhook again after another webhook has changed the pod. */
class SecondPassTest {
  private final TestCluster cluster = TestCluster.under("{}").add("pcie", "l40s-quad");

  @Test
  void variablesThatAnotherWebhookReplacedComeBack() {
    ObjectNode pod = cluster.admit(Pods.pod(Pods.VLLM));
    pod.withObject("/spec/containers/0").putArray("env").addObject().put("name", "THEIRS");

    ObjectNode again = cluster.admit(pod);

    assertThat(again.at("/spec/containers/0/env").findValuesAsText("name"))
        .contains("THEIRS", Variables.ENGINE_FLAG);
    assertThat(again.at("/spec/containers/0").toString()).containsOnlyOnce(PodSlots.FLAG_ARGUMENT);
  }

  @Test
  void argumentsThatWereJoinedIntoAScriptKeepNoReference() {
    ObjectNode pod = cluster.admit(Pods.pod(Pods.VLLM));
    ObjectNode container = pod.withObject("/spec/containers/0");
    container.putArray("command").add("sh").add("-c");
    container.putArray("args").add("vllm serve m " + PodSlots.FLAG_ARGUMENT);

    assertThat(cluster.admit(pod).at("/spec/containers/0/args/0").asText())
        .isEqualTo("vllm serve m " + AllReduceFlag.SCRIPT_WORD);
  }
}
