package dev.gputopo.cli.command;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gputopo.cli.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code explain} on a whole repository and several kinds of node. */
class ExplainGateTest {
  private static final String POD =
      """
      apiVersion: v1
      kind: Pod
      metadata: {name: chat}
      spec:
        containers:
        - name: server
          command: [vllm, serve, m]
          resources: {limits: {nvidia.com/gpu: 2}}
          volumeMounts: [{name: shm, mountPath: /dev/shm}]
        volumes: [{name: shm, emptyDir: {medium: Memory}}]
      """;

  /** Its engine runs in a process that no flag reaches, which matters only without NVLink. */
  private static final String UNREACHED =
      POD.replace(
          "command: [vllm, serve, m]",
          "image: rayproject/ray-llm:2\n    command: [ray, start, --block]");

  @TempDir Path repository;

  private String write(String name, String text) throws IOException {
    Path file = repository.resolve(name);
    Files.createDirectories(file.getParent());
    return Files.writeString(file, text).toString();
  }

  private Run gate(String... more) {
    return Run.of(
        Stream.concat(
                Stream.of(
                    "explain",
                    "--strict",
                    "-f",
                    repository.toString(),
                    "--from",
                    Run.sample("hgx-h100"),
                    "--from",
                    Run.sample("l40s-quad")),
                Stream.of(more))
            .toArray(String[]::new));
  }

  @Test
  void eachWorkloadGetsARowForEachNodeAndOtherFilesAreSkippedQuietly() throws IOException {
    write("a/b/chat.YML", POD);
    write("service.yaml", "kind: Service\n");
    write("package.json", "{\"name\": \"a\"}");
    write("empty.yaml", "");
    write("README.md", "{{ not: yaml");
    write(".git/broken.yaml", "{{ not: yaml");
    Files.createSymbolicLink(repository.resolve("a/loop"), repository);

    Run run = gate();

    assertThat(run.code()).as(run.err()).isZero();
    assertThat(run.err()).isEmpty();
    assertThat(run.out().lines())
        .satisfiesExactly(
            heading -> assertThat(heading).startsWith("FILE"),
            row -> assertThat(row).matches(".*chat.YML +Pod/chat .*hgx-h100.* nvlink +tuned"),
            row -> assertThat(row).matches(".*chat.YML +Pod/chat .*l40s-quad.* no-p2p +tuned"));
    assertThat(gate("-o", "wide").out())
        .contains(run.out(), "NCCL_P2P_DISABLE=1", "NCCL_P2P_LEVEL=NVL");
    assertThat(gate("-o", "json").json().get("pods"))
        .map(pod -> pod.at("/decisions/0/profile").asText())
        .containsExactly("nvlink", "no-p2p");
  }

  @Test
  void strictFailsOnAWarningAndNamesItsFileAndNode() throws IOException {
    String file = write("ray.yaml", UNREACHED);

    Run run = gate();

    assertThat(run.code()).isOne();
    assertThat(run.err())
        .contains(file + ": Pod/chat on " + Run.sample("l40s-quad"))
        .doesNotContain("hgx-h100");
    assertThat(run.out()).contains("partly tuned; 1 warning");
    assertThat(Run.of("explain", "-f", file, "--from", Run.sample("l40s-quad")).code()).isZero();
  }

  @Test
  void aNoteAndAnAcceptedProblemPassTheGate() throws IOException {
    write(
        "a.yaml",
        POD.replace("spec:", "spec:\n  schedulerName: hami-scheduler")
            .replace(
                "    command", "    env: [{name: NCCL_IB_DISABLE, value: 'true'}]\n    command")
            .replace(
                "{name: chat}", "{name: chat, annotations: {gputopo.dev/ignore: misread-value}}"));

    assertThat(gate().out()).containsOnlyOnce("HAMi preloads");
    assertThat(gate("-o", "json").json().get("advice").toString())
        .contains("CUDA_DISABLE_CONTROL")
        .doesNotContain("NCCL_IB_DISABLE");
  }

  @Test
  void aBadFileOrObjectIsNamedAndHidesNothing() throws IOException {
    String broken = write("a.yaml", "a: [\n");
    String mixed =
        write(
            "b.yaml",
            POD.replace("[vllm, serve, m]", "vllm").replace("chat", "wrong") + "---\n" + POD);

    Run run = gate("-f", repository.resolve("absent.yaml").toString());

    assertThat(run.code()).isEqualTo(2);
    assertThat(run.err()).contains(broken + ": line 2", mixed + ": Pod/wrong: ", "absent.yaml");
    assertThat(run.out()).contains("Pod/chat");
  }

  @Test
  void whatWasNotCheckedDoesNotPass() throws IOException {
    gate().assertRefused("found 0");

    write("chart/Chart.yaml", "name: a");
    write("chart/templates/pod.yaml", "{{ not: yaml");
    write(
        "nim.yaml",
        "{apiVersion: apps.nvidia.com/v1alpha1, kind: NIMService, metadata: {name: a}}");
    write("huge.yaml", POD.replace("gpu: 2", "gpu: 16"));
    Run run = gate();

    assertThat(run.code()).isOne();
    assertThat(run.err())
        .contains(
            "helm template",
            "NIMService/a is not previewed",
            "fits none of these nodes",
            "3 warnings");
  }

  @Test
  void aPodThatFitsOnlySomeNodesPasses() throws IOException {
    write("a.yaml", POD.replace("gpu: 2", "gpu: 8"));

    Run run = gate();

    assertThat(run.code()).as(run.err()).isZero();
    assertThat(run.out()).contains("does not land: the pod asks for 8 GPUs and the node has 4");
  }

  @Test
  void aConfigMapInAnotherFileCountsButTheFilesOwnWins() throws IOException {
    String pod =
        POD.replace("    command", "    envFrom: [{configMapRef: {name: m}}]\n    command");
    write("a.yaml", "{kind: ConfigMap, metadata: {name: m}, data: {NCCL_P2P_LEVEL: PHB}}");
    write("b.yaml", pod);
    write("c.yaml", pod + "---\n{kind: ConfigMap, metadata: {name: m}}");

    JsonNode pods = new ObjectMapper().readTree(gate("-o", "json").out()).get("pods");

    assertThat(pods)
        .map(one -> one.at("/decisions/0/env").has("NCCL_P2P_LEVEL"))
        .containsExactly(false, false, true, true);
  }

  @Test
  void thePoolFollowsThePodsSelector() throws IOException {
    write("a.yaml", POD.replace("spec:", "spec:\n  nodeSelector: {pool: a}"));
    String policy =
        write(
            "policy.yaml",
            "{apiVersion: gputopo.dev/v1alpha1, kind: GpuTopologyPolicy, metadata: {name: p}, spec:"
                + " {nodePools: [{name: fast, nodeSelector: {matchLabels: {pool: a}}, env:"
                + " {NCCL_SOCKET_IFNAME: eth7}}]}}");

    assertThat(gate("--policy", policy, "-o", "wide").out())
        .containsPattern("fast +nvlink")
        .contains("pool fast", "NCCL_SOCKET_IFNAME=eth7");
  }

  @Test
  void optionsThatConflictAreRefused() {
    gate("--fleet").assertRefused("--from or --fleet, not both");
    gate("-l", "a=b").assertRefused("needs --fleet");
    gate("-f", "-", "--from", "-").assertRefused("only one input");
  }

  private static Run strict(String manifest) {
    return Run.piped(
        manifest,
        "explain",
        "--strict",
        "-f",
        "-",
        "--from",
        Run.sample("hgx-h100"),
        "--from",
        Run.sample("l40s-quad"));
  }

  private static String gpuPod(String name, String ignored, String container) {
    return "---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {gputopo.dev/ignore: '%s'}}, spec: {containers: [{name: c, image: i, %s}]}}\n"
        .formatted(name, ignored, container);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          misspelt-variable | env: [{name: NCCL_SOCKET_IFNMAE, value: eth0}], resources: {limits: {nvidia.com/gpu: 2}}
          unreached         | image: rayproject/ray-llm, command: [ray, start, --block], resources: {limits: {nvidia.com/gpu: 2}}
          """)
  void strictFailsOnAProblemUntilItsAuthorAcceptsIt(String check, String container) {
    String own =
        container.contains("image:")
            ? gpuPod("p", "%s", container).replace("image: i, ", "")
            : gpuPod("p", "%s", container);

    assertThat(strict(own.formatted("another")).code()).isOne();
    assertThat(strict(own.formatted("another, " + check)))
        .matches(run -> run.code() == 0, "passes");
  }

  @Test
  void strictFailsOnGpusThatNoPolicyCovers() {
    String pod = gpuPod("p", "", "resources: {limits: {amd.com/gpu: 2}}");

    Run run = Run.piped(pod, "explain", "--strict", "-f", "-", "--from", Run.sample("hgx-h100"));

    assertThat(run.code()).isOne();
    assertThat(run.out()).contains("no policy that selects it covers the GPUs");
  }

  @Test
  void podsWithoutGpusTakeOneLineInAll() {
    String others =
        IntStream.range(0, 50)
            .mapToObj(number -> gpuPod("web-" + number, "", "args: [a]"))
            .collect(joining());

    Run run = strict(gpuPod("engine", "", "resources: {limits: {nvidia.com/gpu: 2}}") + others);

    assertThat(run.code()).as(run.err()).isZero();
    assertThat(run.out()).hasLineCount(5).doesNotContain("web-").contains("50 pods have no GPUs");
  }

  @ParameterizedTest
  @CsvSource({
    "mistakes-pass-the-gate, '', 1, NCCL_SOCKET_IFNAME",
    "engine-without-shm, '', 1, /dev/shm",
    "privileged-sees-all-gpus, '', 1, sees all 8 GPUs",
    "efa-not-requested, a10g-x4, 1, no EFA device",
    "rdma-without-ipc-lock, '', 0, IPC_LOCK"
  })
  void aSharedManifestGetsItsAdvice(String name, String machine, int code, String words)
      throws IOException {
    Path cases = Run.ROOT.resolveSibling("shared/cases");
    assumeThat(cases).isDirectory();

    Run run =
        Run.of(
            "explain",
            "--strict",
            "--output=json",
            "-f",
            cases.resolve(name + ".yaml").toString(),
            "--from",
            machine.isEmpty()
                ? Run.sample("hgx-h100")
                : cases.resolve("machines/" + machine + ".txt").toString());

    assertThat(run.code()).isEqualTo(code);
    assertThat(new ObjectMapper().readTree(run.out()).get("advice").toString()).contains(words);
  }
}
