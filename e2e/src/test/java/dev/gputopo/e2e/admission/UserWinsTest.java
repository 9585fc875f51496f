package dev.gputopo.e2e.admission;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.Keys;
import dev.gputopo.e2e.support.ClusterTest;
import dev.gputopo.e2e.support.Shell;
import dev.gputopo.e2e.support.StartedContainer;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What users set stays, and what is not ours is not touched. */
class UserWinsTest extends ClusterTest {
  private static final String FLAG = "--disable-custom-all-reduce";

  @BeforeEach
  void twoKindsOfNode() {
    addNodes("rtx4090-pair", "hgx-h100");
    applyPolicy("{}");
  }

  @Test
  void aUsersVariablesAndFlagStay() {
    PodBuilder pod =
        withEnv(
            withEnv(vllm("own"), "NCCL_P2P_LEVEL", "SYS"), "PYTORCH_ALLOC_CONF", "backend:native");
    pod.editSpec()
        .editFirstContainer()
        .addToArgs("--no_disable_custom_all_reduce")
        .endContainer()
        .endSpec();

    assertThat(StartedContainer.from(runOn("rtx4090-pair", pod)))
        .isEqualTo(
            new StartedContainer(
                "no-p2p",
                Map.of("NCCL_P2P_LEVEL", "SYS", "PYTORCH_ALLOC_CONF", "backend:native"),
                "vllm serve model --no_disable_custom_all_reduce"));
  }

  @Test
  void aUsersExpandableSegmentsBringTheFlagAndTheReason() {
    Pod pod =
        runOn(
            "hgx-h100",
            withEnv(vllm("own"), "PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True"));

    assertThat(StartedContainer.from(pod).argv()).endsWith(FLAG);
    assertThat(StartedContainer.from(pod).env())
        .containsEntry("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True");
    assertThat(pod.getMetadata().getAnnotations().get(Keys.REASON))
        .contains("expandable segments crash");
  }

  @Test
  void thePolicyAndThePodCanListVariablesToLeaveAlone() {
    applyPolicy("{leaveAlone: [NCCL_P2P_DISABLE]}");

    assertThat(
            StartedContainer.from(
                    runOn(
                        "rtx4090-pair",
                        annotated(vllm("own"), Keys.LEAVE_ALONE, "FOO, PYTORCH_ALLOC_CONF")))
                .env())
        .containsOnlyKeys("GPUTOPO_ENGINE_FLAG");
  }

  @Test
  void otherPodsAndSidecarsAreByteIdentical() {
    Container helper =
        new ContainerBuilder()
            .withName("sidecar")
            .withImage("vllm/vllm-openai")
            .withArgs("model")
            .build();
    Container gpuInit =
        new ContainerBuilder(vllm("x").buildSpec().getContainers().getFirst())
            .withName("init")
            .build();
    List<PodBuilder> pods =
        List.of(
            vllm("cpu").editSpec().withContainers(helper).endSpec(),
            vllm("single")
                .editSpec()
                .editFirstContainer()
                .editResources()
                .addToLimits("nvidia.com/gpu", new Quantity("1"))
                .endResources()
                .endContainer()
                .endSpec(),
            annotated(vllm("skipped"), Keys.MODE, "Skip"),
            vllm("tuned")
                .editSpec()
                .addToContainers(helper)
                .addToInitContainers(gpuInit)
                .endSpec());
    // The token volume's name is random.
    pods.forEach(pod -> pod.editSpec().withAutomountServiceAccountToken(false).endSpec());
    List<Pod> with = pods.stream().map(pod -> runOn("hgx-h100", pod)).toList();
    stopOperator();
    client.pods().withGracePeriod(0).delete();
    List<Pod> without = pods.stream().map(pod -> runOn("hgx-h100", pod)).toList();

    for (int i = 0; i < 3; i++) {
      assertThat(bytes(with.get(i))).isEqualTo(bytes(without.get(i)));
    }
    assertThat(StartedContainer.from(with.get(3))).isEqualTo(StartedContainer.NVLINK);
    assertThat(json(with.get(3).getSpec().getContainers().get(1)))
        .isEqualTo(json(without.get(3).getSpec().getContainers().get(1)));
    assertThat(json(with.get(3).getSpec().getInitContainers()))
        .isEqualTo(json(without.get(3).getSpec().getInitContainers()));
  }

  @Test
  void aPodWithItsWholeCommandLineInCommandCanBeAppliedAgain() {
    String manifest =
        json(
            vllm("again")
                .editSpec()
                .withNodeName("rtx4090-pair")
                .editFirstContainer()
                .addToCommand("model")
                .withArgs(List.of())
                .endContainer()
                .endSpec()
                .build());
    kubectl(manifest, "apply", "-f", "-").succeeded();
    kubectl(manifest, "apply", "-f", "-").succeeded();

    assertThat(StartedContainer.from(client.pods().withName("again").get()))
        .isEqualTo(StartedContainer.NO_P2P.withVllmSwitches());
  }

  @Test
  void anUncertainScriptKeepsItsCommandAndEarnsAWarning() {
    PodBuilder pod =
        vllm("shell")
            .editSpec()
            .withNodeName("rtx4090-pair")
            .editFirstContainer()
            .withCommand("sh", "-c")
            .withArgs("ssh a vllm serve model")
            .endContainer()
            .endSpec();
    Shell result =
        kubectl(json(annotated(pod, Keys.MODE, "Turbo").build()), "create", "-f", "-").succeeded();
    StartedContainer started = StartedContainer.from(client.pods().withName("shell").get());

    assertThat(result.err())
        .contains("Warning: gputopo:", "custom all-reduce stays on", "'Turbo' is ignored");
    assertThat(started.argv()).isEqualTo("sh -c ssh a vllm serve model");
    assertThat(started.env())
        .containsEntry("NCCL_P2P_DISABLE", "1")
        .containsEntry("PYTORCH_CUDA_ALLOC_CONF", "max_split_size_mb:512");
  }

  @ParameterizedTest
  @CsvSource({
    // policy, node, container, pod, profile
    "ForceOn,  Auto,     auto,      Auto,     nvlink",
    "ForceOn,  PcieP2P,  auto,      Auto,     pcie-p2p",
    "ForceOff, PcieP2P,  force_on,  Auto,     nvlink",
    "ForceOn,  ForceOn,  force_off, PcieP2P,  pcie-p2p",
    "ForceOn,  ForceOff, force_on,  ForceOn,  no-p2p",
    "PcieP2P,  bogus,    bogus,     bogus,    pcie-p2p"
  })
  void theStrongestModeWins(
      String policy, String node, String container, String pod, String profile) {
    cluster.addNode("unlabelled", 2);
    patchNode("unlabelled", "{'annotations':{'gputopo.dev/mode':'" + node + "'}}");
    applyPolicy("{mode: " + policy + "}");
    StartedContainer started =
        StartedContainer.from(
            runOn(
                "unlabelled",
                annotated(withEnv(vllm("forced"), "NVLINK_MODE", container), Keys.MODE, pod)));

    StartedContainer expected =
        Map.of(
                "nvlink",
                StartedContainer.NVLINK,
                "pcie-p2p",
                StartedContainer.pcieP2p("PHB"),
                "no-p2p",
                StartedContainer.NO_P2P)
            .get(profile);
    assertThat(started.env().remove("NVLINK_MODE")).isEqualTo(container);
    // A node with no topology may have vGPUs, so it gets no expandable segments.
    assertThat(
            started
                .env()
                .put("PYTORCH_CUDA_ALLOC_CONF", expected.env().get("PYTORCH_CUDA_ALLOC_CONF")))
        .isEqualTo("max_split_size_mb:512");
    assertThat(started).isEqualTo(expected);
  }

  private static String bytes(Pod pod) {
    return json(
        List.of(pod.getMetadata().getLabels(), pod.getMetadata().getAnnotations(), pod.getSpec()));
  }

  private static String json(Object object) {
    return client.getKubernetesSerialization().asJson(object);
  }
}
