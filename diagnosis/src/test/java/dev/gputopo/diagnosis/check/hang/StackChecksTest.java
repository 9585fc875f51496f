package dev.gputopo.diagnosis.check.hang;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.diagnosis.Logs;
import dev.gputopo.diagnosis.result.Finding;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StackChecksTest {
  private static final Map<Character, String> PLACES =
      Map.of(
          'w', "all_reduce (torch/distributed/distributed_c10d.py:2501)\n    step (train.py:70)",
          'r', "read (dataset.py:88)\n    _next_data (torch/utils/data/dataloader.py:757)",
          's', "save (checkpoint.py:12)");

  /** Each letter is a rank's place. The files are named log0, log1 and so on. */
  @ParameterizedTest
  @CsvSource({
    "wwrw, problem rank-elsewhere log2, dataset.py:88",
    "rrwr, 'problem rank-elsewhere log0, log1, log3', dataset.py:88",
    "wwww, note ranks-wait-together, train.py:70",
    "wrs, problem no-majority, checkpoint.py:12"
  })
  void theMajorityIsTheReference(String places, String expected, String line) {
    List<Finding> found =
        Logs.findings(
            places
                .chars()
                .mapToObj(
                    place ->
                        "Process 7: python train.py\nPython v3.12.3 (/usr/bin/python3.12)\n\nThread 7 (active): \"MainThread\"\n    %s\n    <module> (train.py:200)\n"
                            .formatted(PLACES.get((char) place)))
                .toArray(String[]::new));

    assertThat(Logs.brief(found)).containsExactly(expected);
    assertThat(found.getFirst().cause()).contains(line);
  }
}
