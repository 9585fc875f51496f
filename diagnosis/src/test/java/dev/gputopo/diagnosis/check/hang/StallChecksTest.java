package dev.gputopo.diagnosis.check.hang;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.diagnosis.Doctor;
import dev.gputopo.diagnosis.Logs;
import dev.gputopo.diagnosis.TestPods;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.diagnosis.read.log.LogScan;
import dev.gputopo.diagnosis.result.Finding;
import java.io.IOException;
import java.io.StringReader;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StallChecksTest {
  private static final Instant START = Instant.parse("2026-01-02T10:00:00Z");

  /** Each pod has logged this many steps, one a minute. */
  private static List<Finding> findings(String steps, int minutesLater, String lastLine)
      throws IOException {
    var scan = new LogScan();
    var pods = new ArrayList<RankFacts>();
    for (String count : steps.split(" ", -1)) {
      String name = "train-" + pods.size();
      pods.add(TestPods.rank(name, "hgx-h100", "", "phase: Running"));
      String log =
          START
              + " loading the model\n"
              + IntStream.range(0, Integer.parseInt(count))
                  .mapToObj(
                      step ->
                          "%s step %d loss 1.9\n".formatted(START.plusSeconds(60L * step), step))
                  .collect(joining())
              + lastLine;
      var _ = scan.read(name, name, new StringReader(log));
    }
    return Doctor.diagnose(
            JobFacts.ofJob(pods, new LogFacts(scan, true), List.of())
                .at(START.plusSeconds(60L * minutesLater)))
        .findings()
        .stream()
        .filter(one -> one.check().equals("stalled"))
        .toList();
  }

  @ParameterizedTest
  @CsvSource({
    "20 20 18 20, 200, problem stalled pod train-2 on node-train-2",
    "20 20 20 20, 200, problem stalled",
    "20 0 0 0, 200, problem stalled",
    "20 20 18 20, 22,",
    "20 0 0 0, 22,",
    "200 5 5 5, 201,",
    "0 0 0 0, 200,"
  })
  void onlyAJobThatHasFallenSilentIsStalled(String steps, int minutesLater, String expected)
      throws IOException {
    List<Finding> found = findings(steps, minutesLater, "");

    assertThat(Logs.brief(found)).isEqualTo(Stream.ofNullable(expected).toList());
    assertThat(found).allMatch(one -> one.next().contains("--live"));
  }

  @ParameterizedTest
  @CsvSource({
    "Training completed, 0",
    "Done., 0",
    "iteration 1000/ 1000 loss 1.9, 0",
    "Epoch 1/1 step 340 loss 2.1, 1",
    "Epoch 1: 100% 500/500, 1",
    "checkpoint done, 1"
  })
  void onlyTheEndOfTheTrainingExplainsTheSilence(String lastLine, int stalls) throws IOException {
    assertThat(findings("20 20", 200, "2026-01-02T10:21:00Z " + lastLine + "\n")).hasSize(stalls);
  }
}
