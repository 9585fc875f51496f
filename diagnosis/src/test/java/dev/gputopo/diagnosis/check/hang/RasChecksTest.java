package dev.gputopo.diagnosis.check.hang;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import dev.gputopo.diagnosis.BugReport;
import dev.gputopo.diagnosis.Doctor;
import dev.gputopo.diagnosis.Logs;
import dev.gputopo.diagnosis.RasSamples;
import dev.gputopo.diagnosis.TestPods;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.diagnosis.facts.Traces;
import dev.gputopo.diagnosis.read.ras.RasReport;
import dev.gputopo.diagnosis.read.recorder.FlightRecords;
import dev.gputopo.diagnosis.result.Finding;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RasChecksTest {
  private static List<Finding> findings(String text) {
    return Logs.withoutOk(
        BugReport.read("ras", new ByteArrayInputStream(text.getBytes(UTF_8)))
            .diagnose(_ -> 0, _ -> {}));
  }

  private static String sample(String communicators) {
    return RasSamples.json(communicators.split(" / ", -1));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          0=5 1=5 2=5                                    |             |
          0=5 1=5 2=4                                    |             | note rank-behind rank 2
          0=5 1=5 2=4                                    | 0=9 1=8 2=9 |
          0=5 1=5 2=4                                    | same        | problem rank-behind rank 2
          0=5 1=6 2=5                                    | same        | problem rank-ahead rank 1
          0=5 1=5 2=5                                    | same        | note ras
          0=5 1=5 / 2=5 3=5                              | 0=5 1=5 / 2=9 3=9 | note ras
          0=5 1=4b 2=5                                   | same        | problem collective-mismatch rank 1
          0=5 1=4b                                       | same        | problem no-majority
          0=5 1=5 2=dead                                 |             | problem rank-dead rank 2
          0=5 1=silent 2=5                               |             | problem rank-silent rank 1
          0=5! 1=5! 2=silent                             |             | problem rank-silent rank 2
          0=5! 1=5 2=5                                   |             | problem communicator-error
          0=5 1=absent 2=5                               | same        | problem rank-left rank 1
          0=5 1=5 2=4 3=4 / 2=8 3=7                      | same        | problem rank-behind rank 3
          0=1 1=1 2=1 3=1 / 0=2 1=1 / 1=2 0=1            | same        | problem ranks-wait-for-each-other
          """)
  void namesTheRankAtFaultAndNoOther(String first, String second, String expected) {
    String text =
        sample(first) + (second == null ? "" : sample(second.equals("same") ? first : second));

    assertThat(Logs.brief(findings(text))).isEqualTo(Stream.ofNullable(expected).toList());
  }

  @Test
  void namesThePodAndItsNode() {
    List<RankFacts> pods =
        IntStream.range(0, 3)
            .mapToObj(
                rank ->
                    TestPods.rank(
                        "train-" + rank,
                        "hgx-h100",
                        "",
                        "phase: Running, podIP: " + RasSamples.address(rank)))
            .toList();
    String report = sample("0=4151 1=4151 2=4150");
    var traces = new Traces(RasReport.fromJson(report + report), new FlightRecords(), true);

    Finding first =
        Doctor.diagnose(JobFacts.ofJob(pods, LogFacts.none(), List.of()).with(traces))
            .findings()
            .getFirst();

    assertThat(first.subject()).isEqualTo("rank 2 in pod train-2 on node-train-2");
    assertThat(first.cause()).contains("never entered AllReduce 4,151", "on GPU 2");
  }

  @Test
  void whereItSuspectsTheNetworkTheStepIsTheProbeForThisJob() {
    List<RankFacts> pods =
        IntStream.range(0, 3)
            .mapToObj(rank -> TestPods.rank("train-" + rank, "hgx-h100", "", "phase: Running"))
            .toList();
    var traces = new Traces(RasReport.fromJson(sample("0=5! 1=5 2=5")), new FlightRecords(), true);

    assertThat(
            Doctor.diagnose(JobFacts.ofJob(pods, LogFacts.none(), List.of()).with(traces))
                .findings()
                .getFirst()
                .next())
        .contains("`gputopo probe network --like train-0 -n default --nodes 3`");
  }

  /** One rank stops in a grid of tensor-parallel and data-parallel groups, and the rest pile up. */
  @Test
  void theRanksThatOnlyWaitAreNeverBlamed() {
    var random = new Random(3);
    for (int round = 0; round < 200; round++) {
      int width = 2 + random.nextInt(7);
      int height = 2 + random.nextInt(7);
      int guilty = random.nextInt(width * height);
      BiFunction<IntStream, IntPredicate, String> group =
          (ranks, behind) ->
              ranks
                  .mapToObj(rank -> rank + (behind.test(rank) ? "=9" : "=10"))
                  .collect(joining(" "));
      var groups =
          new ArrayList<>(List.of(group.apply(IntStream.range(0, width * height), _ -> false)));
      IntStream.range(0, height)
          .forEach(
              row ->
                  groups.add(
                      group.apply(
                          IntStream.range(row * width, (row + 1) * width),
                          rank -> rank == guilty)));
      IntStream.range(0, width)
          .forEach(
              column ->
                  groups.add(
                      group.apply(
                          IntStream.range(0, height).map(row -> row * width + column),
                          rank -> rank / width == guilty / width)));
      String report = RasSamples.json(groups.toArray(String[]::new));

      assertThat(Logs.brief(findings(report + report)))
          .containsExactly("problem rank-behind rank " + guilty);
    }
  }

  @Test
  void aReportThatIsCutShortIsRefused() {
    assertThatThrownBy(() -> findings(sample("0=5 1=5").substring(0, 300)))
        .hasMessageContaining("not whole, valid JSON");
  }

  /** NCCL's text lists ranks only if they are few. A slash stands for a line's end. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          OK         | ''                                                                                          |
          INCOMPLETE | ''                                                                                          | problem ras
          INCOMPLETE | DEAD/16 job processes are considered dead/#0-0 (HASH) INCOMPLETE/Missing communicator data from 16 ranks | problem rank-dead
          INCOMPLETE | INCOMPLETE/Missing communicator data from 16 job processes/#0-0 (HASH) INCOMPLETE/Missing communicator data from 16 ranks | problem rank-silent
          ERROR      | '#0-0 (HASH) ERROR/Asynchronous errors on 16 ranks/16 ranks reported Remote process error'  | problem communicator-error
          INCOMPLETE | hello/DEAD/Process 7 on node a managing GPU 0/hello/#0-0 (HASH) INCOMPLETE/Missing communicator data from 1 rank/Rank 2 -- GPU 0 managed by process 7 on node a | problem rank-dead rank 2
          """)
  void aReportInTextIsNeverTakenForHealthyWhenItIsNot(String errors, String rest, String expected) {
    String report =
        "Communicators... (0.1s)/=====/0 1 8 8 64 64 RUNNING %s/Errors/======/%s/"
            .formatted(errors, rest.replace("HASH", "dd7d16fd8db47343"))
            .replace('/', '\n');

    assertThat(Logs.brief(findings(report))).isEqualTo(Stream.ofNullable(expected).toList());
    assertThat(Logs.brief(findings(report + report)))
        .containsExactly(expected == null ? "note ras" : expected);
  }

  @Test
  void aReportWithNoCommunicatorIsNoAllClear() {
    assertThat(findings(RasSamples.json()))
        .singleElement()
        .matches(one -> one.cause().contains("no communicator"));
  }

  @Test
  void aReportThatWasSortedAndPastedGivesTheSameFinding() throws IOException {
    var mapper = new ObjectMapper().enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS);
    String sorted = mapper.writeValueAsString(mapper.readValue(sample("0=5 1=dead"), Map.class));

    assertThat(Logs.brief(findings("It hangs:\n```json\n" + sorted + "\n```\nAny idea?\n")))
        .containsExactly("problem rank-dead rank 1");
  }
}
