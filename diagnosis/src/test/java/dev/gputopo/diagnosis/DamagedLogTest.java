package dev.gputopo.diagnosis;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.diagnosis.catalogue.Catalogue;
import dev.gputopo.diagnosis.result.Finding;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Seeded properties of the log reader. {@code scripts/fuzz} searches further. */
class DamagedLogTest {
  private static final List<String> LINES =
      Catalogue.findings().stream()
          .flatMap(signature -> signature.all("example").stream())
          .toList();

  private static List<String> someLines(Random random) {
    return random.ints(6, 0, LINES.size()).mapToObj(LINES::get).toList();
  }

  private static List<String> checks(String log) {
    return Logs.findings(log).stream().map(one -> one.level() + " " + one.check()).toList();
  }

  @Test
  void coloursSpacingLineEndsAndProgressBarsChangeNothing() {
    var random = new Random(17);
    for (int round = 0; round < 150; round++) {
      List<String> lines = someLines(random);
      String dressed =
          lines.stream()
              .map(
                  line ->
                      Stream.of(line.split(" ", -1))
                          .map(
                              word ->
                                  random.nextInt(4) == 0 ? "\033[1;31m" + word + "\033[0m\t" : word)
                          .collect(joining(" ")))
              .collect(joining("\r\n 42%|####  |\r"));
      assertThat(checks(dressed)).as(dressed).isEqualTo(checks(String.join("\n", lines)));
    }
  }

  @Test
  void splicedAndMutatedLinesGiveOnlyPrintableFindings() {
    var random = new Random(18);
    String odd = "0199999999999999999999{}$\\%:[]= \u202e\0\033";
    for (int round = 0; round < 400; round++) {
      var log = new StringBuilder(String.join("\n", someLines(random)));
      for (int edit = 0; edit < 8; edit++) {
        int from = random.nextInt(odd.length());
        int at = random.nextInt(log.length());
        log.replace(
            at,
            at + random.nextInt(3),
            odd.substring(from, from + random.nextInt(odd.length() - from + 1)));
      }
      for (Finding one : Logs.judge(Optional.empty(), log.toString()).findings()) {
        assertThat(one.toString()).as(log.toString()).matches("[ -~]*");
      }
    }
  }
}
