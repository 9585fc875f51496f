package dev.gputopo.operator.mutation;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.operator.mutation.drift.Difference;
import dev.gputopo.operator.mutation.drift.PodDrift;
import dev.gputopo.operator.mutation.pod.PodJson;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A setting that is needed and may not arrive is named in the plan, the warnings and the reason.
 */
class UnreachedTest {
  private static final String SHM = "volumeMounts: [{name: shm, mountPath: /dev/shm}]";

  private static ObjectNode pod(String fields) {
    return Pods.pod(
        "{name: main, %s, %s resources: {limits: {nvidia.com/gpu: 2}}}"
            .formatted(fields, fields.contains("volumeMounts") ? "" : SHM + ","));
  }

  private static Outcome on(String sample, ObjectNode pod) {
    return TestCluster.under("{}").add("node", sample).preview(pod, "node");
  }

  private static void assertUnreached(Outcome outcome, String step) {
    assertThat(outcome.decisions().getFirst().unreached())
        .singleElement()
        .asString()
        .contains(step);
    assertThat(outcome.warnings()).singleElement().asString().contains(step);
    assertThat(outcome.reason()).contains(step);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          image: rayproject/ray-llm, command: [ray, start]                 | engine_kwargs
          image: kserve/huggingfaceserver                                  | predictor's args
          image: 'nvcr.io/nim/meta/llama:1.13'                             | NIM 2 or later
          image: 'nvcr.io/nim/a:2.0', env: [{name: NIM_PASSTHROUGH_ARGS, value: --seed 1}] | sets NIM_PASSTHROUGH_ARGS itself
          image: vllm/vllm-openai, command: [/start.sh]                    | $GPUTOPO_ALL_REDUCE_FLAG
          command: [/usr/sbin/sshd, -De]                                   | give mpirun -x NCCL_P2P_DISABLE=1
          command: [sh, -c, 'service ssh start; sleep infinity']           | give mpirun -x NCCL_P2P_DISABLE=1
          """)
  void itIsReportedOnlyWhereItIsNeeded(String fields, String step) {
    assertUnreached(on("l40s-quad", pod(fields)), step);

    Outcome onNvlink = on("hgx-h100", pod(fields));
    assertThat(onNvlink.decisions().getFirst().unreached()).isEmpty();
    assertThat(onNvlink.warnings()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "command: [torchrun, train.py]",
        "image: verlai/verl-vllm, command: [sh, -c, '/usr/sbin/sshd; torchrun train.py']",
        "command: [vllm, serve, m]",
        "image: 'nvcr.io/nim/meta/llama:2.0.1'",
        "image: kserve/huggingfaceserver, args: [--disable-custom-all-reduce]"
      })
  void aPodThatGetsAllItNeedsStaysQuiet(String fields) {
    Outcome outcome = on("l40s-quad", pod(fields));

    assertThat(outcome.decisions().getFirst().unreached()).isEmpty();
    assertThat(outcome.warnings()).isEmpty();
  }

  @Test
  void anEmbeddedVllmGetsItsVariablesAndKeepsItsCommand() {
    ObjectNode program = pod("command: [python, app.py]");
    program.withObject("/metadata/annotations").put(Keys.ENGINE, "vllm-embedded");

    Outcome outcome = on("l40s-quad", program);

    assertUnreached(outcome, "disable_custom_all_reduce=True");
    assertThat(outcome.decisions().getFirst().argv()).containsExactly("python", "app.py");
    assertThat(outcome.decisions().getFirst().env())
        .containsEntry("VLLM_SKIP_P2P_CHECK", "0")
        .containsEntry("VLLM_ALLREDUCE_USE_SYMM_MEM", "0")
        .containsEntry("VLLM_ALLREDUCE_USE_FLASHINFER", "0");
    assertThat(on("hgx-h100", program).decisions().getFirst().env().keySet())
        .noneMatch(name -> name.startsWith("VLLM_"));
    assertThat(on("l40s-quad", pod("image: nvcr.io/nim/a")).decisions().getFirst().env())
        .containsEntry("NIM_PASSTHROUGH_ARGS", AllReduceFlag.OPTION);
  }

  @ParameterizedTest
  @CsvSource({"NVIDIA H100 PCIe, 1", "NVIDIA L40S, 0", "NVIDIA GB10, 0"})
  void inAMixedFleetVllmsSwitchesAreMissedOnlyOnGpusThatHaveThosePaths(
      String model, int unreached) {
    Decision decision =
        TestCluster.under("{}")
            .add("pcie", TestCluster.withModel(TestCluster.sample("l40s-quad"), model), "{}")
            .add("hgx", "hgx-h100")
            .preview(pod("command: [vllm, serve, m, --enforce-eager]"), "pcie")
            .decisions()
            .getFirst();
    assertThat(decision.env()).doesNotContainKey("VLLM_ALLREDUCE_USE_SYMM_MEM");
    assertThat(decision.unreached())
        .hasSize(unreached)
        .allMatch(text -> text.contains("VLLM_ALLREDUCE_USE_SYMM_MEM=0"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          /launcher/run.sh | {name: l, mountPath: /launcher}                  | {name: launcher}
          /opt/go.sh       | {name: l, mountPath: /opt/go.sh, subPath: run.sh} | {name: launcher}
          /l/bin/go        | {name: l, mountPath: /l/}                        | {name: launcher, items: [{key: run.sh, path: bin/go}]}
          """)
  void aMountedLaunchersOwnVariablesAreLeftToIt(String script, String mount, String configMap) {
    TestCluster cluster =
        TestCluster.under("{}")
            .add("node", "l40s-quad")
            .addObject(
                "{kind: ConfigMap, metadata: {name: launcher}, data: {run.sh: 'export"
                    + " NCCL_P2P_LEVEL=PHB; exec trtllm-serve m'}}");
    ObjectNode pod = pod("command: [bash, %s], volumeMounts: [%s]".formatted(script, mount));
    pod.withArray("/spec/volumes").add(Pods.yaml("{name: l, configMap: %s}".formatted(configMap)));

    assertUnreached(cluster.preview(pod, "node"), "launcher sets NCCL_P2P_LEVEL");
    ObjectNode running = cluster.run(pod, "node");
    assertThat(TestCluster.env(running))
        .doesNotContainKeys(Variables.P2P_DISABLE, Variables.P2P_LEVEL);
    assertThat(cluster.drift(running).state()).isEqualTo(PodDrift.State.PARTLY_TUNED);
  }

  @Test
  void aPodThatLandsOnANodeWhichCameLaterSaysWhatItLacks() {
    TestCluster cluster = TestCluster.under("{}").add("hgx", "hgx-h100");
    ObjectNode created = cluster.create(Pods.pod(Pods.VLLM.replace("m]", "--config, a.yaml]")));

    ObjectNode pod = cluster.add("pcie", "l40s-quad").bind(created, "pcie");

    assertThat(new PodJson(pod).annotation(Keys.REASON))
        .contains("custom all-reduce stays on", "recreate the pod", "/dev/shm");
    assertThat(cluster.drift(pod).differences())
        .map(Difference::name)
        .containsExactlyInAnyOrder(Variables.ENGINE_FLAG, "/dev/shm");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          vllm, serve, m                                                                   | H100 PCIe | l40s-quad | fuse_allreduce_rms
          vllm, serve, m                                                                   | L40S      | l40s-quad |
          vllm, serve, m                                                                   | H100      | hgx-h100  |
          vllm, serve, m, -cc.pass_config.fuse_allreduce_rms=false                         | H100 PCIe | l40s-quad |
          python, -m, sglang.launch_server                                                 | H200 NVL  | l40s-quad | --enforce-disable-flashinfer-allreduce-fusion
          python, -m, sglang.launch_server, --enforce-disable-flashinfer-allreduce-fusion  | H200 NVL  | l40s-quad |
          trtllm-serve, m, --tp_size=2                                                     | L40S      | l40s-quad | allreduce_strategy: NCCL
          sh, -c, 'exec trtllm-serve serve m'                                              | L40S      | l40s-quad | allreduce_strategy: NCCL
          trtllm-serve, m                                                                  | H100      | hgx-h100  |
          """)
  void anEnginesOwnAllReduceIsNamedWithItsSwitchAndNeverInjected(
      String command, String model, String sample, String step) {
    Decision decision =
        TestCluster.under("{allocator: {expandableSegments: Training}}")
            .add("node", TestCluster.withModel(TestCluster.sample(sample), "NVIDIA " + model), "{}")
            .preview(pod("command: [" + command + "]"), "node")
            .decisions()
            .getFirst();

    assertThat(decision.unreached())
        .hasSize(step == null ? 0 : 1)
        .allMatch(text -> text.contains(step));
    if (step != null) {
      assertThat(decision.argv().toString()).doesNotContain(step);
    }
    if (command.contains("trtllm")) {
      assertThat(decision.argv().toString()).doesNotContain("disable-custom", "--dtype");
      assertThat(decision.env()).doesNotContainKey("PYTORCH_CUDA_ALLOC_CONF");
    }
  }
}
