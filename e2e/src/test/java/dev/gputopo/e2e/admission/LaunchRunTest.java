package dev.gputopo.e2e.admission;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.e2e.support.ClusterTest;
import dev.gputopo.e2e.support.LaunchSandbox;
import dev.gputopo.e2e.support.RandomScript;
import dev.gputopo.e2e.support.Shell;
import dev.gputopo.e2e.support.Sizes;
import dev.gputopo.operator.crd.PolicySchema;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.mutation.Outcome;
import dev.gputopo.operator.mutation.PodPreview;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ManifestClusterView;
import dev.gputopo.operator.view.OfflineClusterView;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Judges a mutation by running the command before and after it, under real bash and dash. */
class LaunchRunTest {
  private static final Path WORKLOADS = Shell.ROOT.resolve("../shared/workloads");
  private static final YAMLMapper YAML = new YAMLMapper();
  private static final Policy POLICY = PolicySchema.defaultPolicy();
  private static final NodeInfo NO_P2P = NodeInfo.of("node", ClusterTest.sample("rtx4090-pair"));
  private static final NodeInfo NVLINK = NodeInfo.of("node", ClusterTest.sample("hgx-h100"));

  @TempDir Path directory;
  private LaunchSandbox stage;

  @BeforeEach
  void setStage() {
    stage = new LaunchSandbox(directory);
  }

  private static Outcome settle(JsonNode pod, NodeInfo node) throws IOException {
    JsonNode template =
        YAML.readTree(
            "{kind: ResourceClaimTemplate, metadata: {name: two-gpus}, spec: {spec: {devices:"
                + " {requests: [{name: a, exactly: {deviceClassName: gpu.nvidia.com, count:"
                + " 2}}]}}}}");
    return new PodPreview(
            new ManifestClusterView(
                new OfflineClusterView(List.of(POLICY), node), List.of(template), "default"))
        .onNode((ObjectNode) pod, "default", "node");
  }

  private static ObjectNode pod(String... argv) throws IOException {
    var pod =
        (ObjectNode)
            YAML.readTree(
                """
                spec:
                  containers:
                    - name: server
                      image: example/custom
                      resources: {limits: {nvidia.com/gpu: 2}}
                      env:
                        - {name: MODEL, value: model}
                        - {name: EXTRA_ARGS, value: --seqs 32}
                        - {name: SECRET, valueFrom: {secretKeyRef: {name: a, key: b}}}
                """);
    Stream.of(argv).forEach(pod.withArray("/spec/containers/0/command")::add);
    return pod;
  }

  private static List<JsonNode> argv(JsonNode pod) {
    return Stream.of("command", "args").flatMap(field -> pod.findValues(field).stream()).toList();
  }

  /**
   * Returns whether the command was changed. If so, every server has the flag once where it is
   * wanted, and nothing else differs.
   */
  private boolean judge(JsonNode pod, String container, List<String> shells, boolean wellFormed)
      throws Exception {
    ObjectNode flagged = settle(pod, NO_P2P).pod();
    Outcome unflagged = settle(pod, NVLINK);
    if (argv(flagged).equals(argv(pod))) {
      return false;
    }
    assertThat(settle(flagged, NO_P2P).pod()).as("mutated twice").isEqualTo(flagged);
    String standIn =
        unflagged.decisions().getFirst().env().getOrDefault("GPUTOPO_ENGINE_FLAG", "no stand-in");
    for (String sh : shells) {
      String what = "%s: %s".formatted(sh, argv(flagged));
      LaunchSandbox.Run before = stage.run(pod, container, sh, "hunter2");
      LaunchSandbox.Run after = stage.run(flagged, container, sh, "hunter2");
      assertThat(after.without(LaunchSandbox.FLAG)).as(what).isEqualTo(before);
      assertThat(stage.run(unflagged.pod(), container, sh, "hunter2").without(standIn))
          .as(what)
          .isEqualTo(before);
      assertThat(after.servers())
          .as(what)
          .allMatch(server -> Collections.frequency(server, LaunchSandbox.FLAG) == 1);
      assertThat(!wellFormed || !after.servers().isEmpty()).as("a server ran: " + what).isTrue();
    }
    return true;
  }

  @TestFactory
  List<DynamicTest> eachPublicWorkloadMeetsItsExpectLine() throws IOException {
    assumeThat(WORKLOADS).isDirectory();
    try (Stream<Path> files = Files.list(WORKLOADS)) {
      return files
          .filter(file -> file.toString().endsWith(".yaml"))
          .map(
              file ->
                  dynamicTest(file.getFileName().toString(), () -> check(Files.readString(file))))
          .toList();
    }
  }

  private void check(String text) throws Exception {
    JsonNode pod = YAML.readTree(text);
    String expect = text.replaceAll("(?s).*# expect: (\\S+).*", "$1");
    String name = text.replaceAll("(?s).*# container: (\\S+).*", "$1");
    Outcome outcome = settle(pod, NO_P2P);
    if (expect.equals("untouched")) {
      assertThat(outcome.pod()).isEqualTo(pod);
      return;
    }
    assertThat(outcome.decisions())
        .singleElement()
        .matches(
            decision ->
                decision.container().equals(name)
                    && decision.env().get("NCCL_P2P_DISABLE").equals("1"));
    assertThat(judge(pod, name, LaunchSandbox.SHELLS, true)).isEqualTo(expect.equals("flag"));
    assertThat(outcome.pod().at("/spec/initContainers")).isEqualTo(pod.at("/spec/initContainers"));
    assertThat(outcome.pod().at("/spec/containers"))
        .containsAll(
            pod.at("/spec/containers")
                .valueStream()
                .filter(other -> !other.path("name").asText().equals(name))
                .toList());
  }

  @Test
  void generatedScriptsDifferOnlyByTheFlag() throws Exception {
    var scripts = new RandomScript(new Random(1));
    int changed = 0;
    int tries = Sizes.SCRIPTS;
    for (int i = 0; i < tries; i++) {
      boolean bash = i % 3 == 0;
      changed +=
          judge(
                  pod("sh", "-c", scripts.next(bash), "name", "--tp", "2"),
                  "server",
                  bash ? List.of("bash") : LaunchSandbox.SHELLS,
                  false)
              ? 1
              : 0;
    }
    assertThat(changed).as("scripts that got the flag").isGreaterThan(tries * 9 / 10);
  }

  @Test
  void damagedScriptsDoNotDifferByMore() throws Exception {
    var scripts = new RandomScript(new Random(2));
    int changed = 0;
    for (int i = 0; i < Sizes.SCRIPTS; i++) {
      changed +=
          judge(
                  pod("sh", "-c", scripts.damaged(i % 3 == 0), "name", "--tp", "2"),
                  "server",
                  LaunchSandbox.SHELLS,
                  false)
              ? 1
              : 0;
    }
    assertThat(changed).isPositive();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "sh -ec",
        "sh -c -e",
        "sh -e -c --",
        "bash -euxo pipefail -c",
        "bash -co pipefail",
        "bash --noprofile --norc +x -O extglob -c",
        "tini -- env A=1 dash -c"
      })
  void theShellsOptionsMayBeSpelledInAnyWay(String shell) throws Exception {
    String[] argv =
        Stream.concat(Stream.of(shell.split(" ")), Stream.of("exec vllm serve model"))
            .toArray(String[]::new);

    assertThat(judge(pod(argv), "server", LaunchSandbox.SHELLS, true)).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "exec \"$@\"",
        "CMD='vllm serve model'; exec $CMD --port 1",
        "CMD='vllm serve model'; eval \"$CMD\"",
        "PY=python3; [ -x nothing ] && PY=python; $PY -m sglang.launch_server",
        "if [ \"${RANK:-0}\" = 0 ]; then vllm serve model; else vllm serve model --headless; fi;"
            + " vllm serve again",
        "bash -c \"dash -c 'vllm serve \\\"a b\\\"'\"",
        "echo --disable-custom-all-reduce is not passed; vllm serve model",
        "cat >README <<'EOF'\nStarted with vllm serve model\nEOF\ncat README; vllm serve model",
        "cat <<EOF >>notes\nvllm serve $MODEL\nEOF\nexec vllm serve model",
        "tee notes <<EOF\nvllm serve model\nEOF\nvllm serve model",
        "ionice -t -c 3 bash -c 'vllm serve model'"
      })
  void indirectLaunchesGetTheFlag(String script) throws Exception {
    assertThat(
            judge(
                pod("sh", "-c", script, "--", "vllm", "serve", "model"),
                "server",
                LaunchSandbox.SHELLS,
                true))
        .isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "cat >run <<EOF\nvllm serve model\nEOF\nsh run",
        "LOG=$(vllm serve model)",
        "vllm() { other \"$@\"; }; vllm serve model",
        "ssh worker vllm serve model; vllm serve model",
        "vllm serve -- model",
        "vllm serve $ARGS_OF_THE_IMAGE",
        "vllm serve model \\",
        "vllm serve 'model",
        "cat <<'\"END'\nEND\nvllm serve model",
        "vllm serve model 2\\\n>log",
        "vllm serve model &>log --port 1",
        "IFS=-; vllm serve model",
        "CMD=(vllm serve model); CMD[1]=bench; \"${CMD[@]}\"",
        "cat >run <<EOF\nvllm serve model\nEOF\nvllm serve model; sh ./run",
        "cat <<EOF | sh\nvllm serve model\nEOF\nvllm serve model",
        "cat >notes <<EOF\n$(vllm serve model)\nEOF\nvllm serve model",
        "env -i sh -c 'vllm serve model'",
        "env -iv sh -c 'vllm serve model'",
        "vllm serve a; python3 -m sglang.launch_server"
      })
  void whatIsUncertainGetsEnvAndAWarning(String script) throws IOException {
    ObjectNode pod = pod("sh", "-c", script);

    Outcome outcome = settle(pod, NO_P2P);

    assertThat(argv(outcome.pod())).isEqualTo(argv(pod));
    assertThat(outcome.warnings())
        .anyMatch(warning -> warning.contains("custom all-reduce stays on"));
    assertThat(outcome.decisions().getFirst().env())
        .containsEntry("NCCL_P2P_DISABLE", "1")
        .containsEntry("PYTORCH_CUDA_ALLOC_CONF", "max_split_size_mb:512");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "vllm serve model --disable_custom_all_reduce",
        "CMD=(vllm serve model); [ -e x ] && CMD+=(--no-disable-custom-all-reduce); \"${CMD[@]}\"",
        "vllm serve model '--no-disable-custom-all-reduce'",
        "F=--disable-custom-all-reduce; vllm serve model $F",
        "[ -e x ] && F=--disable-custom-all-reduce; vllm serve model $F",
        "[ -e x ] && F=--no-disable-custom-all-reduce; vllm serve model --a-new-switch $F",
        "vllm serve a --disable-custom & vllm serve b"
      })
  void aUsersOwnChoiceKeepsTheScriptAndNeedsNoWarning(String script) throws IOException {
    ObjectNode pod = pod("sh", "-c", script);

    Outcome outcome = settle(pod, NO_P2P);

    assertThat(argv(outcome.pod())).isEqualTo(argv(pod));
    assertThat(outcome.warnings()).noneMatch(warning -> warning.contains("env only"));
  }

  @Test
  void whatTheManifestDoesNotShowComesAfterTheFlag() throws Exception {
    Outcome outcome = settle(pod("sh", "-c", "vllm serve model --names a $SECRET"), NO_P2P);

    assertThat(
            stage
                .run(outcome.pod(), "server", "dash", "b --no-disable-custom-all-reduce")
                .servers())
        .containsExactly(
            List.of(
                "vllm",
                "serve",
                "model",
                LaunchSandbox.FLAG,
                "--names",
                "a",
                "b",
                "--no-disable-custom-all-reduce"));
    assertThat(outcome.decisions().getFirst().env().get("PYTORCH_CUDA_ALLOC_CONF"))
        .doesNotContain("expandable");
    assertThat(
            settle(pod("sh", "-c", "vllm serve model \"$@\"", "sh", "$(OF_ENV_FROM)"), NO_P2P)
                .decisions()
                .getFirst()
                .argv())
        .contains("vllm serve model " + AllReduceFlag.SCRIPT_WORD + " \"$@\"");
    assertThat(
            stage
                .run(
                    settle(pod("sh", "-c", "vllm serve model --key $(SECRET)"), NO_P2P).pod(),
                    "server",
                    "dash",
                    "hunter2\n")
                .servers()
                .getFirst())
        .contains(LaunchSandbox.FLAG);
  }

  @Test
  void anOpaqueScriptCanExpandTheVariable() throws Exception {
    ObjectNode pod =
        pod(
            "sh",
            Files.writeString(
                    directory.resolve("start"),
                    "exec vllm serve model ${GPUTOPO_ALL_REDUCE_FLAG:-}")
                .toString());

    assertThat(stage.run(settle(pod, NO_P2P).pod(), "server", "dash", "").servers())
        .containsExactly(List.of("vllm", "serve", "model", LaunchSandbox.FLAG));
    assertThat(stage.run(settle(pod, NVLINK).pod(), "server", "dash", "").servers())
        .containsExactly(List.of("vllm", "serve", "model"));
    assertThat(
            judge(
                pod("sh", "-c", "vllm serve model $GPUTOPO_ALL_REDUCE_FLAG"),
                "server",
                LaunchSandbox.SHELLS,
                true))
        .as("added again")
        .isFalse();
  }

  @Test
  void anAnnotationNamesTheEngineBehindALauncher() throws Exception {
    ObjectNode pod =
        pod(
            "sh",
            Files.writeString(
                    directory.resolve("start"), "exec vllm serve model --dtype half \"$@\"")
                .toString(),
            "-tp",
            "2");
    assertThat(judge(pod, "server", LaunchSandbox.SHELLS, true)).isFalse();

    pod.withObject("/metadata/annotations").put("gputopo.dev/engine", "server = vLLM");

    assertThat(judge(pod, "server", LaunchSandbox.SHELLS, true)).isTrue();
    assertThat(settle(pod, NVLINK).decisions().getFirst().argv())
        .endsWith("--tensor-parallel-size=2");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "CMD=(vllm serve model); \"${CMD[@]}\"",
        "ARGS=(model --port 1); exec vllm serve \"${ARGS[@]}\"",
        "CMD=(vllm serve 'a b'\n"
            + "  --port 1 # the port\n"
            + "); CMD+=(--seqs \"$MODEL\"); exec \"${CMD[@]}\" >log",
        "CMD=(python3 -m sglang.launch_server); if [ -n \"$MODEL\" ]; then CMD+=(--port 1); fi;"
            + " ${CMD[*]}"
      })
  void anArrayThatTheScriptBuiltIsFollowed(String script) throws Exception {
    assertThat(judge(pod("bash", "-c", script), "server", List.of("bash"), true)).isTrue();
  }
}
