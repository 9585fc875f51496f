package dev.gputopo.cli.command;

import static dev.gputopo.agent.fake.ProbeMachines.cards;
import static dev.gputopo.cli.HostRun.succeeded;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeKubelet;
import dev.gputopo.agent.fake.FakeLibrary;
import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.agent.fake.ProbeMachines;
import dev.gputopo.cli.HostRun;
import dev.gputopo.cli.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The copy probes, through the fake CUDA and HIP. No test here takes a rate for a measurement. */
@Tag("slow")
class ProbeCommandTest {
  @TempDir Path directory;
  private FakeHost host;

  private FakeHost nvidia(FakeMachine machine, String... runtime) {
    return host.nvml(machine).runtime(FakeLibrary.CUDA, machine.cards.size(), runtime);
  }

  private FakeHost amd(String... runtime) {
    return ProbeMachines.amdPair(host, false).runtime(FakeLibrary.HIP, 2, runtime);
  }

  private JsonNode probe(int exitCode, String words) throws IOException {
    Run result = command(("probe " + words + " -o json").split(" ", -1));
    assertThat(result.code()).as(result.out() + result.err()).isEqualTo(exitCode);
    return new Run(0, result.out(), "").json();
  }

  private static List<String> results(JsonNode report) {
    return report
        .get("tests")
        .valueStream()
        .map(
            test ->
                (test.get("gpus")
                        + " "
                        + test.get("result").asText()
                        + " "
                        + test.path("reason").asText())
                    .strip())
        .toList();
  }

  private String labels() throws IOException {
    return FakeHost.labels(command("inspect", "-o", "json").json());
  }

  private void assertRefused(String probe, String holder) {
    Run result = command("probe", probe);
    assertThat(result.code()).as(result.err()).isEqualTo(3);
    assertThat(result.err()).contains(holder);
    assertThat(directory.resolve("loaded")).doesNotExist();
  }

  @BeforeEach
  void anEmptyMachine() {
    host = new FakeHost(directory);
    host.files.write("no-library/" + FakeLibrary.CUDA.file, "");
    host.sysfs.write("proc/sys/kernel/random/boot_id", "first-boot");
  }

  @AfterEach
  void noProcessIsLeft() {
    assertThat(ProbeMachines.hasProbeProcess()).isFalse();
  }

  @Test
  void aHealthyPairIsVerifiedUntilTheBootDriverOrHardwareChangesAndACaptureCarriesThat()
      throws IOException {
    nvidia(cards(2));
    assertThat(labels()).contains("p2p=reported");

    JsonNode report = probe(0, "p2p");

    assertThat(results(report)).containsExactly("[0,1] verified", "[1,0] verified");
    assertThat(report.get("gbytes").toString()).matches("\\[\\[null,[\\d.]+],\\[[\\d.]+,null]]");
    assertThat(labels()).contains("p2p=verified");
    String saved = directory.resolve("capture").toString();
    succeeded(command("capture", saved));
    assertThat(succeeded(Run.of("env", "--from", saved)).err()).contains("pcie-p2p");
    assertThat(Path.of(saved, "probe.txt")).content().doesNotContain("first-boot", "feed");

    host.plugIn(cards(2).card(1, card -> card.name = "NVIDIA A40"));
    assertThat(labels()).contains("p2p=reported");
    host.plugIn(cards(2)).sysfs.write("proc/driver/nvidia/version", "another");
    assertThat(labels()).contains("p2p=reported");
    host.sysfs.write("proc/driver/nvidia/version", "");
    assertThat(labels()).contains("p2p=verified");
    host.sysfs.write("proc/sys/kernel/random/boot_id", "second-boot");
    assertThat(labels()).contains("p2p=reported");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          corrupt copy GPU0                   | broken a peer copy gave wrong data                      | broken
          corrupt store GPU0                  | broken a kernel's stores to its peer gave wrong data    | broken
          corrupt load GPU0                   | broken a kernel's loads from its peer gave wrong data   | broken
          fault hang cuMemcpyPeer GPU0        | broken a peer copy hung for 10 s                        | broken
          fault crash cuLaunchKernel GPU0     | broken a kernel's stores to its peer crashed            | broken
          fault 700 cuLaunchKernel GPU0       | broken a kernel's stores to its peer failed: cuLaunchKernel gave error 700 | broken
          fault 221 cuModuleLoadData GPU0     | error compiling the kernel failed                       | reported
          """)
  void aFaultIsTheResultOfItsDirectionAlone(String fault, String result, String label)
      throws IOException {
    nvidia(cards(2), fault);

    assertThat(results(probe(1, "p2p --timeout " + (fault.contains("hang") ? 10 : 60))))
        .satisfiesExactly(
            first -> assertThat(first).startsWith("[0,1] " + result),
            second -> assertThat(second).isEqualTo("[1,0] verified"));
    assertThat(labels()).contains("p2p=" + label);
  }

  @Test
  void aPairWithoutAccessIsNotTriedAndABrokenBridgeIsNoLink() throws IOException {
    nvidia(
        cards(3).bridge(0, 1, 4, 14_062),
        "no-peer GPU0 GPU2",
        "no-peer GPU2 GPU0",
        "corrupt copy GPU1");

    Run text = command("probe", "p2p");

    assertThat(text.err()).contains("p2p GPU1 to GPU0: broken (a peer copy gave wrong data)");
    assertThat(text.out().replaceAll("\\d+\\.\\d+", "N").replaceAll(" +", " "))
        .isEqualTo(
            "GB/s to GPU0 to GPU1 to GPU2\n"
                + "GPU0 - N unsupported\n"
                + "GPU1 broken - broken\n"
                + "GPU2 unsupported N -\n\n"
                + "Result: broken\n");
    assertThat(labels()).contains("nvlink=none", "p2p=broken", "degraded=true");
  }

  @Test
  void afterThreeCrashesTheRestIsNotTested() throws IOException {
    nvidia(cards(4), "fault crash cuMemcpyPeer GPU0");

    assertThat(
            results(probe(1, "p2p")).stream()
                .map(result -> result.replaceAll("^\\S+ (\\S+).*", "$1")))
        .startsWith("broken", "broken", "broken", "not-tested")
        .hasSize(12);
  }

  @Test
  void pcieReadsTheLinkUnderLoadAndSweeps() throws IOException {
    nvidia(cards(2).with("idles-down"));
    assertThat(command("inspect", "-o", "json").json().at("/gpus/1/pcie/generation").asInt())
        .isOne();

    JsonNode test = probe(0, "pcie --device 1 --sweep").at("/tests/0");

    assertThat(
            Stream.of("gpus", "result", "generation", "maxGeneration", "width", "maxWidth")
                .map(field -> test.get(field).toString()))
        .containsExactly("[1]", "\"verified\"", "3", "5", "1", "16");
    assertThat(test.get("transfers").findValuesAsText("bytes"))
        .hasSize(9)
        .startsWith("4096")
        .endsWith("268435456");
    assertThat(test.get("share").asDouble())
        .isCloseTo(
            Math.max(
                    test.at("/transfers/7/toGpu").asDouble(),
                    test.at("/transfers/7/toHost").asDouble())
                / 0.985,
            within(0.001));
  }

  @Test
  void aSlowOrCorruptLinkDegradesItsGpu() throws IOException {
    nvidia(cards(3).card(1, card -> card.width = 16), "slow GPU1 2000", "corrupt host GPU2");

    assertThat(results(probe(1, "pcie")))
        .satisfiesExactly(
            first -> assertThat(first).isEqualTo("[0] verified"),
            second -> assertThat(second).matches("\\[1] slow it reaches only \\d+% of .*"),
            third ->
                assertThat(third)
                    .isEqualTo("[2] broken a copy to the GPU and back gave wrong data"));
    assertThat(
            command("inspect", "-o", "json")
                .json()
                .get("gpus")
                .valueStream()
                .map(gpu -> gpu.path("degraded").asBoolean()))
        .containsExactly(false, true, true);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          no-fabric GPU0                                     | 0 | unsupported the GPU or its driver has no fabric handles | supported
          fault 800 cuMemCreate GPU0                         | 1 | broken allocating fabric memory failed: cuMemCreate gave error 800; check the channel | broken
          fault 801 cuMemExportToShareableHandle GPU0        | 1 | broken exporting a fabric handle failed                 | broken
          fault 802 cuMemImportFromShareableHandle GPU0      | 1 | broken importing a fabric handle failed                 | broken
          nothing                                            | 0 | verified                                                | verified
          """)
  void imexNamesTheStepThatFails(String fault, int exitCode, String result, String label)
      throws IOException {
    nvidia(cards(2), fault).sysfs.write("proc/devices", "234 nvidia-caps-imex-channels");
    host.sysfs.write("dev/nvidia-caps-imex-channels/channel0", "");

    List<String> results = results(probe(exitCode, "imex"));

    assertThat(results.getFirst())
        .startsWith("[0] " + result)
        .matches(text -> exitCode == 0 || text.contains("nvidia-imex-ctl -N"));
    assertThat(results.getLast()).isEqualTo("[1] verified");
    assertThat(labels()).contains("imex=" + label);
  }

  @Test
  void withoutAChannelImexIsNotTested() throws IOException {
    nvidia(cards(1), "fault 800 cuMemCreate GPU0")
        .sysfs
        .write("proc/devices", "234 nvidia-caps-imex-channels");

    assertThat(results(probe(0, "imex")))
        .singleElement()
        .asString()
        .startsWith("[0] not-tested there is no channel");
    assertThat(labels()).contains("imex=supported");
  }

  @Test
  void aBusyGpuIsRefusedWithItsHolderAndSoIsOneThatMayBe() throws IOException {
    host.sysfs.write("proc/4242/comm", "python3");
    nvidia(cards(2).with("process 1 4242"));
    assertRefused("p2p", "GPU1 is held by process 4242 (python3), process 4243");
    host.plugIn(cards(2).with("busy 0 6"));
    assertRefused("pcie", "GPU0 is 6% busy");
    host.plugIn(cards(2).with("fault 3 nvmlDeviceGetUtilizationRates"));
    assertRefused(
        "pcie", "cannot tell whether the GPUs are idle: the driver does not give the utilisation");
    host.plugIn(cards(2).with("fault 4 nvmlDeviceGetComputeRunningProcesses_v3"));
    assertRefused("imex", "NVML does not list the processes");
    host.plugIn(cards(2).with("used 0 900"));
    Files.createSymbolicLink(
        Files.createDirectories(host.sysfs.root().resolve("proc/self/ns")).resolve("pid"),
        Path.of("pid:[4026532999]"));
    assertRefused("pcie", "outside this container");

    host.plugIn(cards(2));
    try (var kubelet = new FakeKubelet(directory.resolve("k"))) {
      host.sysfs.link("var/lib/kubelet", "../k");
      kubelet.podsHold(
          "pod_resources {namespace: 'a' name: 'b' containers {devices {resource_name: 'nvidia.com/gpu' device_ids: '%s'}}}"
              .formatted(FakeMachine.uuid(1)));
      kubelet.start();
      assertRefused("p2p", "the kubelet has given GPU1 to the pod a/b");
      assertRefused("nccl", "the kubelet has given GPU1 to the pod a/b");
      kubelet.podsHold("pod_resources {namespace: 'a' name: 'c' containers {name: 'main'}}");
      host.sysfs.write("var/log/pods/a_c_u1/init/0.log", "");
      host.files.write(
          "k/device-plugins/kubelet_internal_checkpoint",
          """
          {"Data": {"PodDeviceEntries": [{"PodUID": "u1", "ContainerName": "init",
            "ResourceName": "nvidia.com/gpu", "DeviceIDs": {"0": ["%s"]}}]}}\
          """
              .formatted(FakeMachine.uuid(0)));
      assertRefused("p2p", "the kubelet has given GPU0 to the pod a/c");
      kubelet.stop();
      host.files.write("k/pod-resources/kubelet.sock", "");
      assertRefused("p2p", "the kubelet does not answer");
    }
  }

  @Test
  void otherGpusAHigherLimitOrForceGetPastABusyOne() throws IOException {
    nvidia(cards(2).with("process 1 4242").with("busy 0 6"));

    assertThat(results(probe(0, "pcie --device 0 --max-busy 6"))).containsExactly("[0] verified");
    assertThat(probe(0, "p2p --force").get("result").asText()).isEqualTo("verified");
    assertThat(labels()).contains("p2p=reported");
  }

  @Test
  void amdIsProbedThroughHip() throws IOException {
    amd("corrupt copy GPU1");
    Path descriptor =
        Files.createSymbolicLink(
            Files.createDirectories(host.sysfs.root().resolve("proc/77/fd")).resolve("3"),
            Path.of("/dev/kfd"));
    assertRefused("pcie", "held by process 77");
    Files.delete(descriptor);
    Path listed = Files.createDirectories(host.sysfs.root().resolve("sys/class/kfd/kfd/proc/88"));
    assertRefused("pcie", "held by process 88");
    Files.delete(listed);
    host.sysfs.write(
        "sys/bus/pci/devices/0000:%02x:00.0/gpu_busy_percent".formatted(FakeMachine.bus(1)), "40");
    assertRefused("p2p", "GPU1 is 40% busy");
    amd("corrupt copy GPU1");

    assertThat(succeeded(command("probe", "pcie")).out())
        .containsPattern("GPU1 +Gen3 x1 +Gen4 x16 +[\\d.]+ +[\\d.]+ +\\d+% +verified");
    assertThat(results(probe(1, "p2p")))
        .containsExactly("[0,1] verified", "[1,0] broken a peer copy gave wrong data");
    assertThat(succeeded(command("probe", "imex")).out()).contains("nothing for the imex probe");
  }

  @Test
  void whatTheHostFoundHoldsInAContainerWithSomeOfItsGpus() throws IOException {
    nvidia(cards(3));
    probe(0, "p2p");

    nvidia(cards(2));
    assertThat(labels()).contains("p2p=verified");
    assertThat(succeeded(command("env")).err()).contains("pcie-p2p");
    assertThat(succeeded(command("probe", "imex")).err()).contains("a machine with more GPUs");
    host.plugIn(cards(2).card(1, card -> card.name = "NVIDIA A40"));
    assertThat(labels()).contains("p2p=reported");
    host.plugIn(cards(3));
    assertThat(labels()).contains("p2p=verified");
    host.plugIn(cards(2)).sysfs.write("proc/sys/kernel/random/boot_id", "second-boot");
    assertThat(labels()).contains("p2p=reported");
  }

  @Test
  void aLibraryThatDoesNotLoadIsNamedWithTheLoadersReason() {
    host.nvml(cards(1))
        .environment
        .merge("LD_LIBRARY_PATH", ":" + directory.resolve("no-library"), String::concat);

    assertThat(command("probe", "--check").err())
        .containsPattern("libcuda.so.1 cannot be loaded: .*libcuda.so.1: file too short");
  }

  @Test
  void noRuntimeExitsFourAndBadUsageTwo() throws IOException {
    assertThat(command("probe", "pcie").code()).isEqualTo(4);
    host.nvml(cards(2).with("process 0 1"));
    assertThat(command("probe", "--check"))
        .matches(result -> result.code() == 4 && result.err().contains("libcuda.so.1"));
    host.runtime(FakeLibrary.CUDA, 0);
    assertThat(command("probe", "--check"))
        .matches(result -> result.code() == 4 && result.err().contains("cuInit gave error 100"));
    host.runtime(FakeLibrary.CUDA, 2);
    assertThat(succeeded(command("probe", "pcie", "--check")).out())
        .isEqualTo("libcuda.so.1 loads and starts.\n");

    for (String mistake :
        List.of(
            "probe",
            "probe nvlink",
            "probe p2p --sweep",
            "probe pcie --device 2",
            "probe pcie --library x",
            "probe nccl --ranks 9",
            "probe pcie --max-busy 101")) {
      assertThat(command(mistake.split(" ", -1)).code()).as(mistake).isEqualTo(2);
    }
  }

  private Run command(String... args) {
    return HostRun.run(host, args);
  }
}
