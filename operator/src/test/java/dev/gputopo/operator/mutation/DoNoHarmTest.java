package dev.gputopo.operator.mutation;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.tuning.AllocatorConf;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.drift.PodDrift;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a pod must not get, on the kinds of node and command where it would hurt. */
class DoNoHarmTest {
  private static final String TRAINER = Pods.VLLM.replace("vllm, serve, m", "torchrun, train.py");
  private static final String SHM_VOLUME = "/spec/volumes/0/emptyDir/medium";

  private static Outcome on(String sample, String policy, ObjectNode pod) {
    return TestCluster.under(policy).add("node", sample).preview(pod, "node");
  }

  private static Map<String, String> env(Outcome outcome) {
    return outcome.decisions().getFirst().env();
  }

  private static ObjectNode with(ObjectNode pod, String spec) {
    pod.withObject("/spec").setAll(Pods.yaml(spec));
    return pod;
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "{} | hgx-h100 | XGMI | max_split_size_mb:512",
        "{mode: ForceOn} | rtx4090-pair | XGMI | max_split_size_mb:512",
        "{} | rtx4090-pair | '' | max_split_size_mb:512"
      })
  void amdGetsRcclsLevelAndNoExpandableSegments(
      String spec, String sample, String level, String allocator) {
    Outcome outcome =
        TestCluster.under(spec.replace("{", "{resourceNames: [amd.com/gpu], "))
            .add("node", TestCluster.sample(sample, "{vendor: amd}"), "{}")
            .preview(Pods.pod(Pods.VLLM.replace("nvidia", "amd")), "node");

    assertThat(env(outcome))
        .containsEntry(Variables.P2P_LEVEL, level)
        .containsEntry(Variables.ALLOCATOR, allocator)
        .doesNotContainKey("VLLM_ALLREDUCE_USE_SYMM_MEM");
  }

  @Test
  void wsl2GetsNoExpandableSegments() {
    TestCluster cluster =
        TestCluster.under("{allocator: {expandableSegments: Training}}")
            .add("node", TestCluster.sample("rtx4090-pair", "{wsl2: true}"), "{}");

    assertThat(env(cluster.preview(Pods.pod(Pods.VLLM), "node")))
        .containsEntry(Variables.ALLOCATOR, AllocatorConf.PLAIN);
    assertThat(env(cluster.preview(Pods.pod(TRAINER), "node")))
        .doesNotContainKey(Variables.ALLOCATOR);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "sglang, serve, --model-path, m, --tp-size, '2' | '' | false",
        "sh, -c, sglang serve --model-path m | '' | false",
        "sglang, serve, --model-type, diffusion | sglang | false",
        "sglang, serve, --model-path, m | sglang | true",
        "sh, -c, sglang serve --model-path m --mem-fraction-static 0.8 | '' | true"
      })
  void sglangServeIsEditedOnlyForALanguageModel(String command, String annotation, boolean edited) {
    ObjectNode pod = Pods.pod(Pods.VLLM.replace("vllm, serve, m", command));
    pod.withObject("/metadata/annotations").put(Keys.ENGINE, annotation);

    Outcome outcome = on("l40s-quad", "{}", pod);

    assertThat(outcome.decisions().getFirst().argv().toString().contains(AllReduceFlag.OPTION))
        .isEqualTo(edited);
    assertThat(outcome.decisions().getFirst().unreached()).hasSize(edited ? 0 : 1);
    assertThat(env(outcome)).containsEntry(Variables.ALLOCATOR, AllocatorConf.PLAIN);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "-tp, '2', -pp, '2' | false",
        "-tp, '4' | true",
        "-pp, '2' | true",
        "--tensor_parallel_size=2 | false"
      })
  void twoBridgedPairsAreJudgedByTheTensorParallelSize(String options, boolean flagged) {
    ObjectNode pod =
        Pods.pod(Pods.VLLM.replace("m]", "m, " + options + "]").replace("gpu: 2", "gpu: 4"));

    assertThat(
            on("rtx3090-two-bridges", "{}", pod)
                .decisions()
                .getFirst()
                .argv()
                .contains(AllReduceFlag.OPTION))
        .isEqualTo(flagged);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "l40s-quad    | {}                  | true",
        "l40s-quad    | {shmSize: None}     | false",
        "l40s-quad    | {pcieP2P: Reported} | false",
        "hgx-h100     | {}                  | false",
        "hgx-h100     | {mode: ForceOff}    | true",
        "hgx-h100     | {shmSize: 1Gi}      | true",
        "rtx4090-pair | {}                  | false"
      })
  void sharedMemoryIsAddedOnlyWhereOfferedP2pMayBeTurnedOff(
      String sample, String policy, boolean added) {
    assertThat(on(sample, policy, Pods.pod(TRAINER)).pod().at(SHM_VOLUME).asText())
        .isEqualTo(added ? "Memory" : "");
  }

  @Test
  void everyContainerThatSharedTheDefaultSharesTheNewOne() {
    ObjectNode pod =
        with(
            Pods.pod(
                TRAINER,
                "{name: sidecar}",
                "{name: own, volumeMounts: [{name: v, mountPath: /dev/shm}]}"),
            "{initContainers: [{name: init}]}");

    Outcome outcome = on("l40s-quad", "{}", pod);

    assertThat(outcome.pod().findValues("volumeMounts"))
        .map(mounts -> mounts.findValuesAsText("name"))
        .containsExactly(
            List.of("gputopo-shm"), List.of("gputopo-shm"), List.of("v"), List.of("gputopo-shm"));
    assertThat(outcome.warnings()).isEmpty();
    assertThat(on("hgx-h100", "{}", outcome.pod()).pod().toString()).doesNotContain("gputopo-shm");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "volumeMounts: [{name: v, mountPath: dev/shm/}]",
        "volumeMounts: [{name: v, mountPath: //dev/./x/../shm}]",
        "volumeMounts: [{name: v, mountPath: /dev}]",
        "volumeMounts: [{name: v, mountPath: /dev/shm/cache}]",
        "volumeDevices: [{name: v, devicePath: /dev/shm}]"
      })
  void sharedMemoryNeverClashesWithAMountOrADevice(String field) {
    assertThat(
            on(
                    "l40s-quad",
                    "{shmSize: 1Gi}",
                    Pods.pod(TRAINER.replace("command", field + ", command")))
                .pod()
                .toString())
        .doesNotContain("gputopo-shm");
  }

  @Test
  void aPodWithHostIpcGetsNoSharedMemory() {
    assertThat(
            on("l40s-quad", "{}", with(Pods.pod(TRAINER), "{hostIPC: true}"))
                .pod()
                .at(SHM_VOLUME)
                .isMissingNode())
        .isTrue();
  }

  @ParameterizedTest
  @CsvSource({"60, true", "55, false"})
  void aScriptIsNotEditedPastTheKernelsLimit(int room, boolean edited) {
    String start = "vllm serve m #é";
    ObjectNode pod = Pods.pod(Pods.VLLM.replace("vllm, serve, m", "sh, -c"));
    pod.withArray("/spec/containers/0/args")
        .add(start + "x".repeat((128 << 10) - room - start.getBytes(UTF_8).length));

    Outcome outcome = on("l40s-quad", "{}", pod);

    assertThat(outcome.pod().at("/spec/containers/0/args/0").asText().getBytes(UTF_8).length)
        .isLessThan(128 << 10);
    assertThat(outcome.decisions().getFirst().unreached().toString().contains("128 KiB"))
        .isEqualTo(!edited);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "envFrom: [{configMapRef: {name: settings}}]",
        "envFrom: [{prefix: NVLINK_, configMapRef: {name: settings}}]",
        "env: [{name: NVLINK_MODE, valueFrom: {configMapKeyRef: {name: settings, key: MODE}}}]"
      })
  void aModeInAConfigMapIsHonouredAlsoAtBinding(String source) {
    TestCluster cluster =
        TestCluster.under("{}")
            .add("node", "hgx-h100")
            .addObject(
                "{kind: ConfigMap, metadata: {name: settings}, data: {NVLINK_MODE: force_off, MODE:"
                    + " force_off, VLLM_API_KEY: hunter2}}");

    ObjectNode pod =
        cluster.run(Pods.pod(Pods.VLLM.replace("command", source + ", command")), "node");

    assertThat(TestCluster.env(pod)).containsEntry(Variables.P2P_DISABLE, "1");
    assertThat(pod.toString()).doesNotContain("hunter2");
    assertThat(cluster.drift(pod).state()).isEqualTo(PodDrift.State.TUNED);
  }

  @Test
  void aLabelThatAControllerMaySelectOnIsNeverChangedOrRemoved() {
    ObjectNode copied = Pods.pod(Pods.VLLM);
    copied
        .withObject("/metadata")
        .setAll(
            Pods.yaml(
                "{labels: {gputopo.dev/policy: old, gputopo.dev/group: abc}, ownerReferences:"
                    + " [{controller: true, uid: set}]}"));
    TestCluster cluster = TestCluster.under("{}").add("node", "rtx4090-pair");

    ObjectNode pod = cluster.run(copied, "node");

    assertThat(pod.at("/metadata/labels")).isEqualTo(copied.at("/metadata/labels"));
    assertThat(Pods.stored(pod))
        .extracting(PodInfo::policy, PodInfo::group, PodInfo::stage)
        .containsExactly("p", "", PodInfo.Stage.TUNED);
    assertThat(new TestCluster().admit(copied)).isEqualTo(copied);
  }

  @Test
  void trustedP2pThatNcclsDefaultLevelDoesNotUseIsNamed() {
    assertThat(on("l40s-quad", "{pcieP2P: Reported}", Pods.pod(TRAINER)).reason())
        .contains("shared memory", "p2pLevel");
    assertThat(on("l40s-quad", "{pcieP2P: Reported, p2pLevel: SYS}", Pods.pod(TRAINER)).reason())
        .doesNotContain("shared memory");
  }

  @Test
  void geForceCardsGetTrustedP2pButNoCustomAllReduce() {
    NodeTopology cards =
        TestCluster.withModel(
            TestCluster.sample("rtx4090-pair", "{p2p: ['', 'PASS']}"), "NVIDIA GeForce RTX 4090");
    Function<String, Map<String, String>> under =
        spec ->
            env(
                TestCluster.under(spec)
                    .add("node", cards, "{}")
                    .preview(Pods.pod(Pods.VLLM), "node"));

    assertThat(under.apply("{}"))
        .containsEntry(Variables.P2P_DISABLE, "0")
        .containsEntry(Variables.ENGINE_FLAG, AllReduceFlag.OPTION);
    assertThat(under.apply("{mode: PcieP2P}")).containsEntry(Variables.ENGINE_FLAG, "--dtype=auto");
  }
}
