package dev.gputopo.diagnosis.check.job;

import static dev.gputopo.diagnosis.Logs.brief;
import static dev.gputopo.diagnosis.Logs.findings;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gputopo.diagnosis.Logs;
import dev.gputopo.diagnosis.read.log.LogScan;
import dev.gputopo.diagnosis.result.Diagnosis;
import dev.gputopo.diagnosis.result.Evidence;
import dev.gputopo.diagnosis.result.Finding;
import dev.gputopo.diagnosis.result.NotChecked;
import java.io.Reader;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which line is the cause, who wrote it, and which lines only follow from it. */
class FirstCauseTest {
  private static final String OUT_OF_MEMORY =
      "[rank1]: torch.OutOfMemoryError: CUDA out of memory.\n";
  private static final String RETRIES =
      "a:7:9 [0] net_ib.cc:1 NCCL WARN NET/IB: Got completion from peer b<1> with status=12"
          + " opcode=0\n";

  private static String timeout(int rank, String operation) {
    return "[rank%d]:[E102 10:10:00.000 P.cpp:1] [Rank %d] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=5, OpType=%s, NumelIn=8)\n"
        .formatted(rank, rank, operation);
  }

  private static String member(int rank, int of) {
    return "a:%d:9 [%d] NCCL INFO comm 0x1 rank %d nranks %d cudaDev 0\n"
        .formatted(7 + rank, rank, rank, of);
  }

  @Test
  void aRankThatRanOutOfMemoryComesBeforeTheErrorsThatWerePrintedFirst() {
    assertThat(brief(findings(member(0, 2) + RETRIES + timeout(0, "ALLREDUCE"), OUT_OF_MEMORY)))
        .containsExactly("problem gpu-out-of-memory rank 1", "note follow-on-error rank 0 on a");
  }

  @Test
  void aSharedMemorySegmentThatCudaRefusedIsNotCalledTooSmall() {
    String segment = "Error while creating shared memory segment /dev/shm/nccl-a1 (size 4096)";
    String cuda = "ncclUnhandledCudaError: Call to CUDA function failed.\n";
    String warning = "misc/shmutils.cc:1 NCCL WARN ";

    assertThat(brief(findings(cuda + "Last error:\n" + segment)))
        .containsExactly("problem shm-not-pinned");
    assertThat(brief(findings(warning + "Cuda failure 'invalid argument'\n" + warning + segment)))
        .containsExactly("problem shm-not-pinned");
    for (List<Finding> found :
        List.of(
            findings("ncclSystemError: System call failed.\nLast error:\n" + segment),
            findings(cuda + warning + segment + ", error: No space left on device (28)"),
            findings(cuda + "step\n".repeat(200) + warning + segment),
            findings(cuda, warning + segment))) {
      assertThat(brief(found)).containsExactly("problem shm-too-small");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "Channel 00/0 : 3[3] -> 4[0] via P2P/MNNVL, imex-domain host a",
    "comm 0x1 rank 3 nRanks 8 nNodes 1 localRanks 8 localRank 3 MNNVL 1, imex-domain rank 3 on a",
    "Channel 00/0 : 3[3] -> 4[4] via P2P/CUMEM, cuda-ipc host a",
    "comm 0x1 rank 3 nRanks 8 nNodes 1 localRanks 8 localRank 3 MNNVL 0, cuda-ipc rank 3 on a"
  })
  void aHandleThatCannotBeImportedIsBlamedOnImexOnlyOverMultiNodeNvlink(String info, String found) {
    String failure = "transport/p2p.cc:1 NCCL WARN Cuda failure 400 'invalid resource handle'";

    assertThat(brief(findings("a:1:1 [3] NCCL INFO " + info + "\na:1:1 [3] " + failure)))
        .containsExactly("problem " + found);
  }

  @Test
  void aSharedMemorySegmentThatMayNotBeOpenedIsNotCalledTooSmall() {
    assertThat(
            brief(
                findings(
                    "NCCL WARN Call to shm_open failed : Permission denied\n"
                        + "NCCL WARN Error while creating shared memory segment nccl-a (size"
                        + " 4096)\n")))
        .containsExactly("problem shm-not-shared");
  }

  @Test
  void anExceptionDoesNotExplainTheNetworkErrorThatItsRankPrintedBefore() {
    String gloo = "[rank0]: RuntimeError: Gloo connectFullMesh failed with pair.cc:1\n";
    String end = "ChildFailedError\n";

    assertThat(brief(findings(gloo + "[rank0]: KeyError: 'group'\n" + end)))
        .containsExactly("problem gloo-connect rank 0", "problem rank-crashed rank 0");
    assertThat(brief(findings(gloo + "KeyError: 'group'\n" + end)))
        .containsExactly("problem gloo-connect rank 0", "problem exception");
    assertThat(brief(findings(gloo + "[rank1]: KeyError: 'group'\n" + end)))
        .containsExactly("problem rank-crashed rank 1", "note follow-on-error rank 0");
  }

  @Test
  void aNetworkErrorIsTheCauseWhenNothingElseIsOrWhenItCameFirst() {
    assertThat(brief(findings(RETRIES))).containsExactly("problem rdma-retry host a");
    assertThat(
            brief(
                findings(
                    "2026-01-02T10:05:00Z " + OUT_OF_MEMORY, "2026-01-02T10:00:00Z " + RETRIES)))
        .containsExactly("problem rdma-retry host a", "problem gpu-out-of-memory rank 1");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      quoteCharacter = '"',
      value = {
        "Call to ibv_query_port failed with error Protocol not supported~nccl-rdma-error",
        "NET/Fabric : no rail for device 3~nccl-plugin-error",
        "Could not open XML topology file /etc/topo.xml : No such file~topology-file",
        "Cuda failure 800 'operation not permitted'~imex-channel",
        "Broadcast : invalid root 9~nccl-warning",
        "Error : something new~nccl-warning",
        "Exception raised from create at NCCLUtils.cpp:9~",
        "Traceback (most recent call last):~",
        "Could not find a path for pattern 4, falling back to simple order~",
        "~"
      })
  void theWarningBelowLastErrorCountsAsNcclsOwn(String warning, String check) {
    for (String prefix :
        List.of("", "[rank0]: ", "(Worker pid=7) ERROR 01-02 10:00:0%d [a.py:1] ")) {
      String log =
          prefix.formatted(1)
              + "ncclSystemError: System call failed.\n"
              + prefix.formatted(1)
              + "Last error:\n"
              + prefix.formatted(2)
              + (warning == null ? "" : warning)
              + "\nshutting down\n";
      assertThat(findings(log))
          .extracting(Finding::check)
          .isEqualTo(Optional.ofNullable(check).stream().toList());
    }
  }

  @Test
  void aSuspectIsAProblemOnlyWhenNothingElseExplainsAFailure() {
    String small = "WARNING: /dev/shm has only 67108864 bytes available.\n";
    assertThat(brief(findings(small))).containsExactly("note shm-default-size");
    assertThat(brief(findings(small + "RuntimeError: NCCL error: unhandled system error\n")))
        .containsExactly("problem shm-default-size");
    assertThat(brief(findings(small + OUT_OF_MEMORY)))
        .containsExactly("problem gpu-out-of-memory rank 1", "note shm-default-size");
  }

  @Test
  void aCrashIsExplainedByANamedCause() {
    assertThat(
            brief(
                findings(OUT_OF_MEMORY + "[rank1]: RuntimeError: cancelled\nSegmentation fault\n")))
        .containsExactly("problem gpu-out-of-memory rank 1");
    assertThat(brief(findings(timeout(0, "ALLREDUCE") + "[rank3]: KeyError: 'label'\n")))
        .containsExactly("problem rank-crashed rank 3", "note follow-on-error rank 0");
  }

  @Test
  void anUnknownWarningCountsOnlyAsTheLastBeforeAnErrorThatNothingElseExplains() {
    String earlier = "a:7:7 [0] init.cc:9 NCCL WARN something odd\n";
    String warning = "a:7:7 [0] transport/net_ib.cc:100 NCCL WARN something new broke\n";
    String passedOn = "a:7:8 [0] proxy.cc:9 NCCL WARN [Service thread] Error encountered\n";
    String error = "RuntimeError: NCCL error: unhandled system error\n";

    assertThat(brief(findings(earlier + warning + passedOn + error)))
        .containsExactly("problem nccl-rdma-error host a");
    assertThat(findings(warning)).isEmpty();
    assertThat(findings(warning, error)).isEmpty();
    assertThat(findings(warning + "step\n".repeat(501) + error)).isEmpty();
    assertThat(findings(warning + "Watchdog caught collective operation timeout\n")).isEmpty();
    assertThat(brief(findings("GPU 0000:3b:00.0: GPU has fallen off the bus.\n" + warning + error)))
        .noneMatch(one -> one.contains("nccl-rdma-error"));
  }

  @Test
  void aCauseThatNcclLogsAsInfoExplainsTheCrashAfterIt() {
    assertThat(
            brief(
                findings(
                    "a:7:7 [0] NCCL INFO ncclMaxSharedMem 82000 exceeds device/fn maxSharedMem"
                        + " 80000\n"
                        + "RuntimeError: CUDA error: an illegal memory access was encountered\n")))
        .startsWith("problem nccl-kernel-too-large host a")
        .noneMatch(one -> one.contains("illegal-access"));
  }

  @Test
  void aBareExceptionCountsOnlyShortlyBeforeAFailure() {
    String error = "ValueError: bad request\n";
    String failure = timeout(0, "ALLREDUCE");
    assertThat(findings(error)).isEmpty();
    assertThat(findings(error + "step\n".repeat(600) + failure)).isEmpty();
    assertThat(brief(findings(error + failure))).startsWith("problem exception");
    assertThat(brief(findings(failure, error))).startsWith("problem exception");
  }

  @Test
  void aTimeOutAloneNamesNoCause() {
    Diagnosis all = Logs.judge(Optional.empty(), timeout(0, "ALLREDUCE") + timeout(1, "ALLREDUCE"));
    assertThat(all.findings()).extracting(Finding::check).containsExactly("unexplained-failure");
    assertThat(all.notChecked()).extracting(NotChecked::check).contains("first-cause");
  }

  @Test
  void theRankThatNeverReachedTheCollectiveIsNamed() {
    String members = member(0, 3) + member(1, 3) + member(2, 3);
    assertThat(brief(findings(members + timeout(0, "ALLREDUCE") + timeout(2, "ALLREDUCE"))))
        .containsExactly("problem late-rank rank 1");
    assertThat(
            brief(
                findings(
                    timeout(0, "ALLREDUCE")
                        + "[PG ID 0 PG GUID 0(default_pg) Rank 0] failure detected: last enqueued"
                        + " work: 5\n"
                        + "[PG ID 0 PG GUID 0(default_pg) Rank 6] Received a dump signal. Last"
                        + " enqueued NCCL work: 4\n")))
        .containsExactly("problem late-rank rank 6");
    assertThat(brief(findings(timeout(0, "ALLREDUCE") + timeout(1, "BROADCAST"))))
        .containsExactly("problem collective-mismatch");
  }

  @Test
  void aTimeOutInASubgroupIsNotComparedWithTheDefaultGroupsCounts() {
    String counts = "[PG ID 0 PG GUID 0(default_pg) Rank %d] last enqueued work: 2\n";

    assertThat(brief(findings(timeout(0, "ALLREDUCE") + counts.formatted(0) + counts.formatted(6))))
        .noneMatch(finding -> finding.contains("rank 6"));
  }

  @Test
  void repeatsBecomeOneFindingThatQuotesItsFirstLineAsText() {
    String line = "[pod/w-%d/main] \033[31m[rank%d]:\tCUDA out of memory \u202e%%s {xid} $1\033[0m";
    List<Finding> found =
        findings(
            "\n"
                + line.formatted(0, 0)
                + "\r\n"
                + line.formatted(1, 9)
                + " [repeated 6x across cluster]");
    assertThat(found)
        .extracting(Finding::evidence)
        .containsExactly(
            new Evidence(
                "[pod/w-0/main] [rank0]: CUDA out of memory ?%s {xid} $1",
                "log0", 2, 7, List.of(0, 9), List.of("w-0", "w-1"), List.of()));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          (VllmWorker rank=2 pid=6) ERROR                        | rank 2
          [1;36m(Worker_TP3 pid=6)[0;0m                          | rank 3
          [2026-01-02 10:00:00 DP0 TP5]                          | rank 5
          [1,4]<stderr>:                                         | rank 4
          201:                                                   | rank 201
          [default1]:                                            | rank 1
          (RayWorkerWrapper pid=7, ip=192.0.2.4)                 | host 192.0.2.4
          Jan  2 10:00:00 gpu7 python3[11]:                      | host gpu7
          """)
  void aLaunchersPrefixNamesTheRankOrTheHost(String prefix, String subject) {
    assertThat(findings(prefix + " CUDA out of memory"))
        .extracting(Finding::subject)
        .containsExactly(subject);
  }

  @Test
  void aStepDoesNotAskForAVariableThatIsSet() {
    String failure = "a:1:1 [0] transport/nvls.cc:9 NCCL WARN Cuda failure 1 'invalid argument'\n";
    assertThat(findings(failure).getFirst().next()).contains("NCCL_NVLS_ENABLE=0");
    assertThat(findings("NCCL_NVLS_ENABLE=0\n" + failure).getFirst().next())
        .doesNotContain("NCCL_NVLS_ENABLE");
  }

  @Test
  void aCauseIsFoundInALineOfAnyLengthAndEndlessInputIsRefused() {
    assertThat(findings("x".repeat(3 * 16_384 + 500) + " CUDA out of memory " + "y".repeat(900)))
        .singleElement()
        .satisfies(
            one ->
                assertThat(one.evidence().line())
                    .contains("CUDA out of memory")
                    .hasSizeLessThan(310));
    var zeros =
        new Reader() {
          @Override
          public int read(char[] into, int offset, int length) {
            return length;
          }

          @Override
          public void close() {}
        };
    assertThatThrownBy(() -> new LogScan().read("zeros", "", zeros))
        .hasMessageContaining("without a line end");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "INFO 01-02 10:00:00 [shm_broadcast.py:4] No available shared memory broadcast block found"
            + " in 60 seconds.",
        "a:1:1 [0] NCCL INFO P2P is disabled between connected GPUs 1 and 0.",
        "a:1:1 [0] NCCL INFO NET/IB : No device found.\na:1:1 [0] NCCL INFO Using network Socket",
        "a:1:1 [0] NCCL INFO Failed to initialize NET plugin IB",
        "a:1:1 [0] NCCL INFO NET/Plugin: Could not find: libnccl-net.so.",
        "a:1:1 [0] NCCL INFO Could not open XML topology file"
            + " /var/run/nvidia-topologyd/virtualTopology.xml",
        "a:1:1 [0] NCCL INFO socketPollConnect: connect returned Connection refused, retrying"
            + " (1/34)",
        "a:1:1 [0] NCCL INFO Call to ibv_modify_qp failed with 110 Connection timed out, retrying"
            + " 1/34",
        "a:1:1 [0] NCCL INFO GPU Direct RDMA Disabled for GPU 0 / HCA 3 (distance 8 > 4)",
        "[W102 10:00:00.000 socket.cpp:464] [c10d] The server socket has failed to bind to"
            + " [::]:29500 (errno: 98 - Address already in use).",
        "[W socket.cpp:663] [c10d] The client socket has failed to connect to [localhost]:29500"
            + " (errno: 97).",
        "WARNING Custom allreduce is disabled because it's not supported on more than two PCIe-only"
            + " GPUs.",
        "INFO If out-of-memory error occurs during cudagraph capture, consider decreasing"
            + " gpu_memory_utilization",
        "ConnectionResetError: [Errno 104] Connection reset by peer",
        "a:1:1 [0] NCCL INFO Call to ibv_set_ece failed with error Operation not supported",
        "a:1:1 [0] NCCL INFO Could not find real path of /sys/class/pci_bus/0000:11",
        "Warning: DeepEP timeout for dispatch receive, rank 1, local_expert_idx 2, src_rank 3",
        "modprobe: ERROR: could not insert 'nvidia_peermem': Invalid argument",
        "[W socket.cpp:200] [c10d] The hostname of the client socket cannot be retrieved. err=-3",
        "[ 1527.587] (EE) Segmentation fault at address 0x0",
        "# Out of bounds values : 0 OK",
        "1048576 262144 float sum -1 90.1 11.64 20.37 0 88.0 11.9 20.8 0",
        "1048576 262144 float sum -1 90.1 11.64 20.37 2e-07 88.0 11.9 20.8 5e-07",
        "\"OOMKilled\": false,",
        "Try setting NCCL_P2P_DISABLE=true to see whether that helps",
        "# export NCCL_P2P_DISBALE=1",
        "ACSCtl: SrcValid- TransBlk- ReqRedir- CmpltRedir- UpstreamFwd-",
        "ACSCap: SrcValid+ TransBlk+ ReqRedir+ CmpltRedir+ UpstreamFwd+",
        "BOOT_IMAGE=/vmlinuz ro intel_iommu=on iommu=pt"
      })
  void aLineThatOnlyLooksAlarmingRaisesNothing(String line) {
    assertThat(findings(line)).isEmpty();
  }
}
