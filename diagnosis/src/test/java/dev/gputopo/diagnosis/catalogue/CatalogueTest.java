package dev.gputopo.diagnosis.catalogue;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.text.TextFile;
import dev.gputopo.diagnosis.check.Conditions;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CatalogueTest {
  private static final Path ROOT = Path.of(System.getProperty("gputopo.root"));

  private static Stream<CatalogueEntry> entries() {
    return Stream.concat(Catalogue.findings().stream(), Catalogue.notChecked().stream());
  }

  private static String sources() throws IOException {
    try (Stream<Path> own = Files.walk(ROOT.resolve("diagnosis/src/main/java"));
        Stream<Path> cli = Files.walk(ROOT.resolve("cli/src/main/java"))) {
      return Stream.concat(own, cli)
          .filter(Files::isRegularFile)
          .map(file -> TextFile.read(file).text())
          .collect(joining());
    }
  }

  @Test
  void everyEntryHasItsWordsAndOnlyKnownFields() {
    assertThat(entries())
        .allSatisfy(
            one -> {
              assertThat(one.one("cause").isEmpty())
                  .as(one.key())
                  .isEqualTo(!one.kind().isReported());
              assertThat(
                      one.one("next").isEmpty()
                          && one.kind().isReported()
                          && one.kind() != CatalogueEntry.Kind.OK)
                  .as(one.key())
                  .isFalse();
              assertThat(one.fields().keySet())
                  .as(one.key())
                  .isSubsetOf(
                      "kind",
                      "subject",
                      "cause",
                      "next",
                      "remove",
                      "workaround",
                      "problem-if",
                      "use-if",
                      "report-if",
                      "match",
                      "after",
                      "then",
                      "unless",
                      "source",
                      "example");
            });
  }

  @Test
  void everyConditionCanBeJudged() {
    JobFacts none = JobFacts.ofLogs(LogFacts.none(), "");

    assertThat(
            entries()
                .flatMap(
                    one ->
                        Stream.of("problem-if", "use-if", "report-if")
                            .flatMap(field -> one.all(field).stream())))
        .allMatch(
            condition ->
                Conditions.hold(List.of(condition), none) == condition.matches("not .*|multi-gpu"));
  }

  @Test
  void theCodeAndTheCatalogueNameTheSameEntries() throws IOException {
    String sources = sources();
    Set<String> keys = entries().map(CatalogueEntry::key).collect(toSet());

    assertThat(
            Pattern.compile("\\.(?:add|notChecked)\\(\\s*\"([a-z][a-z0-9.-]+)\"[,)]")
                .matcher(sources)
                .results()
                .map(key -> key.group(1))
                .filter(key -> key.contains("-") || key.contains(".")))
        .isSubsetOf(keys);
    assertThat(
            entries()
                .filter(
                    one ->
                        Stream.of("match", "then", "use-if", "report-if")
                            .allMatch(field -> one.all(field).isEmpty()))
                .map(CatalogueEntry::key))
        .allMatch(
            key ->
                sources.contains('"' + key + '"')
                    || key.endsWith(".unused")
                    || key.equals("nccl-release-bug"));
  }
}
