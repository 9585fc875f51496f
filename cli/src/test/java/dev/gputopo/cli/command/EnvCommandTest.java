package dev.gputopo.cli.command;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.cli.HostRun;
import dev.gputopo.cli.Run;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.TopologyAnnotation;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Judged by what a real shell holds after the eval. */
class EnvCommandTest {
  private static final String PLAIN = "max_split_size_mb:512";
  private static final String ALLOCATOR = "PYTORCH_CUDA_ALLOC_CONF";

  private static Run env(String sample, Map<String, String> environment, String... more) {
    return Run.with(
        environment,
        new byte[0],
        Stream.concat(Stream.of("env", "--from", Run.sample(sample)), Stream.of(more))
            .toArray(String[]::new));
  }

  private static String afterEval(Run run, Map<String, String> environment) throws Exception {
    var shell =
        new ProcessBuilder(
            "/bin/sh",
            "-c",
            "eval \"$1\" && exec /bin/sh -c \"$2\"",
            "sh",
            run.out(),
            "printf '%s|' \"$_NVLINK_ENABLED\" \"${NCCL_P2P_DISABLE-unset}\""
                + " \"${NCCL_P2P_LEVEL-unset}\" \"${PYTORCH_CUDA_ALLOC_CONF-unset}\"");
    shell.environment().clear();
    shell.environment().putAll(environment);
    Process process = shell.start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    return process.waitFor() == 0 ? output : "failed";
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "rtx3090-bridged;     '';        1|unset|NVL|",
        "rtx3090-two-bridges; auto;      0|unset|NVL|expandable_segments:True,",
        "rtx4090-pair;        auto;      0|1|unset|expandable_segments:True,",
        "l40s-quad;           auto;      0|1|unset|expandable_segments:True,",
        "rtx4090-pair;        force_on;  1|unset|NVL|",
        "hgx-h100;            force_off; 0|1|unset|expandable_segments:True,",
        "l40s-quad;           pcie_p2p;  1|unset|SYS|"
      })
  void eachMachineAndModeReplacesStaleValues(String sample, String mode, String expected)
      throws Exception {
    var environment = Map.of("NVLINK_MODE", mode, "NCCL_P2P_DISABLE", "1", "NCCL_P2P_LEVEL", "SYS");
    Run run = env(sample, environment);

    assertThat(afterEval(run, environment)).isEqualTo(expected + PLAIN + "|");
    assertThat(run.err()).hasLineCount(1);
  }

  @Test
  void theJobsGpuCountDecidesWhetherItFitsAMesh() throws Exception {
    assertThat(afterEval(env("rtx3090-two-bridges", Map.of(), "--gpus", "2"), Map.of()))
        .startsWith("1|unset|NVL|");
    assertThat(afterEval(env("hgx-h100", Map.of(), "--gpus", "1"), Map.of()))
        .startsWith("0|1|unset|");
    assertThat(afterEval(env("l40s-quad", Map.of("NVLINK_MODE", "pcie_p2p")), Map.of()))
        .startsWith("1|unset|PHB|");
  }

  @Test
  void theUsersAllocatorWinsExceptForWhatWouldCrash() throws Exception {
    var environment =
        Map.of(ALLOCATOR, "expandable_segments:True,roundup_power2_divisions:[256:1,>:4]");
    Run withNvlink = env("hgx-h100", environment);

    assertThat(afterEval(withNvlink, environment))
        .endsWith("|roundup_power2_divisions:[256:1,>:4]|");
    assertThat(withNvlink.err()).contains("removed expandable_segments:True");
    assertThat(afterEval(env("rtx4090-pair", environment), environment))
        .endsWith("|" + environment.get(ALLOCATOR) + "|");
  }

  @Test
  void anotherAllocatorNameIsNotHidden() throws Exception {
    var environment = Map.of("PYTORCH_ALLOC_CONF", "backend:native");

    assertThat(afterEval(env("rtx4090-pair", environment), environment)).endsWith("|unset|");
  }

  @Test
  void theUsersTextStaysText() throws Exception {
    String odd = "a:'$(echo no)';`echo no` \"\\\n$HOME";

    assertThat(
            afterEval(
                env("hgx-h100", Map.of(ALLOCATOR, "expandable_segments:True," + odd)), Map.of()))
        .endsWith("|" + odd + "|");
  }

  @Test
  void everyErrorFailsTheEval() throws Exception {
    for (Run run :
        List.of(
            env("hgx-h100", Map.of("NVLINK_MODE", "on")),
            env("missing", Map.of()),
            env("rtx4090-pair", Map.of(), "--gpus", "3"),
            env("hgx-h100", Map.of(), "--gpus", "0"),
            env("hgx-h100", Map.of(), "--bogus"))) {
      assertThat(run.code()).isEqualTo(2);
      assertThat(run.out()).isEqualTo("false\n");
      assertThat(afterEval(run, Map.of())).isEqualTo("failed");
    }
  }

  @Test
  void anErrorFailsTheEvalAlsoBehindKubectlsOptions() {
    assertThat(Run.of("-n", "a", "env", "--from", "no/such/file").out()).isEqualTo("false\n");
    assertThat(Run.of("inspect", "--from", "env").out()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "0,1; 1|unset|NVL|",
        "3, 2; 1|unset|NVL|",
        "1,2; 0|1|unset|",
        "0,1,-1,2; 1|unset|NVL|",
        "2; 0|1|unset|"
      })
  void onlyTheVisibleGpusAreJudged(String devices, String expected) throws Exception {
    assertThat(
            afterEval(
                env("rtx3090-two-bridges", Map.of("CUDA_VISIBLE_DEVICES", devices)), Map.of()))
        .startsWith(expected);
  }

  @Test
  void aVisibleGpuThatTheMachineLacksIsNamed() {
    Run run = env("rtx4090-pair", Map.of("CUDA_VISIBLE_DEVICES", "0,2"));

    assertThat(run.out()).isEqualTo("false\n");
    assertThat(run.err()).contains("CUDA_VISIBLE_DEVICES names '2'", "NVLINK_MODE=force_off");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          rtx4090-pair;        vllm serve m;                          0|1|unset|expandable_segments:True,max_split_size_mb:512|
          rtx4090-pair;        vllm serve m --kv-transfer-config {};  0|1|unset|max_split_size_mb:512|
          rtx4090-pair;        vllm serve m --no-disable-custom-all-reduce; 1|1|unset|max_split_size_mb:512|
          rtx4090-pair;        python3 -m sglang.launch_server;       0|1|unset|max_split_size_mb:512|
          rtx4090-pair;        sglang serve --model-type diffusion;   1|1|unset|max_split_size_mb:512|
          rtx4090-pair;        torchrun -n 2 --help train.py;         0|1|unset|unset|
          rtx3090-two-bridges; vllm serve m -tp 2 -pp 2;              1|unset|NVL|max_split_size_mb:512|
          """)
  void aCommandGetsWhatTheWebhookWouldGiveIt(String sample, String command, String expected)
      throws Exception {
    assertThat(afterEval(env(sample, Map.of(), ("-- " + command).split(" ", -1)), Map.of()))
        .isEqualTo(expected);
  }

  @Test
  void withACommandTheUsersVariablesWin() throws Exception {
    var environment = Map.of("NCCL_P2P_LEVEL", "SYS", ALLOCATOR, "expandable_segments:True");

    assertThat(afterEval(env("hgx-h100", environment, "--", "vllm", "serve", "m"), environment))
        .isEqualTo("0|unset|SYS|expandable_segments:True|");
  }

  @ParameterizedTest
  @CsvSource({
    "dxg, force_off, 0|1|unset|",
    "kfd, force_off, 0|1|unset|",
    "kfd, force_on, 1|unset|XGMI|"
  })
  void aForcedModeStillTellsWsl2AndAmd(
      String device, String mode, String expected, @TempDir Path root) throws Exception {
    Files.createFile(Files.createDirectory(root.resolve("dev")).resolve(device));

    Run run =
        Run.with(Map.of("NVLINK_MODE", mode), new byte[0], "env", "--host-root", root.toString());

    assertThat(afterEval(run, Map.of())).isEqualTo(expected + PLAIN + "|");
  }

  @Test
  void theManualsScriptStartsAnEngineWithAKvConnectorAsTheWebhookWould(@TempDir Path directory)
      throws Exception {
    String script =
        Files.readString(Run.ROOT.resolve("docs/guides/compose.md"))
            .replaceFirst("(?s).*?```sh\n(.*?)```.*", "$1");
    List<String> arguments = List.of("a model", "--kv-transfer-config", "{}");
    Run run =
        env(
            "rtx4090-pair",
            Map.of(),
            Stream.concat(Stream.of("--", "vllm", "serve"), arguments.stream())
                .toArray(String[]::new));
    Path vllm =
        Files.writeString(
            directory.resolve("vllm"),
            "#!/bin/sh\n"
                + "printf '%s|' \"$@\" \"$PYTORCH_CUDA_ALLOC_CONF\""
                + " \"$VLLM_ALLREDUCE_USE_SYMM_MEM\"");
    assertThat(vllm.toFile().setExecutable(true)).isTrue();
    String command = "/opt/gputopo/bin/gputopo env -- vllm serve \"$@\"";
    assertThat(script).contains(command);
    var shell =
        new ProcessBuilder(
            new ArrayList<>(
                List.of(
                    "/bin/sh", "-c", script.replace(command, "echo \"$PRINTED\""), "serve.sh")));
    shell.command().addAll(arguments);
    shell.environment().clear();
    shell.environment().putAll(Map.of("PATH", directory.toString(), "PRINTED", run.out()));

    assertThat(new String(shell.start().getInputStream().readAllBytes(), UTF_8))
        .isEqualTo(
            "serve|a model|--kv-transfer-config|{}|--disable-custom-all-reduce|" + PLAIN + "|0|");
  }

  @Test
  void aVgpuGetsNoExpandableSegmentsByItsModelItsModeOrItsProcFile(@TempDir Path directory)
      throws Exception {
    var byMode =
        new FakeHost(directory.resolve("mode"))
            .nvml(FakeMachine.cards(2, "NVIDIA L40S").with("vgpu 0").with("vgpu 1"));
    var byModel =
        new FakeHost(directory.resolve("model")).nvml(FakeMachine.cards(2, "NVIDIA L40S-48C"));
    var forced = new FakeHost(directory.resolve("forced"));
    forced.sysfs.write(
        "proc/driver/nvidia/gpus/0000:00:04.0/information", "Model: \t\t NVIDIA L40S-48C\nIRQ: 40");
    forced.environment.put("NVLINK_MODE", "force_off");

    for (FakeHost host : List.of(byMode, byModel, forced)) {
      assertThat(afterEval(HostRun.run(host, "env"), Map.of()))
          .isEqualTo("0|1|unset|" + PLAIN + "|");
    }
    assertThat(TopologyAnnotation.read(TopologyAnnotation.write(byMode.scan().topology())).gpus())
        .allMatch(Gpu::vgpu);
  }

  @Test
  void forceOffSaysThatNvlsStaysOnWhereThereIsAnNvSwitch() {
    assertThat(env("hgx-h100", Map.of("NVLINK_MODE", "force_off")).err())
        .contains("NVLS stays on", "NCCL_NVLS_ENABLE=0");
    assertThat(env("rtx3090-bridged", Map.of("NVLINK_MODE", "force_off")).err())
        .doesNotContain("NVLS");
  }
}
