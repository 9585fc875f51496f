package dev.gputopo.diagnosis.check.hang;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.Machines;
import dev.gputopo.diagnosis.BugReport;
import dev.gputopo.diagnosis.Logs;
import dev.gputopo.diagnosis.result.Diagnosis;
import dev.gputopo.diagnosis.result.Finding;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The dumps are the real PyTorch's, from {@code scripts/flight-recorder-dumps}. */
class RecorderChecksTest {
  private static final Path DUMPS = Machines.ROOT.resolve("diagnosis/src/test/resources/dumps");

  @TempDir Path directory;

  private static List<Finding> findings(Path dumps) {
    return Logs.withoutOk(BugReport.read(dumps).diagnose(_ -> 0, _ -> {}));
  }

  private Path only(String fault, int... ranks) throws IOException {
    for (int rank : ranks) {
      String name = "comm_lib_trace_rank_" + rank;
      Files.copy(DUMPS.resolve(fault).resolve(name), directory.resolve(name));
    }
    return directory;
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          never-joins      | rank-behind         | never entered collective 10 (all_reduce of 1024 Float)
          json             | rank-behind         | never entered collective 10
          wrapped          | rank-behind         | never entered collective 10
          two-groups       | rank-behind         | never entered collective 10
          other-collective | collective-mismatch | broadcast
          other-size       | collective-mismatch | all_reduce of 1000 Float
          other-type       | collective-mismatch | all_reduce of 1024 Int
          """)
  void namesTheRankAtFaultAndNoOther(String fault, String check, String cause) {
    List<Finding> found = findings(DUMPS.resolve(fault));

    assertThat(Logs.brief(found)).containsExactly("problem " + check + " rank 2");
    assertThat(found.getFirst().cause()).contains(cause);
    assertThat(found.getFirst().cause().contains("train.py:")).isEqualTo(!fault.equals("json"));
  }

  @Test
  void ranksThatAgreeAreNoProblem() {
    assertThat(findings(DUMPS.resolve("healthy"))).isEmpty();
  }

  @Test
  void twoRanksThatDifferHaveNoMajority() throws IOException {
    assertThat(Logs.brief(findings(only("other-collective", 1, 2))))
        .containsExactly("problem no-majority");
  }

  @Test
  void theOneRankWithoutADumpIsNamed() throws IOException {
    assertThat(Logs.brief(findings(only("never-joins", 0, 1, 3))))
        .containsExactly("problem rank-behind rank 2");
  }

  @Test
  void anInnocentRankWithoutADumpIsOnlyNotChecked() throws IOException {
    Diagnosis all = BugReport.read(only("never-joins", 0, 2, 3)).diagnose(_ -> 0, _ -> {});

    assertThat(Logs.brief(Logs.withoutOk(all))).containsExactly("problem rank-behind rank 2");
    assertThat(all.notChecked()).anyMatch(one -> one.check().equals("dumps"));
  }

  @Test
  void aDamagedDumpIsNamedAndTheOthersAreStillJudged() throws IOException {
    byte[] whole = Files.readAllBytes(DUMPS.resolve("never-joins/comm_lib_trace_rank_1"));
    Files.write(
        only("never-joins", 0, 2, 3).resolve("comm_lib_trace_rank_1"), Arrays.copyOf(whole, 900));

    assertThat(findings(directory))
        .extracting(Finding::check)
        .containsExactlyInAnyOrder("rank-behind", "unreadable-file");
  }

  /** Each rank has ended one all-reduce. It then waits in a second, in a receive, or in nothing. */
  @ParameterizedTest
  @CsvSource({
    "all_reduce all_reduce recv none, problem rank-behind rank 3",
    "all_reduce all_reduce recv, problem recorder-waits",
    "recv recv none, problem recorder-waits"
  })
  void aRankThatWaitsInAReceiveIsNotBlamed(String ranks, String expected) throws IOException {
    String entry =
        "{\"collective_seq_id\": %d, \"process_group\": [\"0\"], \"profiling_name\": \"nccl:%s\","
            + " \"state\": \"%s\", \"is_p2p\": %b}";
    String[] last = ranks.split(" ", -1);
    for (int rank = 0; rank < last.length; rank++) {
      Files.writeString(
          directory.resolve("trace_" + rank + ".json"),
          "{\"entries\": [%s%s]}"
              .formatted(
                  entry.formatted(1, "all_reduce", "completed", false),
                  last[rank].equals("none")
                      ? ""
                      : ","
                          + entry.formatted(2, last[rank], "started", last[rank].equals("recv"))));
    }

    assertThat(Logs.brief(findings(directory))).containsExactly(expected);
  }
}
