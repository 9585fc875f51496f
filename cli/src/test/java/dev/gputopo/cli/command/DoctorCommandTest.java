package dev.gputopo.cli.command;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gputopo.cli.Run;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DoctorCommandTest {
  /** The public captures with missing links, and the damaged one. */
  private static final Map<String, Integer> CODES =
      Map.of(
          "a800-pciex8-uneven-bridges", 1, "h100x8-bridged-pairs-nv17", 1, "pciex8-truncated", 2);

  @Test
  void aFindingThatNeedsActionHasACauseAndANextStepAndExits1() {
    Run doctor = Run.of("doctor", "--from", Run.sample("rtx3090-two-bridges"), "--gpus", "4");
    assertThat(doctor.code()).isEqualTo(1);
    assertThat(doctor.out())
        .startsWith("problem    NVLink joins only [0, 1] [2, 3]")
        .contains("Next: Keep tensor")
        .endsWith("1 finding needs action.\n");
  }

  @Test
  void aNoteExits0AndSaysHowToGetP2pBack() throws IOException {
    JsonNode report = Run.of("doctor", "--from", Run.sample("l40s-quad"), "-o", "json").json();
    assertThat(report.get("needsAction").asBoolean()).isFalse();
    assertThat(report.at("/findings/0/level").asText()).isEqualTo("note");
    assertThat(report.at("/findings/0/next").asText()).contains("probe p2p", "pcieP2P: Reported");
  }

  @ParameterizedTest
  @ValueSource(strings = {"samples", "../shared/captures"})
  void noHealthyMachineNeedsAction(String folder) throws IOException {
    assumeThat(Run.ROOT.resolve(folder)).isDirectory();
    List<Path> machines;
    try (Stream<Path> entries = Files.list(Run.ROOT.resolve(folder))) {
      machines = entries.filter(entry -> !entry.endsWith("README.md")).toList();
    }
    assertThat(machines)
        .isNotEmpty()
        .allSatisfy(
            machine -> {
              int expected = CODES.getOrDefault(machine.getFileName().toString(), 0);
              Run doctor = Run.of("doctor", "--from", machine.toString());
              assertThat(doctor.code()).as("%s: %s", machine, doctor.out()).isEqualTo(expected);
            });
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          doctor pod                     | `pod NAME`
          doctor deployment a            | not 'deployment a'
          doctor pod a --from b          | do not go with
          doctor pod/a --gpus 2          | --gpus is for
          doctor job                     | `job KIND/NAME`
          doctor pod a -A                | do not go with a name
          doctor --from a -l b=c         | do not go with a name
          doctor machine --gpus 0        | at least 1
          """)
  void mistakesExitWith2(String command, String cause) {
    Run.of(command.split(" ")).assertRefused(cause);
  }

  private static JsonNode report(Run run) throws IOException {
    return new ObjectMapper().readTree(run.out());
  }

  @Test
  void aFailureWithNoKnownCauseDoesNotEndInAnAllClear() {
    Run run = Run.piped("Watchdog caught collective operation timeout\n", "doctor", "--from", "-");

    assertThat(run.code()).isOne();
    assertThat(run.out())
        .startsWith("problem    the job failed or hung, and nothing in the input names the cause")
        .doesNotContain("Nothing needs action");
  }

  @Test
  void aCleanAnswerSaysWhatWasNotCheckedAndHowToCheckIt() throws IOException {
    assertThat(Run.of("doctor", "--from", Run.sample("l40s-quad")).out())
        .contains("Not checked:", "Run: gputopo probe p2p")
        .containsPattern(
            "Nothing needs action in what was checked; \\d+ things were not checked.\n$");
    assertThat(
            Run.piped("INFO 01-02 10:00:00 Started\n", "doctor", "--from", "-", "-o", "json")
                .json()
                .get("notChecked"))
        .allMatch(open -> !open.get("command").asText().isEmpty())
        .anyMatch(open -> open.get("check").asText().equals("topology"));
  }

  @Test
  void aLogIsReadInAnyEncodingAndItsLineIsQuoted() {
    byte[] log =
        "\uFEFFstarting\r\n[rank2]: CUDA out of memory\r\n".getBytes(StandardCharsets.UTF_16LE);
    Run doctor = Run.with(Map.of(), log, "doctor", "--from", "-");
    assertThat(doctor.code()).isEqualTo(1);
    assertThat(doctor.out())
        .startsWith("problem    rank 2: ")
        .contains("Line 2 of standard input:", "> [rank2]: CUDA out of memory\n");
  }

  @Test
  void aDirectoryHoldsATopologyAndLogsOfAnySizeAtAnyDepth(@TempDir Path directory)
      throws IOException {
    Files.copy(Path.of(Run.sample("hgx-h100")), directory.resolve("topo.txt"));
    Files.writeString(
        Files.createDirectories(directory.resolve("attempt_0/3")).resolve("stderr.log"),
        "INFO step done\n".repeat(700_000)
            + "a:1:1 [0] NCCL INFO NCCL_P2P_DISABLE set by environment to 1.\n");
    Run doctor = Run.of("doctor", "--from", directory.toString(), "-o", "json");
    assertThat(report(doctor).at("/findings/0/check").asText()).isEqualTo("p2p-disabled");
    assertThat(doctor.err()).isEmpty();
  }

  @Test
  void aDamagedMatrixHidesNoCauseAndPassesForNoCleanResult() {
    String damaged = "INFO\nGPU0 GPU1 CPU Affinity\nGPU0 X PHB 0-7\n";
    Run.piped(damaged, "doctor", "--from", "-").assertRefused("row GPU1 is missing");
    Run doctor = Run.piped(damaged + "Duplicate GPU detected\n", "doctor", "--from", "-");
    assertThat(doctor.code()).isEqualTo(1);
    assertThat(doctor.err()).contains("row GPU1 is missing");
    Run.piped("a shopping list\n", "doctor", "--from", "-").assertRefused("no topology and no log");
  }

  /** The first finding for each of the reports that may lie beside the checkout. */
  @Test
  void eachSharedReportGetsItsFinding() throws IOException {
    String expected =
        """
        acs-in-lspci.txt note acs
        amd-pcie-no-iommu-pt.txt problem iommu-passthrough
        amd-smi-topology.txt ok shape
        b200-fabric-no-ib-umad.txt problem fabric-not-ready
        cumem-host.txt problem cumem-host
        fell-back-to-tcp.log note tcp-fallback
        flashinfer-on-bridges.txt note bridges
        gb10-placeholder-link.txt ok versions
        geforce-p2p-verified.json ok shape
        gpudirect-rdma-off.txt problem gpudirect-off
        kv-offload-expandable.txt problem expandable-segments-kv-connector
        lost-gpu.txt problem gpu-lost
        mixed-models.txt note mixed-models
        nccl-tests-wrong-results.txt problem wrong-values
        nccl-topology.xml ok shape
        nvlink-p2p-refused.txt problem nvlink-p2p-refused
        one-gpu-without-links.txt problem dead-link
        p2p-bandwidth-test.txt problem p2p-slow
        p2p-disabled-on-nvswitch.txt problem p2p-disabled
        p2p-modes-under-headings.txt note p2p-unverified
        probe-failed-acs-off.json problem p2p-broken
        radeon-expandable-hang.txt problem expandable-segments-unsupported
        real-nccl-topology.xml ok shape
        real-no-such-interface.log problem no-such-interface
        real-rank-out-of-memory.log problem gpu-out-of-memory
        real-two-nodes-over-tcp.log note tcp-fallback
        shm-instead-of-pcie-p2p.txt note shm-instead-of-p2p
        shm-on-nvlink.txt problem shm-too-small
        split-limit-with-expandable.txt problem expandable-segments-split
        tcpxo-enforced-value.txt problem plugin-enforced-value
        uneven-rdma-devices.log problem rdma-device
        wsl2.txt note wsl2
        """;
    Path reports = Run.ROOT.resolveSibling("shared/reports");
    assumeThat(reports).isDirectory();
    for (String row : expected.lines().toList()) {
      String file = row.substring(0, row.indexOf(' '));
      JsonNode first =
          report(Run.of("doctor", "--from", reports.resolve(file).toString(), "-o", "json"))
              .at("/findings/0");
      assertThat(String.join(" ", file, first.get("level").asText(), first.get("check").asText()))
          .isEqualTo(row);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "cases/gh200-ll128-wrong-values.log, wrong-values, ^LL128",
    "cases/roce-macvlan-gid-gap.log, rdma-gid, NCCL_IB_GID_INDEX=7",
    "cases/gb200-cumem-off-no-mnnvl.log, cumem-disabled, Remove",
    "cases/gb200-nccl-too-old.log, nccl-release-bug, 2.25.1",
    "cases/amd-verbs-provider-abi.log, rdma-userspace-driver, provider",
    "cases/json-lines.log, p2p-disabled, Remove"
  })
  void aSharedCaseHasItsProblemFirst(String file, String check, String words) throws IOException {
    Path input = Run.ROOT.resolveSibling("shared/" + file);
    assumeThat(input).exists();

    JsonNode first =
        report(Run.of("doctor", "--from", input.toString(), "-o", "json")).at("/findings/0");

    assertThat(first.get("level").asText() + " " + first.get("check").asText())
        .isEqualTo("problem " + check);
    assertThat(first.toString()).contains(words);
  }

  @ParameterizedTest
  @CsvSource({
    "cases/throttled-gpu.txt, problem gpu-throttled, ''",
    "hangs/ras/healthy.json, ok ras, ''",
    "hangs/ras/mismatch.json, note rank-behind, rank 2",
    "hangs/ras/mismatch.txt, note rank-behind, rank 2",
    "hangs/ras/stopped.json, problem rank-silent, rank 2",
    "hangs/ras/dead.txt, problem rank-dead, rank 2",
    "hangs/ras/async.json, problem rank-silent, rank 2",
    "hangs/ras/stuck-in-init.json, problem communicator-starting, ''",
    "hangs/never-joins, problem rank-behind, rank 2",
    "hangs/wrong-collective, problem collective-mismatch, rank 2",
    "hangs/stacks, problem rank-elsewhere, train-2",
    "hangs/stalled, problem stalled, rank 72 in train-9"
  })
  void aSharedHangNamesTheRankAtFault(String file, String finding, String subject)
      throws IOException {
    Path input = Run.ROOT.resolveSibling("shared/" + file);
    assumeThat(input).exists();

    JsonNode first =
        report(Run.of("doctor", "--from", input.toString(), "-o", "json")).at("/findings/0");

    assertThat(first.get("level").asText() + " " + first.get("check").asText()).isEqualTo(finding);
    assertThat(first.get("subject").asText()).isEqualTo(subject);
  }

  @ParameterizedTest
  @ValueSource(strings = {"doctor --from", "inspect --from", "explain --from SAMPLE -f"})
  void aFilesNameStaysText(String command, @TempDir Path directory) throws IOException {
    Files.writeString(
        directory.resolve("machine.txt"),
        Files.readString(Path.of(Run.sample("hgx-h100"))).replace("mlx5_", "mlx\u202e5_")
            + "\nGPU 0: NVIDIA \u202eH100 (UUID: GPU-0)\n");
    Files.writeString(directory.resolve("a\033[2J.yaml"), "a: [");
    Files.write(directory.resolve("b\033[2J.log.gz"), new byte[] {0x1f, (byte) 0x8b, 8, 0, 1});

    Run run =
        Run.of((command.replace("SAMPLE", Run.sample("hgx-h100")) + " " + directory).split(" "));

    assertThat(run.out() + run.err()).contains("2J.").doesNotContain("\033", "\u202e");
  }
}
