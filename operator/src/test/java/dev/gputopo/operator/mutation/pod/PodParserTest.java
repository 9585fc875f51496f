package dev.gputopo.operator.mutation.pod;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.Keys;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.mutation.Decision;
import dev.gputopo.operator.mutation.Pods;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PodParserTest {
  private static int gpus(ObjectNode pod) {
    return Pods.settle(pod, "hgx-h100", Pods.policy("p", "{}")).decisions().stream()
        .mapToInt(Decision::gpus)
        .sum();
  }

  @Test
  void theModelOfALargePodIsSmallAndSharedByItsSiblings() {
    ObjectNode pod = Pods.pod(Pods.VLLM.replace("vllm, serve, m", "sh, -c"));
    pod.withArray("/spec/containers/0/args").add("echo padding\n".repeat(4000) + "vllm serve m");
    IntStream.range(0, 900)
        .forEach(
            i ->
                pod.withArray("/spec/containers/0/env")
                    .addObject()
                    .put("name", "V" + i)
                    .put("value", "x".repeat(1000)));
    pod.withArray("/spec/containers/0/env")
        .addObject()
        .put("name", "VLLM_API_KEY")
        .put("value", "hunter2");

    PodModel model = Pods.stored(pod).model().orElseThrow();

    assertThat(model.toString()).hasSizeLessThan(2000).doesNotContain("hunter2");
    assertThat(Pods.stored(pod).model().orElseThrow()).isSameAs(model);
  }

  @Test
  void aPodWithVeryManyConstraintsIsRefusedAndNotKept() {
    ObjectNode pod = Pods.pod(Pods.VLLM);
    IntStream.range(0, 3000)
        .forEach(i -> pod.withObject("/spec/nodeSelector").put("key" + i, "value"));

    assertThatThrownBy(() -> gpus(pod))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("limit of 1024");
    assertThat(Pods.stored(pod).model()).isEmpty();
  }

  @Test
  void aDeviceClassAskedForAsAResourceCounts() {
    assertThat(
            gpus(
                Pods.pod(
                    Pods.VLLM.replace(
                        "nvidia.com/gpu", "deviceclass.resource.kubernetes.io/gpu.nvidia.com"))))
        .isEqualTo(2);
    assertThat(
            gpus(
                Pods.pod(
                    Pods.VLLM.replace(
                        "nvidia.com/gpu", "deviceclass.resource.kubernetes.io/mig.nvidia.com"))))
        .isZero();
  }

  @ParameterizedTest
  @CsvSource({"'', 0", "4, 4", "all, 8", "main=2, 2", "other=2, 0", "many, 0"})
  void aPodThatTakesItsGpusByAVariableCanOptIn(String annotation, int expected) {
    ObjectNode pod =
        Pods.pod(
            "{name: sidecar}", "{name: main, env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]}");
    pod.withObject("/metadata/annotations").put(Keys.GPUS, annotation);

    assertThat(gpus(pod)).isEqualTo(expected);
  }

  @Test
  void aModeGivenAsALabelIsNamed() {
    ObjectNode pod = Pods.pod(Pods.VLLM);
    pod.withObject("/metadata/labels").put(Keys.MODE, "Skip");

    assertThat(Pods.settle(pod, "hgx-h100", Pods.policy("p", "{}")).warnings())
        .singleElement()
        .asString()
        .contains("make it an annotation");
  }
}
