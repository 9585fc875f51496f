package dev.gputopo.diagnosis.read.log;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.catalogue.CatalogueEntry;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import org.jspecify.annotations.Nullable;

/** The lines of a log that signatures have taken, with repeats merged. */
public final class SignatureMatches {
  /** How many different causes one signature may report, such as Xids of different numbers. */
  private static final int MAX_VARIANTS = 8;

  /**
   * An exception or a warning further from a failure than this many lines is probably unrelated.
   */
  private static final int NEAR = 500;

  /** The entry for an error that NCCL has returned. NCCL first logs the reason as a warning. */
  public static final String NCCL_ERROR = "nccl-error";

  /** A signature is a catalogue entry with log patterns. {@code values} fill its placeholders. */
  public record Match(CatalogueEntry signature, Map<String, String> values, Occurrences lines) {
    static Match of(CatalogueEntry signature, LogLine line, MatchResult found) {
      return new Match(signature, Map.of(), Occurrences.of(line, found.start()));
    }

    public CatalogueEntry.Kind kind() {
      return signature.kind();
    }
  }

  private final Map<String, Map<Map<String, String>, Match>> byName = new LinkedHashMap<>();
  private @Nullable Match recentException;
  private @Nullable Match exceptionBeforeFailure;
  private @Nullable Match exceptionThatEndsALog;
  private @Nullable Match lastWarning;
  private @Nullable Match warningBeforeError;

  void add(CatalogueEntry signature, LogLine line, MatchResult found) {
    Match recent = near(recentException, line.position());
    switch (signature.kind()) {
      case HARMLESS -> {}
      case EXCEPTION ->
          recentException = recent != null ? recent : Match.of(signature, line, found);
      case WARNING -> lastWarning = Match.of(signature, line, found);
      default -> {
        if (signature.kind() == CatalogueEntry.Kind.SYMPTOM && exceptionBeforeFailure == null) {
          exceptionBeforeFailure = recent;
        }
        if (signature.key().equals(NCCL_ERROR) && warningBeforeError == null) {
          warningBeforeError = near(lastWarning, line.position());
        }
        count(signature, line, found);
      }
    }
  }

  /**
   * Takes the warning that PyTorch repeats after NCCL's error. If the log also has the original
   * warning, that one is kept.
   */
  void addLastError(CatalogueEntry signature, LogLine line, MatchResult found) {
    if (signature.kind() != CatalogueEntry.Kind.WARNING) {
      add(signature, line, found);
    } else if (warningBeforeError == null) {
      warningBeforeError = Match.of(signature, line, found);
    }
  }

  void endOfLog(long position) {
    if (exceptionThatEndsALog == null) {
      exceptionThatEndsALog = near(recentException, position);
    }
    recentException = null;
    lastWarning = null;
  }

  public List<Match> all() {
    return byName.values().stream().flatMap(variants -> variants.values().stream()).toList();
  }

  public boolean has(String signature) {
    return byName.containsKey(signature);
  }

  public Optional<Occurrences> linesOf(String signature) {
    return byName.getOrDefault(signature, Map.of()).values().stream().findFirst().map(Match::lines);
  }

  /** The Python exception that a failure followed, in the same log or in another rank's. */
  public Optional<Match> exception() {
    return Optional.ofNullable(exceptionBeforeFailure)
        .or(
            () ->
                Optional.ofNullable(exceptionThatEndsALog)
                    .filter(
                        last ->
                            all().stream()
                                .anyMatch(
                                    other ->
                                        other.kind() == CatalogueEntry.Kind.SYMPTOM
                                            && !other
                                                .lines()
                                                .source()
                                                .equals(last.lines().source()))));
  }

  /** An exception near the end of a log. It may have ended a rank, or have been handled. */
  public Optional<Match> lastException() {
    return Optional.ofNullable(exceptionThatEndsALog);
  }

  /** NCCL's last warning before it returned an error, where no entry knows the warning better. */
  public Optional<Match> warning() {
    return Optional.ofNullable(warningBeforeError);
  }

  private static @Nullable Match near(@Nullable Match match, long position) {
    return match != null && position - match.lines().position() <= NEAR ? match : null;
  }

  private void count(CatalogueEntry signature, LogLine line, MatchResult found) {
    Map<Map<String, String>, Match> variants =
        byName.computeIfAbsent(signature.key(), _ -> new LinkedHashMap<>());
    var values = new HashMap<String, String>();
    found
        .namedGroups()
        .keySet()
        .forEach(name -> values.put(name, Excerpt.line(requireNonNullElse(found.group(name), ""))));
    if (variants.containsKey(values) || variants.size() < MAX_VARIANTS) {
      variants
          .computeIfAbsent(values, _ -> new Match(signature, values, new Occurrences()))
          .lines()
          .add(line, found.start());
    }
  }
}
