package dev.gputopo.diagnosis.read.log;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.diagnosis.Logs;
import dev.gputopo.diagnosis.catalogue.Catalogue;
import dev.gputopo.diagnosis.catalogue.CatalogueEntry;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class LogScanTest {
  static Stream<Arguments> examples() {
    return Catalogue.findings().stream()
        .flatMap(
            one ->
                one.all("example").stream().map(line -> Arguments.of(one.key(), line, one.kind())));
  }

  private static List<String> taken(String log) {
    LogScan scan = Logs.scan(log);
    return Stream.of(
            scan.matches.all().stream(),
            scan.matches.exception().stream(),
            scan.matches.warning().stream())
        .flatMap(matches -> matches)
        .map(match -> match.signature().key())
        .toList();
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("examples")
  void anExampleIsTakenByItsOwnEntryUnderAnyPrefix(
      String name, String line, CatalogueEntry.Kind kind) {
    for (String prefix :
        List.of(
            "",
            "[pod/train-0/main] 2026-01-02T10:00:00.123456789Z ",
            "\033[36m(RayWorkerWrapper pid=7, ip=192.0.2.4)\033[0m ")) {
      if (kind == CatalogueEntry.Kind.EXCEPTION) {
        assertThat(taken(prefix + line + "\r\nChildFailedError")).contains(name);
      } else if (kind == CatalogueEntry.Kind.WARNING) {
        assertThat(taken(prefix + line + "\r\nncclSystemError")).contains(name);
      } else {
        assertThat(taken(prefix + line + "\r\n"))
            .isEqualTo(kind == CatalogueEntry.Kind.HARMLESS ? List.of() : List.of(name));
      }
    }
  }

  @Test
  void everyPatternHasAnExampleAndFillsItsEntry() {
    assertThat(Catalogue.findings())
        .allSatisfy(
            one -> {
              assertThat(one.all("example").isEmpty())
                  .as(one.key())
                  .isEqualTo(one.all("match").isEmpty() && one.all("then").isEmpty());
              assertThat(one.all("then").isEmpty())
                  .as(one.key())
                  .isEqualTo(one.all("after").isEmpty());
              Stream.concat(one.all("match").stream(), one.all("then").stream())
                  .forEach(
                      regex ->
                          assertThat(new LinePattern(regex).pattern().namedGroups().keySet())
                              .as(regex)
                              .containsAll(one.placeholders()));
            });
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      value = {
        "Cuda failure (?:2 )?'out~Cuda failure ",
        "ab.colou?rs~colo",
        "(?:a very long group|b)x\\.y\\(z\\d+~x.y(z",
        "[a(]four{0,2}ty-five~ty-five"
      },
      quoteCharacter = '"',
      ignoreLeadingAndTrailingWhitespace = false)
  void aKeywordIsTheLongestLiteralThatEveryMatchHas(String regex, String keyword) {
    assertThat(new LinePattern(regex).keyword()).isEqualTo(keyword);
  }

  @Test
  void noExpressionIsTriedOnTheCommonestLinesOfAJob() {
    String common =
        """
        train-0:41:77 [0] NCCL INFO Channel 03/0 : 0[0] -> 1[1] via P2P/CUMEM
        train-0:41:41 [0] NCCL INFO AllReduce: opCount 1f3 count 6553600 comm 0x55d0 [nranks=16]
        [rank0]: File "/app/train.py", line 30, in step
        """;

    assertThat(
            Catalogue.findings().stream()
                .flatMap(one -> Stream.of(one.all("match"), one.all("after"), one.all("then")))
                .flatMap(List::stream))
        .allSatisfy(
            regex ->
                assertThat(common).doesNotContainIgnoringCase(new LinePattern(regex).keyword()));
  }

  @Test
  void theIndexFindsWhatAPlainSearchFinds() {
    var random = new Random(17);
    Function<Integer, String> word =
        length ->
            random
                .ints(length, 0, 4)
                .mapToObj(at -> "abAB".substring(at, at + 1))
                .collect(joining());
    List<String> keywords =
        IntStream.range(0, 40).mapToObj(_ -> word.apply(4 + random.nextInt(5))).toList();
    var index = new KeywordIndex(keywords);
    for (int round = 0; round < 300; round++) {
      String line = word.apply(random.nextInt(40));
      var found = new BitSet();
      int[] offsets = new int[keywords.size()];
      index.find(line.toCharArray(), line.length(), found, offsets);
      for (int at = 0; at < keywords.size(); at++) {
        assertThat(found.get(at) ? offsets[at] : -1)
            .isEqualTo(
                line.toLowerCase(Locale.ROOT).indexOf(keywords.get(at).toLowerCase(Locale.ROOT)));
      }
    }
  }
}
