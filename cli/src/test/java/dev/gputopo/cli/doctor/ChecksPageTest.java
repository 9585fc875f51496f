package dev.gputopo.cli.doctor;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.cli.Run;
import dev.gputopo.diagnosis.catalogue.Catalogue;
import dev.gputopo.diagnosis.catalogue.CatalogueEntry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Keeps the pages about {@code doctor} true. -Dgputopo.update=true rewrites the generated one. */
class ChecksPageTest {

  @Test
  void thePageIsTheCatalogue() throws IOException {
    String page =
        """
        # The checks

        This page is generated from the catalogue in `diagnosis/src/main/resources`. The first column is the `check` in `doctor`'s JSON,
        and a word in braces stands for a value. A check with several wordings has a row for each.

        | Check | Cause | Step | A problem |
        |---|---|---|---|
        %s
        ## What may not be checked

        `COMMAND` stands for the job's own command.

        | Name | Not known | Run |
        |---|---|---|
        %s\
        """
            .formatted(
                Catalogue.findings().stream()
                    .filter(one -> one.kind().isReported())
                    .sorted(Comparator.comparing(CatalogueEntry::id))
                    .map(
                        one ->
                            "| `%s` | %s | %s | %s |\n"
                                .formatted(
                                    one.id(), cell(one.one("cause")), cell(step(one)), when(one)))
                    .distinct()
                    .collect(joining()),
                Catalogue.notChecked().stream()
                    .sorted(Comparator.comparing(CatalogueEntry::id))
                    .map(
                        one ->
                            "| `%s` | %s | `%s` |\n"
                                .formatted(
                                    one.id(),
                                    cell(one.one("cause")),
                                    one.one("next").replace("|", "\\|")))
                    .collect(joining()));
    Path file = Run.ROOT.resolve("docs/reference/checks.md");
    if (Boolean.getBoolean("gputopo.update")) {
      Files.writeString(file, page);
    }

    assertThat(file).hasContent(page);
  }

  @Test
  void theGuidesExampleIsWhatTheCommandPrints() throws IOException {
    Matcher example =
        Pattern.compile(
                "(?s)\\$ cat job.log\n(.*?)\\$ gputopo doctor --from - < job.log\n(.*?)\\.\\.\\.\n")
            .matcher(Files.readString(Run.ROOT.resolve("docs/guides/a-job-hangs.md")));

    assertThat(example.find()).isTrue();
    assertThat(Run.piped(example.group(1), "doctor", "--from", "-").out())
        .startsWith(example.group(2));
  }

  private static String step(CatalogueEntry one) {
    return one.kind() == CatalogueEntry.Kind.OK
        ? ""
        : one.one("next")
            + (one.one("workaround").isEmpty()
                ? ""
                : ". Until then, try `" + one.one("workaround") + "`");
  }

  private static String cell(String text) {
    return (text.matches("[a-z]+ .*") && !text.matches("(systemd|gputopo) .*")
            ? Character.toUpperCase(text.charAt(0)) + text.substring(1)
            : text)
        .replace("|", "\\|");
  }

  private static String when(CatalogueEntry one) {
    return switch (one.one("problem-if")) {
      case "multi-node" -> "If the job spans nodes";
      case "failure" -> "If the job failed";
      default ->
          switch (one.kind()) {
            case NOTE, OK -> "Never";
            case CRASH, NETWORK -> "Unless an earlier cause explains it";
            case WARNING -> "If NCCL then returned an error for no known cause";
            case EXCEPTION -> "If the job then failed for no other cause";
            default -> one.all("match").isEmpty() ? "Where it hurts the job" : "Always";
          };
    };
  }
}
