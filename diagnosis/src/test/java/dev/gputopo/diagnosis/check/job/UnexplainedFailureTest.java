package dev.gputopo.diagnosis.check.job;

import static dev.gputopo.diagnosis.Logs.brief;
import static dev.gputopo.diagnosis.Logs.findings;
import static dev.gputopo.diagnosis.Logs.on;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.Machines;
import dev.gputopo.diagnosis.Logs;
import dev.gputopo.diagnosis.result.NotChecked;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A job that hung or failed, where no line says why. */
class UnexplainedFailureTest {
  private static final String HANGS = "The server hangs at its start.\n";
  private static final String TABLE = "#  (B)  (elements)   (us)  (GB/s)  (GB/s)\n";

  private static String timeout(int sequence) {
    return "[rank0]: Watchdog caught collective operation timeout: WorkNCCL(SeqNum=%d, OpType=ALLREDUCE)\n"
        .formatted(sequence);
  }

  private static String rank(int rank, String host, String model) {
    return "#  Rank  %d Group  0 Pid  70 on  %s device  0 [0x01] %s\n".formatted(rank, host, model);
  }

  /** What is open because of the failure. A null sample stands for no topology. */
  private static List<String> open(String sample, String log) {
    return Logs.judge(Optional.ofNullable(sample).map(Machines::sample), log).notChecked().stream()
        .map(NotChecked::check)
        .filter(check -> !check.matches("transports|kernel-log"))
        .toList();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
                     | NCCL error: unhandled system error                        | shm-size socket-interface
                     | NCCL error: invalid usage                                 | gpu-of-each-rank
                     | NCCL error: unhandled cuda error, NCCL version 2.21.5     | gpu-memory-and-driver
          hgx-h100   | NCCL error: unhandled cuda error, NCCL version 2.27.3     | gpu-memory-and-driver cumem-host nvls
                     | NCCL_GRAPH_FILE=/g.xml train;ncclInternalError            | overrides
                     | PYTORCH_ALLOC_CONF=expandable_segments:True;It hangs.     | expandable-segments p2p-hang stacks
                     | deepspeed --num_nodes 2 a.py;remote process exited or there was a network error | socket-interface rdma
          hgx-h100   | It hangs.                                                 | nvls stacks
          hgx-h100   | NCCL_NVLS_ENABLE=0;It hangs.                              | stacks
          l40s-quad  | vllm serve m;It hangs.                                    | p2p-hang engine-all-reduce cuda-graphs stacks
          l40s-quad  | NCCL_P2P_DISABLE=1;It hangs.                              | stacks
          hgx-h100   | vllm serve m --nnodes 2 --node-rank 0;It hangs.           | socket-interface host-address rdma nvls engine-all-reduce cuda-graphs stacks
          """)
  void theUsualCausesOfThatKindOfFailureAreListed(String sample, String lines, String expected) {
    assertThat(String.join(" ", open(sample, lines.replace(';', '\n'))))
        .isEqualTo("first-cause " + expected);
  }

  @Test
  void noneIsListedWhereALineNamesTheCause() {
    assertThat(open("l40s-quad", HANGS + "[rank1]: CUDA out of memory\n")).isEmpty();
  }

  @Test
  void aHangOnUnverifiedPcieIsANoteUnlessP2pIsRuledOut() {
    assertThat(brief(on("l40s-quad", HANGS))).containsExactly("note p2p-unverified-hang");
    assertThat(brief(on("l40s-quad", timeout(1))))
        .containsExactly("note p2p-unverified-hang rank 0");
    assertThat(on("l40s-quad", timeout(900))).isEmpty();
    assertThat(on("l40s-quad", "NCCL_P2P_DISABLE=1\n" + HANGS)).isEmpty();
    assertThat(on("rtx4090-pair", HANGS)).isEmpty();
    assertThat(on("hgx-h100", HANGS)).isEmpty();
    assertThat(findings(HANGS)).isEmpty();
  }

  @Test
  void aTableOfNcclTestsWithoutARowIsAHang() {
    String start = rank(0, "a", "GeForce RTX 4090") + rank(1, "a", "GeForce RTX 4090") + TABLE;

    assertThat(brief(findings(start))).containsExactly("note p2p-unverified-hang");
    assertThat(open(null, start + "8 2 float sum -1 9.1 0.00 0.00 0\n")).isEmpty();
    assertThat(findings(start + "a: Test NCCL failure common.cu:9 'internal error'\n")).isEmpty();
  }

  @Test
  void aHangOnRdna4PointsAtRcclsProtocolUnlessOneIsSet() {
    String start = rank(0, "a", "Radeon AI PRO R9700") + TABLE + "NCCL_P2P_DISABLE=1\n";

    assertThat(brief(findings(start))).containsExactly("note rccl-rdna4-hang");
    assertThat(findings(start + "NCCL_PROTO=Simple\n")).isEmpty();
  }

  @Test
  void ranksOnTwoHostsSpanNodesAndTwoRunsOnTwoHostsDoNot() {
    assertThat(open(null, rank(0, "a", "A100") + rank(1, "b", "A100") + TABLE))
        .contains("socket-interface");
    assertThat(
            open(null, rank(0, "a", "A100") + rank(0, "b", "A100") + rank(1, "b", "A100") + TABLE))
        .containsExactly("first-cause", "p2p-hang", "stacks");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "With the new driver it no longer hangs.",
        "If the job hangs, tell us.",
        "INFO 01-02 10:00:00 Received request: prompt='the picture hangs on the wall'",
        "[pod/a/main] the picture hangs on the wall",
        "are hanging or doing some time-consuming work"
      })
  void otherWordsAboutAHangShowNone(String line) {
    assertThat(open("l40s-quad", line)).isEmpty();
  }

  @Test
  void anExceptionIsTheCauseWhenALauncherEndsTheJobAndIsOtherwiseLeftOpen() {
    String error = "FileNotFoundError: no vocabulary\n";

    assertThat(brief(findings(error + "['python', 'a.py'] exits with return code = 1\n")))
        .containsExactly("problem exception");
    assertThat(open(null, error)).containsExactly("exception");
    assertThat(open(null, error + "step\n".repeat(600))).isEmpty();
  }
}
