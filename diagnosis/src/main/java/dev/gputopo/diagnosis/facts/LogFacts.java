package dev.gputopo.diagnosis.facts;

import dev.gputopo.diagnosis.catalogue.CatalogueEntry;
import dev.gputopo.diagnosis.read.log.LineKind;
import dev.gputopo.diagnosis.read.log.LogScan;
import dev.gputopo.diagnosis.read.log.NcclInfoReader;
import dev.gputopo.diagnosis.read.log.Occurrences;
import dev.gputopo.diagnosis.result.Evidence;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What the logs of one job show.
 *
 * @param wereRead false where the command looked at no log, so that the scan is empty
 */
public record LogFacts(LogScan scan, boolean wereRead) {
  private static final LogFacts NONE = new LogFacts(new LogScan(), false);

  public static LogFacts none() {
    return NONE;
  }

  public NcclInfoReader nccl() {
    return scan.nccl;
  }

  public boolean has(LineKind... anyOf) {
    return scan.lines.hasAny(anyOf);
  }

  /** Returns the lines of the first of these kinds that the logs have. */
  public Optional<Occurrences> lines(LineKind... kinds) {
    return Stream.of(kinds).flatMap(kind -> scan.lines.get(kind).stream()).findFirst();
  }

  /** Whether a line matched the catalogue's entry with this id. */
  public boolean saw(String id) {
    return scan.matches.has(id);
  }

  /**
   * Whether the logs give this program's release, and that is at least {@code from} and before
   * {@code before}.
   */
  public boolean hasVersion(String program, String from, String before) {
    return scan.environment
        .version(program)
        .filter(version -> !version.isBefore(from) && version.isBefore(before))
        .isPresent();
  }

  /** Whether a rank failed or timed out, whether or not a line says why. */
  public boolean failed() {
    return scan.matches.all().stream()
        .anyMatch(
            match ->
                match.signature().all("problem-if").isEmpty()
                    && match.kind() != CatalogueEntry.Kind.PROBLEM
                    && match.kind() != CatalogueEntry.Kind.NOTE);
  }

  /**
   * Returns the lines that show a hang. An nccl-tests run without a result counts as a hang, unless
   * it ended with an error.
   */
  public Optional<Occurrences> hang() {
    return scan.matches
        .linesOf("timeout")
        .or(
            () ->
                lines(LineKind.TEST_HEADING, LineKind.TEST_DEVICES)
                    .filter(_ -> !has(LineKind.TEST_RESULT) && !failed()))
        .or(() -> lines(LineKind.HANG_IN_WORDS));
  }

  public Evidence evidence(Occurrences lines) {
    return lines.evidence(scan.nccl);
  }
}
