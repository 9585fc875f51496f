package dev.gputopo.operator.webhook;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.operator.mutation.PodMutator;
import dev.gputopo.operator.mutation.Pods;
import dev.gputopo.operator.mutation.apply.PatchBuilder;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.ForwardingClusterView;
import io.fabric8.zjsonpatch.JsonPatch;
import java.io.IOException;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AdmissionHandlerTest {
  private static final Policy POLICY = Pods.policy("default", "{placement: {nvlink: Preferred}}");
  private static final ClusterView CLUSTER = Pods.cluster("rtx4090-pair", POLICY);

  private static JsonNode review(ClusterView cluster, JsonNode pod) {
    ObjectNode request =
        Pods.yaml("{uid: u, operation: CREATE, namespace: default, kind: {kind: Pod}}")
            .set("object", pod);
    JsonNode response =
        new AdmissionHandler(cluster, (_, _, _, _) -> Optional.empty())
            .review(request, Duration.ofMinutes(1))
            .get("response");
    assertThat(response.get("allowed").asBoolean()).isTrue();
    assertThat(response.get("uid").asText()).isEqualTo("u");
    return response;
  }

  private static JsonNode patch(JsonNode response) throws IOException {
    return new ObjectMapper().readTree(Base64.getDecoder().decode(response.get("patch").asText()));
  }

  @Test
  void anErrorAdmitsThePodUnchangedWithAWarning() {
    ForwardingClusterView broken =
        () -> {
          throw new IllegalStateException("a bug");
        };

    JsonNode response = review(broken, Pods.pod(Pods.VLLM));

    assertThat(response.has("patch")).isFalse();
    assertThat(response.at("/warnings/0").asText()).contains("admitted unchanged");
  }

  @Test
  void aFirstMutationOnlyAdds() throws IOException {
    ObjectNode pod =
        Pods.pod(
            "{name: sidecar, later: 1}",
            Pods.VLLM.replace("{name", "{later: [1], env: [{name: A}], name"));

    assertThat(patch(review(CLUSTER, pod)).findValuesAsText("op")).containsOnly("add");
  }

  @Test
  void aPodWithVeryManyArgumentsAndVariablesStillGetsASmallPatch() throws IOException {
    ObjectNode pod = Pods.pod(Pods.VLLM);
    for (int i = 0; i < 50_000; i++) {
      pod.withArray("/spec/containers/0/args").add("--option" + i);
      pod.withArray("/spec/containers/0/env").addObject().put("name", "V" + i);
    }

    assertThat(patch(review(CLUSTER, pod))).hasSizeLessThan(12);
  }

  @Property(tries = 200, seed = "1")
  void thePatchGivesTheTunedPodAndASecondPassChangesNothing(@ForAll long seed) throws IOException {
    var random = new Random(seed);
    List<String> launches =
        List.of(
            "",
            "command: [vllm, serve, m, m],",
            "image: vllm/vllm-openai, args: [m, --dtype, half],",
            "command: [sh, -c, vllm], args: [],");
    List<String> envs =
        List.of("", "env: [{name: A}, {name: A}],", "env: [{name: NCCL_P2P_LEVEL, value: SYS}],");
    ObjectNode pod =
        Pods.pod(
            IntStream.range(0, 1 + random.nextInt(3))
                .mapToObj(
                    i ->
                        "{name: %s, %s %s later: {a/b: 1}, resources: {limits: {nvidia.com/gpu: %d}}}"
                            .formatted(
                                "c".repeat(1 + random.nextInt(62)) + i,
                                launches.get(random.nextInt(4)),
                                envs.get(random.nextInt(3)),
                                i == 0 ? 2 : random.nextInt(3)))
                .toArray(String[]::new));
    ObjectNode incoming = pod;
    if (random.nextBoolean()) {
      // Mutated for another node, then added to by another webhook.
      incoming = Pods.settle(pod, "hgx-h100", POLICY).pod();
      incoming.withArray("/spec/containers/0/env").addObject().put("name", "NCCL_P2P_DISABLE");
    }

    JsonNode patched = JsonPatch.apply(patch(review(CLUSTER, incoming)), incoming);

    assertThat(patched).isEqualTo(new PodMutator(CLUSTER).atCreation(incoming, "default").pod());
    assertThat(patched.findValues("later")).hasSameSizeAs(pod.findValues("later"));
    assertThat(JsonPatch.apply(PatchBuilder.between(patched, pod), patched)).isEqualTo(pod);
    assertThat(new PodJson((ObjectNode) patched).annotations().keySet())
        .allMatch(key -> key.matches("gputopo\\.dev/\\w[\\w.-]{0,62}"));
    assertThat(review(CLUSTER, patched).has("patch")).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "7",
        "{}",
        "{\"spec\":{\"containers\":7}}",
        "{\"metadata\":7,\"spec\":{\"containers\":[{\"resources\":{\"limits\":{\"nvidia.com/gpu\":2}}}]}}"
      })
  void whatIsNoPodIsAdmittedUnchanged(String object) throws IOException {
    assertThat(review(CLUSTER, new ObjectMapper().readTree(object)).has("patch")).isFalse();
  }

  @Test
  void oneBudgetCoversAllOfAPodsContainers() {
    ObjectNode pod = Pods.pod();
    for (int index = 0; index < 32; index++) {
      ObjectNode container =
          Pods.yaml(Pods.VLLM.replace("vllm, serve, m", "sh, -c, vllm serve m $V17 $V17"))
              .put("name", "c" + index);
      container.withArray("/env").addObject().put("name", "V0").put("value", "-a ");
      for (int n = 1; n <= 17; n++) {
        container
            .withArray("/env")
            .addObject()
            .put("name", "V" + n)
            .put("value", ("$(V" + (n - 1) + ")").repeat(2));
      }
      pod.withArray("/spec/containers").add(container);
    }

    JsonNode response = review(CLUSTER, pod);

    assertThat(response.has("patch")).isFalse();
    assertThat(response.at("/warnings/0").asText())
        .contains("admitted unchanged", "limit of 8 MiB");
  }

  @Test
  void workStopsOnceTheApiServerHasGivenUp() {
    ObjectNode request =
        Pods.yaml("{operation: CREATE, namespace: default, kind: {kind: Pod}}")
            .set("object", Pods.pod(Pods.VLLM));

    JsonNode response =
        new AdmissionHandler(CLUSTER, (_, _, _, _) -> Optional.empty())
            .review(request, Duration.ofMillis(-1))
            .get("response");

    assertThat(response.has("patch")).isFalse();
    assertThat(response.at("/warnings/0").asText()).contains("time limit");
  }
}
