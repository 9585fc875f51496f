package dev.gputopo.cli.command;

import static dev.gputopo.agent.fake.FakeHost.labels;
import static dev.gputopo.agent.fake.FakeHost.warnings;
import static dev.gputopo.agent.fake.FakeMachine.bridgedPairs;
import static dev.gputopo.agent.fake.FakeMachine.cards;
import static dev.gputopo.agent.fake.FakeMachine.gb200;
import static dev.gputopo.cli.HostRun.inspect;
import static dev.gputopo.cli.HostRun.run;
import static dev.gputopo.cli.HostRun.succeeded;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeLibrary;
import dev.gputopo.agent.fake.FakeSysfs;
import dev.gputopo.cli.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Libraries and programs that are missing, elsewhere, hung, crashing or talking nonsense. */
@Timeout(300)
@Tag("slow")
class FailingSourceTest {
  @TempDir Path directory;
  private FakeHost host;

  @BeforeEach
  void makeHost() {
    host = new FakeHost(directory);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          hang nvmlDeviceGetName    | NVML gave no answer in 5 s: it hung in nvmlDeviceGetName on GPU0
          crash nvmlDeviceGetP2PStatus | NVML crashed in nvmlDeviceGetP2PStatus on GPU0
          exit nvmlInit_v2          | NVML ended its process in nvmlInit_v2 (exit code 3)
          18 nvmlInit_v2            | the library and the driver differ in version
          999 nvmlDeviceGetCount_v2 | NVML code 999
          """)
  void whenNvmlFailsItIsNamedAndNvidiaSmiStandsIn(String fault, String cause) throws IOException {
    host.nvml(bridgedPairs().with("fault " + fault));

    Run alone = run(host, "env", "--timeout", "5");
    JsonNode helped = inspect(host.nvidiaSmi(bridgedPairs()), "--timeout", "5");

    assertThat(alone.code()).isEqualTo(4);
    assertThat(alone.out()).isEqualTo("false\n");
    assertThat(alone.err()).contains(cause).hasLineCount(1);
    assertThat(labels(helped)).contains("nvlink=partial");
    assertThat(warnings(helped)).singleElement().asString().contains(cause);
    assertThat(host.callers("init")).hasSize(2).noneMatch(FakeHost::isRunning);
    assertThat(Path.of(".")).isDirectoryNotContaining("glob:**/{hs_err*,core,core.*}");
  }

  private void install(String path) throws IOException {
    Path file = directory.resolve(path);
    Files.createDirectories(file.getParent());
    Files.copy(FakeLibrary.NVML.directory().resolve(FakeLibrary.NVML.file), file);
  }

  @Test
  void theLibraryIsFoundUnderTheGpuOperatorsDriverRoot() throws IOException {
    install("root/run/nvidia/driver/opt/libnvidia-ml.so.580");
    Path lib64 = Files.createDirectories(directory.resolve("root/run/nvidia/driver/usr/lib64"));
    Files.createSymbolicLink(
        lib64.resolve(FakeLibrary.NVML.file), Path.of("/opt/libnvidia-ml.so.580"));

    assertThat(labels(inspect(host.plugIn(bridgedPairs())))).contains("nvlink=partial");
  }

  @Test
  void aDriverRootCanBeNamedAndABrokenLibraryHidesNoGoodOne() throws IOException {
    install("driver/lib/" + FakeLibrary.NVML.file);
    host.plugIn(bridgedPairs())
        .files
        .write("driver/usr/lib64/" + FakeLibrary.NVML.file, "half a download");

    assertThat(labels(inspect(host, "--driver-root", directory.resolve("driver").toString())))
        .contains("nvlink=partial");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          echo 'Driver/library version mismatch'; exit 18 | `nvidia-smi topo -m` failed: Driver/library version mismatch
          exec /bin/sleep 600                             | `nvidia-smi topo -m` gave no answer in 3 s
          exec /bin/cat /dev/zero                         | printed more than the limit of 8 MiB
          echo GPU0 GPU1; echo GPU0 X NV4                 | row GPU1 is missing
          """)
  void aBrokenNvidiaSmiIsNeverTakenForNoNvlink(String script, String cause) {
    Run env = run(host.nvidiaSmi(script), "env", "--timeout", "3");

    assertThat(env.code()).isEqualTo(4);
    assertThat(env.out()).isEqualTo("false\n");
    assertThat(env.err()).contains(cause).hasLineCount(1);
  }

  @Test
  void whatAHungNvidiaSmiStartedEndsWithIt() throws IOException {
    run(
        host.nvidiaSmi("/bin/sleep 600 & echo init $! >\"$FAKE_MACHINE/calls\"; wait"),
        "inspect",
        "--timeout",
        "3");

    long sleep = host.callers("init").getFirst();
    await().until(() -> !FakeHost.isRunning(sleep));
  }

  @Test
  void oneFailingQuestionToNvidiaSmiCostsOnlyItsOwnAnswer() throws IOException {
    host.nvidiaSmi(gb200());
    Files.delete(directory.resolve("smi/nvlink--s"));
    host.files.write("smi/topo--p2p-w", "GPU0 GPU1\nGPU0 X OK");

    JsonNode report = inspect(host);

    assertThat(labels(report)).contains("nvlink=full", "fabric=ready").doesNotContain("gbytes");
    assertThat(String.join("\n", warnings(report)))
        .contains("`nvidia-smi nvlink -s` failed", "nvidia-smi-p2p-write.txt: line 2");
  }

  @Test
  void aBlockedOrBrokenKernelSourceTakesNoOtherDown() throws Exception {
    host.nvml(bridgedPairs()).sysfs.write("sys/class/infiniband", "no directory");
    Path devices = host.sysfs.root().resolve("proc/devices");
    Files.delete(devices);
    assertThat(new ProcessBuilder("mkfifo", devices.toString()).start().waitFor()).isZero();

    JsonNode report = inspect(host, "--timeout", "5");
    Files.writeString(devices, "lets the blocked thread end");

    assertThat(labels(report)).contains("nvlink=partial");
    assertThat(warnings(report))
        .containsExactly(
            "the rdma source failed: /sys/class/infiniband: not a directory",
            "the imex source failed: no answer in 5 s");
  }

  @Test
  void withoutAGpuEachCommandSaysSo() {
    String pod = Run.ROOT.resolve("k8s/examples/vllm-deployment.yaml").toString();
    Path saved = directory.resolve("saved");
    Path features = directory.resolve("features");

    assertThat(
            List.of(
                run(host, "inspect"),
                run(host, "explain", "-f", pod),
                run(host, "capture", saved.toString()),
                run(host, "agent", "--once", "--feature-file", features.toString())))
        .containsOnly(
            new Run(
                4,
                "",
                "gputopo: no GPU was found on this machine (libnvidia-ml.so.1 was not found;"
                    + " nvidia-smi is not on PATH; KFD shows no AMD GPU)\n"));
    assertThat(List.of(saved, features)).noneMatch(Files::exists);
    assertThat(succeeded(run(host, "env")).out()).contains("export NCCL_P2P_DISABLE=1");
    assertThat(run(host, "env").err()).contains("no GPU");
  }

  @Test
  void aDriverThatCountsNoGpuMeansNone() {
    host.sysfs.write("dev/nvidiactl", "");
    host.nvml(cards(0, "").with("fabric-version 3"))
        .nvidiaSmi("echo 'No devices were found'; exit 6");

    assertThat(run(host, "inspect").err())
        .startsWith("gputopo: no GPU was found on this machine (NVML counts no GPU;");
    assertThat(succeeded(run(host, "env")).out()).contains("export NCCL_P2P_DISABLE=1");
  }

  @Test
  void aMissingDriverIsToldFromAMissingGpu() {
    host.sysfs
        .device("pci0000:00/0000:00:01.0", "vendor=0x10de", "class=0x030200")
        .kfdNode(1, 0x6b00, "0");
    assertThat(run(host, "inspect").err())
        .contains("this machine has 1 NVIDIA GPU, but no working driver");

    host.sysfs.write("dev/nvidiactl", "");
    assertThat(run(host, "inspect").err())
        .contains("NVIDIA's driver is loaded, but libnvidia-ml.so.1 was not found");

    assertThat(run(host.library(FakeLibrary.NVML), "env"))
        .isEqualTo(
            new Run(
                4,
                "false\n",
                "gputopo: NVML does not start (the NVIDIA driver is not loaded, NVML code 9). To"
                    + " start without detection, and with P2P off, set NVLINK_MODE=force_off\n"));
  }

  @Test
  void inspectShowsWhatTheSourcesGave() {
    host.nvml(cards(8, "NVIDIA A30"))
        .sysfs
        .nic(
            "mlx5_10",
            "pci0000:80/0000:81:00.0",
            1,
            FakeSysfs.HDR,
            "1: DOWN|10 Gb/sec (4X SDR)|InfiniBand");

    assertThat(run(host, "inspect").out())
        .containsPattern("GPU0 +X +PXB +NODE +NODE +SYS")
        .containsPattern("mlx5_10:2 +down +infiniband +10\n");
  }

  @Test
  void aLibraryThatCannotBeLoadedIsNamedWithTheLoadersReason() {
    host.sysfs.write("dev/nvidiactl", "");
    host.files.write("no-library/" + FakeLibrary.NVML.file, "half a download");

    assertThat(run(host, "inspect").err())
        .contains("cannot load libnvidia-ml.so.1", "file too short")
        .doesNotContain("was not found");
  }
}
