package dev.gputopo.diagnosis;

import static dev.gputopo.diagnosis.Logs.brief;
import static dev.gputopo.diagnosis.Logs.findings;
import static dev.gputopo.diagnosis.Logs.on;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.Machines;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.hardware.XidCatalog;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.facts.MachineFacts;
import dev.gputopo.diagnosis.result.Diagnosis;
import dev.gputopo.diagnosis.result.Finding;
import dev.gputopo.diagnosis.result.NotChecked;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Diagnosis that take several lines, or a line and the machine. */
class DoctorTest {
  /** Each line gets NCCL's prefix, on host "a" unless it starts with "b ". */
  private static String nccl(String... lines) {
    return Stream.of(lines)
        .map(
            line ->
                (line.startsWith("b ") ? "b" : "a")
                    + ":1:2 [0] NCCL INFO "
                    + line.replaceFirst("^b ", "")
                    + "\n")
        .collect(joining());
  }

  private static final String TCP = "Channel 00/0 : 0[0] -> 1[0] [send] via NET/Socket/0";
  private static final String RDMA = "Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/0";
  private static final String SHM = "Channel 00 : 0[0] -> 1[1] via SHM/direct/direct";

  @Test
  void tcpBetweenNodesNeedsActionOnlyWhereTheMachineHasRdma() {
    assertThat(brief(findings(nccl("NET/IB : No device found.", TCP))))
        .containsExactly("note tcp-fallback host a");
    assertThat(brief(on("hgx-h100", nccl(TCP)))).containsExactly("problem tcp-fallback host a");
    assertThat(
            findings(
                nccl(
                    "comm 0x1 rank 0 nRanks 2 nNodes 1 localRanks 2",
                    "Using network Socket",
                    "b Using network Socket")))
        .isEmpty();
  }

  @Test
  void hostsThatDifferAreNamed() {
    assertThat(brief(findings(nccl("Using network IB", "b Using network Socket"))))
        .containsExactly("problem mixed-networks host b");
    assertThat(
            findings(
                nccl(
                    "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]; OOB eth0",
                    "b NET/IB : Using [0]mlx5_0:1/IB [RO]; OOB eth0")))
        .extracting(Finding::cause)
        .containsExactly("the hosts have different numbers of RDMA devices: 1 on b; 2 on a");
    assertThat(
            brief(findings(nccl("NCCL version 2.27.3+cuda12.9", "b NCCL version 2.21.5+cuda12.4"))))
        .containsExactly("problem nccl-version-mismatch");
  }

  @Test
  void aVersionWithoutAPrefixBelongsToTheHostOfTheLineAbove() {
    String driver = "cudaDriverVersion 12040";
    String first = nccl(driver) + "NCCL version 2.14.3+cuda11.7\n" + nccl(RDMA + "/GDRDMA");

    assertThat(findings(first + nccl("b " + driver) + "NCCL version 2.19.3+cuda12.3\n"))
        .extracting(Finding::cause)
        .containsExactly("the hosts run different versions of NCCL: 2.14.3 on a; 2.19.3 on b");
    assertThat(findings(first + "NCCL version 2.19.3+cuda12.3\n")).isEmpty();
  }

  @Test
  void anNcclForANewerMajorCudaThanTheDriversIsAProblem() {
    assertThat(brief(findings(nccl("cudaDriverVersion 12080", "NCCL version 2.27.7+cuda13.0"))))
        .containsExactly("problem driver-too-old host a");
    assertThat(findings(nccl("cudaDriverVersion 12020", "NCCL version 2.27.7+cuda12.9"))).isEmpty();
  }

  @Test
  void aGidIndexIsJudgedByTheTableOfShowGids() {
    String table =
        """
        mlx5_0\t1\t0\tfe80:0000:0000:0000:0200:5eff:fe00:5301\t\t\tv1\teth1
        mlx5_0\t1\t1\tfe80:0000:0000:0000:0200:5eff:fe00:5301\t\t\tv2\teth1
        mlx5_0\t1\t2\t0000:0000:0000:0000:0000:ffff:c000:0204\t192.0.2.4  \tv1\teth1
        mlx5_0\t1\t3\t0000:0000:0000:0000:0000:ffff:c000:0204\t192.0.2.4  \tv2\teth1
        """;

    for (String wrong :
        List.of(
            "NCCL_IB_GID_INDEX=1\n", "NCCL_IB_GID_INDEX=2\n", "NCCL version 2.18.3+cuda12.1\n")) {
      assertThat(brief(findings(table + wrong))).containsExactly("note gid-not-routed");
      assertThat(findings(table + wrong + "ncclSystemError"))
          .singleElement()
          .matches(Finding::needsAction)
          .matches(one -> one.next().startsWith("Set NCCL_IB_GID_INDEX=3 "));
    }
    assertThat(findings(table + "NCCL_IB_GID_INDEX=3\n")).isEmpty();
    assertThat(findings(table + "NCCL version 2.21.5+cuda12.4\n")).isEmpty();
  }

  @Test
  void gpuDirectThatIsOffIsANoteWhileTheNumberOfNodesIsNotKnown() {
    String off = nccl("NET/IB : GPU Direct RDMA Disabled for HCA 0 'mlx5_0'");

    assertThat(brief(findings(off))).containsExactly("note gpudirect-off host a");
    assertThat(findings(off + nccl("comm 0x1 rank 0 nRanks 2 nNodes 1 localRanks 2"))).isEmpty();
  }

  @Test
  void aListOfHcasIsNotJudgedByAnOutputThatNeverShowsNics() {
    String job = "NCCL_IB_HCA=bnxt_re torchrun --nnodes 2 --node-rank 0\n";
    NodeTopology amd =
        Capture.find(
                List.of(
                    new TextFile(
                        "amd",
                        "=== Link Type between two GPUs ===\n"
                            + " GPU0 GPU1\n"
                            + "GPU0 0 XGMI\n"
                            + "GPU1 XGMI 0\n")))
            .orElseThrow()
            .topology();

    assertThat(Logs.judge(Optional.of(amd), job).findings()).noneMatch(Finding::needsAction);
    assertThat(brief(on("hgx-h100", job))).containsExactly("problem no-such-hca");
  }

  @Test
  void theLoopbackInterfaceIsAProblemUnlessTheRanksConnected() {
    String log = nccl("Bootstrap : Using lo:127.0.0.1<0>", "b Bootstrap : Using eth0:192.0.2.1<0>");
    assertThat(brief(findings(log))).containsExactly("problem local-interface host a");
    assertThat(findings(log + nccl("comm 0x1 rank 0 nranks 2 cudaDev 0 - Init COMPLETE")))
        .isEmpty();
  }

  @Test
  void aBridgeAmongTheTcpInterfacesIsAProblemOnlyBetweenNodes() {
    String listed = "NET/Socket : Using [0]eth0:192.0.2.1<0> [1]br-0123456789ab:172.18.0.1<0>";
    String tcp = nccl(listed, "Using network Socket");
    String twoNodes = nccl("comm 0x1 rank 0 nRanks 2 nNodes 2 localRanks 1");
    assertThat(brief(findings(tcp + twoNodes))).contains("problem local-interface rank 0 on a");
    assertThat(findings(tcp)).isEmpty();
    assertThat(findings(nccl(listed, "Using network IB") + twoNodes)).isEmpty();
  }

  @Test
  void theStepForGpuDirectFitsWhatIsLoadedAndTheRelease() {
    String off = nccl("NET/IB : GPU Direct RDMA Disabled for HCA 0 'mlx5_0'", RDMA);
    assertThat(findings(off).getFirst().next()).startsWith("Load nvidia_peermem");
    assertThat(
            findings("nvidia_peermem 16384 0\nNCCL version 2.21.5+cuda12.4\n" + off)
                .getFirst()
                .next())
        .startsWith("Upgrade NCCL");
    assertThat(findings(off + nccl(RDMA + "/GDRDMA"))).isEmpty();
  }

  @Test
  void aHostThatNeverUsesGpuDirectIsNamedBesideOneThatDoes() {
    String direct = RDMA + "/GDRDMA";
    String copied = "b " + RDMA.replace("[send]", "[receive]");

    assertThat(brief(findings(nccl(direct, copied))))
        .containsExactly("problem gpudirect-uneven host b");
    assertThat(findings(nccl(direct, "b " + RDMA))).isEmpty();
    assertThat(findings(nccl(direct, copied, "b " + direct, copied))).isEmpty();
  }

  @Test
  void tcpOverAnInfiniBandInterfaceShowsThatTheMachineHasRdma() {
    assertThat(brief(findings(nccl("NET/Socket : Using [0]ibp24s0:192.0.2.1<0>", TCP))))
        .containsExactly("problem tcp-fallback host a");
  }

  @ParameterizedTest
  @CsvSource({
    "ip6tnl0, true",
    "cali0123456789a, true",
    "lxc0123456789ab, true",
    "veth0123abcd, true",
    "kube-ipvs0, true",
    "veth0, false",
    "bond0, false"
  })
  void anInterfaceThatStaysWithinItsNodeIsNamedAtBootstrap(String name, boolean local) {
    String log =
        nccl("Bootstrap : Using " + name + ":fe80::1<0>", "b Bootstrap : Using eth0:192.0.2.1<0>");
    assertThat(brief(findings(log)))
        .isEqualTo(local ? List.of("problem local-interface host a") : List.of());
  }

  @Test
  void sharedMemoryIsJudgedByWhatTheMachineHas() {
    assertThat(brief(on("hgx-h100", nccl(SHM)))).containsExactly("problem nvlink-unused host a");
    assertThat(brief(on("hgx-h100", nccl("NCCL_P2P_LEVEL set by environment to LOC", SHM))))
        .containsExactly("problem p2p-disabled");
    assertThat(on("l40s-quad", nccl(SHM)))
        .singleElement()
        .satisfies(one -> assertThat(one.next()).contains("p2pLevel"));
    assertThat(on("rtx4090-pair", nccl(SHM))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "NCCL_P2P_DISABLE=1",
        "export NCCL_P2P_DISABLE=\"1\"",
        "me@box:~$ CUDA_VISIBLE_DEVICES=0,1 NCCL_P2P_DISABLE=1 vllm serve m",
        "docker run --gpus all -e NCCL_P2P_DISABLE=1 image",
        "  -x NCCL_P2P_DISABLE=1 \\",
        "      NCCL_P2P_DISABLE: \"1\"",
        "    - name: NCCL_P2P_DISABLE\n      value: '1'"
      })
  void aVariableIsReadHoweverItWasSet(String text) {
    assertThat(brief(on("hgx-h100", text))).containsExactly("problem p2p-disabled");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "I also tried NCCL_P2P_DISABLE=1",
        "NCCL_P2P_DISABLE=1 does not help",
        "With `NCCL_P2P_DISABLE=1` it is the same",
        "TORCH_NCCL_P2P_DISABLE=1"
      })
  void aSentenceDoesNotSetAVariable(String text) {
    assertThat(on("hgx-h100", text)).isEmpty();
  }

  @Test
  void acsAndTheIommuNeedActionWhereP2pIsAdvertised() {
    String lines =
        "\tACSCtl:\tSrcValid+ TransBlk- ReqRedir+ CmpltRedir+\n"
            + "BOOT_IMAGE=/vmlinuz intel_iommu=on\n";
    assertThat(brief(on("l40s-quad", lines))).containsExactly("problem acs", "problem iommu");
    assertThat(brief(on("hgx-h100", lines))).containsExactly("note acs", "note iommu");
    assertThat(
            Doctor.diagnose(JobFacts.ofLogs(new LogFacts(Logs.scan(lines), true), "none"))
                .notChecked())
        .extracting(NotChecked::check)
        .contains("topology")
        .doesNotContain("acs", "iommu");
  }

  @Test
  void measuredRatesAreJudged() {
    String table =
        "Unidirectional P2P=%s Bandwidth Matrix (GB/s)\n D\\D 0 1\n 0 900.00 %s\n 1 24.00 900.00\n";
    String without = table.formatted("Disabled", "11.00");
    assertThat(findings(without + table.formatted("Enabled", "25.10"))).isEmpty();
    assertThat(findings(without + table.formatted("Enabled", "3.50")))
        .extracting(Finding::cause)
        .containsExactly(
            "with P2P, GPU0 to GPU1 copies at 3.5 GB/s, which is far too slow (11.0 without P2P)");
    String row = "134217728 33554432 float sum -1 26000 5.16 9.03 0 26000 5.16 9.03 0";
    assertThat(brief(on("hgx-h100", row))).containsExactly("problem slow-all-reduce");
    assertThat(on("l40s-quad", row)).isEmpty();
  }

  @Test
  void aReleasesBugIsNamedOnlyBesideItsSymptom() {
    String release = "Architecture: aarch64\nNCCL version 2.29.2+cuda13.0\n";
    String hang = "Watchdog caught collective operation timeout\n";
    assertThat(findings(release)).isEmpty();
    assertThat(findings(release.replace("29.2", "29.3") + hang)).isEmpty();
    assertThat(findings(release + hang))
        .extracting(Finding::next)
        .containsExactly("Upgrade NCCL to 2.29.3 or later");
  }

  @Test
  void aReleaseFromBeforeBlackwellIsTheSuspectOfAFailureThere() {
    String failed = "NCCL version 2.21.5+cuda12.8\nncclInternalError: Internal check failed.\n";
    assertThat(on("gb200-rack-a", failed))
        .extracting(Finding::next)
        .startsWith("Upgrade NCCL to 2.25.1 or later");
    assertThat(on("hgx-h100", failed)).isEmpty();
  }

  @Test
  void unverifiedPcieP2pIsTheSuspectOfAHangThatNothingElseExplains() {
    String p2p = nccl("Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM");
    String hang = "Watchdog caught collective operation timeout\n";
    assertThat(brief(on("l40s-quad", p2p))).containsExactly("note p2p-in-use host a");
    assertThat(brief(on("l40s-quad", p2p + hang))).containsExactly("problem p2p-in-use host a");
    assertThat(brief(on("l40s-quad", p2p + "CUDA out of memory\n" + hang)))
        .contains("note p2p-in-use host a");
    assertThat(on("hgx-h100", p2p + hang)).isEmpty();
  }

  @Test
  void aFindingThatNodesShareIsGivenOnce() {
    Diagnosis all =
        Doctor.diagnose(
            JobFacts.ofMachines(
                Stream.of("a", "b", "c", "d")
                    .map(name -> new MachineFacts(name, Machines.sample("l40s-quad"), 0, false))
                    .toList(),
                LogFacts.none(),
                List.of()));

    assertThat(Logs.brief(all.findings()))
        .containsExactly("note p2p-unverified a, b, c and 1 more");
    assertThat(all.notChecked().getFirst().what())
        .startsWith("on a, b, c and 1 more: whether the PCIe P2P");
  }

  @Test
  void textFromOutsideCannotReorderAFinding() {
    var doctor = new Doctor();
    doctor.hits().about("pod \u202Ea").add("unreached", "\033[2J\u202Eb");

    assertThat(doctor.diagnosis().findings().getFirst())
        .extracting(Finding::subject, Finding::cause)
        .containsExactly("pod ?a", "?[2J?b");
  }

  @Test
  void anXidNeedsActionExactlyWhereTheAgentWouldWithholdTheGpu() {
    for (int xid = 1; xid < 200; xid++) {
      for (String message : List.of("pid=1", "Fatal", "Nonfatal")) {
        Finding found =
            Logs.findings("NVRM: Xid (PCI:0000:01:00): %d, %s".formatted(xid, message)).getFirst();
        XidCatalog.Severity severity = XidCatalog.severity(xid, message);

        assertThat(found.needsAction())
            .as("%s", found)
            .isEqualTo(severity == XidCatalog.Severity.NEEDS_RESET);
        assertThat(found.cause().contains("does not know"))
            .as("%s", found)
            .isEqualTo(severity == XidCatalog.Severity.SUSPECT);
      }
    }
    assertThat(
            Stream.of(46, 110, 150, 151, 156, 157, 161)
                .map(xid -> XidCatalog.severity(xid, "") == XidCatalog.Severity.NEEDS_RESET))
        .containsExactly(true, true, true, true, true, false, false);
  }

  @Test
  void aFailureWithNoKnownCauseIsAProblemThatStandsBeforeAGuess() {
    assertThat(
            Logs.brief(
                Logs.withoutOk(
                    Logs.judge(
                        Optional.empty(),
                        "NCCL version 2.26.2+cuda12.2\n"
                            + "Driver Version: 535.1\n"
                            + "ncclUnhandledCudaError"))))
        .containsExactly(
            "problem unexplained-failure", "problem nccl-release-bug", "note nccl-release-bug");
    assertThat(
            Logs.brief(
                Logs.withoutOk(
                    Logs.judge(
                        Optional.empty(),
                        "# Using devices\n"
                            + "#  Rank  0 Group  0 Pid 1 on a device  0 [0x01] NVIDIA H100\n"))))
        .containsExactly("problem unexplained-failure");
  }

  @Test
  void aReleaseThatIsOlderThanTheGpuExplainsTheCrash() {
    assertThat(
            Logs.brief(
                Logs.findings(
                    "#  Rank  0 Pid 1 on a device  0 [0x01] NVIDIA B200\n"
                        + "NCCL version 2.21.5+cuda12.8\n"
                        + "Segmentation fault")))
        .containsExactly("problem nccl-release-bug", "note follow-on-error");
  }

  @ParameterizedTest
  @CsvSource({
    "a, NVIDIA L40S, NCCL_P2P_DISABLE=1",
    "b, NVIDIA H100, between them",
    "b, NVIDIA GH200 120GB, Set NCCL_PROTO=^LL128"
  })
  void theStepForWrongValuesFitsTheNodesAndTheModel(String secondHost, String model, String step) {
    String log =
        "# Rank 0 Pid 1 on a device 0 [0x01] %2$s\n# Rank 1 Pid 2 on %1$s device 1 [0x02] %2$s\nNCCL version 2.27.5+cuda12.6\n# Out of bounds values : 4 FAILED\n"
            .formatted(secondHost, model);

    assertThat(Logs.findings(log).getFirst().next())
        .contains(step)
        .matches(next -> next.contains("ACS") == secondHost.equals("a"));
  }

  @Test
  void theLogAloneShowsTheClique() {
    String host =
        "HOST:1:1 [0] NCCL INFO MNNVL busId 0x801000 fabric UUID aa.bb cliqueId 0x1 state 3"
            + " healthMask 0xaa\n"
            + "HOST:1:1 [0] NCCL INFO comm 0x1 rank 0 nRanks 8 nNodes 2 localRanks 4 localRank 0"
            + " MNNVL 0\n";
    String two = host.replace("HOST", "a") + host.replace("HOST", "b");

    assertThat(Logs.brief(Logs.findings(two))).containsExactly("problem mnnvl-unused");
    assertThat(Logs.brief(Logs.findings("NCCL_CUMEM_ENABLE=0\n" + two)))
        .containsExactly("problem cumem-disabled");
    assertThat(Logs.brief(Logs.findings(two.replaceFirst("0x1 state", "0x2 state"))))
        .containsExactly("note split-cliques");
    assertThat(Logs.findings("NCCL_CUMEM_ENABLE=0\n" + two.replace("aa.bb", "0.0"))).isEmpty();
  }

  @Test
  void aStepRemovesOnlyAVariableThatIsSet() {
    String failure = "NCCL WARN Call to ibv_modify_qp failed with 22\n";

    assertThat(Logs.findings(failure).getFirst().next()).doesNotContainIgnoringCase("remove");
    assertThat(Logs.findings("NCCL_IB_GID_INDEX=3\n" + failure).getFirst().next())
        .startsWith("Remove NCCL_IB_GID_INDEX");
  }
}
