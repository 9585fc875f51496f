package dev.gputopo.core.diagnosis.log;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import org.jspecify.annotations.Nullable;

/** The lines of a log that signatures have taken, with repeats merged. */
final class SignatureMatches {
  /** How many different causes one signature may report, such as Xids of different numbers. */
  private static final int MAX_VARIANTS = 8;

  /**
   * An exception or a warning further from a failure than this many lines is probably unrelated.
   */
  private static final int NEAR = 500;

  /** The entry for an error that NCCL has returned. NCCL first logs the reason as a warning. */
  static final String NCCL_ERROR = "nccl-error";

  /** A signature with its placeholders filled in. */
  record Match(Signature signature, String cause, String next, Occurrences lines) {
    static Match of(Signature signature, LogLine line, MatchResult found) {
      return new Match(
          signature, signature.cause(), signature.next(), Occurrences.of(line, found.start()));
    }

    Signature.Kind kind() {
      return signature.kind();
    }
  }

  private final Map<String, Map<String, Match>> byName = new LinkedHashMap<>();
  private @Nullable Match recentException;
  private @Nullable Match exceptionBeforeFailure;
  private @Nullable Match exceptionThatEndsALog;
  private @Nullable Match lastWarning;
  private @Nullable Match warningBeforeError;

  void add(Signature signature, LogLine line, MatchResult found) {
    Match recent = near(recentException, line.position());
    switch (signature.kind()) {
      case HARMLESS -> {}
      case EXCEPTION ->
          recentException = recent != null ? recent : Match.of(signature, line, found);
      case WARNING -> lastWarning = Match.of(signature, line, found);
      default -> {
        if (signature.kind() == Signature.Kind.SYMPTOM && exceptionBeforeFailure == null) {
          exceptionBeforeFailure = recent;
        }
        if (signature.name().equals(NCCL_ERROR) && warningBeforeError == null) {
          warningBeforeError = near(lastWarning, line.position());
        }
        count(signature, line, found);
      }
    }
  }

  /** Takes the warning that PyTorch repeats after NCCL's error. The original counts before it. */
  void addLastError(Signature signature, LogLine line, MatchResult found) {
    if (signature.kind() != Signature.Kind.WARNING) {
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

  List<Match> all() {
    return byName.values().stream().flatMap(variants -> variants.values().stream()).toList();
  }

  boolean has(String signature) {
    return byName.containsKey(signature);
  }

  Optional<Occurrences> linesOf(String signature) {
    return byName.getOrDefault(signature, Map.of()).values().stream().findFirst().map(Match::lines);
  }

  /** The Python exception that a failure followed, in the same log or in another rank's. */
  Optional<Match> exception() {
    return Optional.ofNullable(exceptionBeforeFailure)
        .or(
            () ->
                Optional.ofNullable(exceptionThatEndsALog)
                    .filter(
                        last ->
                            all().stream()
                                .anyMatch(
                                    other ->
                                        other.kind() == Signature.Kind.SYMPTOM
                                            && !other
                                                .lines()
                                                .source()
                                                .equals(last.lines().source()))));
  }

  /** An exception near the end of a log. It may have ended a rank, or have been handled. */
  Optional<Match> lastException() {
    return Optional.ofNullable(exceptionThatEndsALog);
  }

  /** NCCL's last warning before it returned an error, where no entry knows the warning better. */
  Optional<Match> warning() {
    return Optional.ofNullable(warningBeforeError);
  }

  private static @Nullable Match near(@Nullable Match match, long position) {
    return match != null && position - match.lines().position() <= NEAR ? match : null;
  }

  private void count(Signature signature, LogLine line, MatchResult found) {
    Map<String, Match> variants =
        byName.computeIfAbsent(signature.name(), _ -> new LinkedHashMap<>());
    String cause = Signature.fill(signature.cause(), found);
    if (variants.containsKey(cause) || variants.size() < MAX_VARIANTS) {
      variants
          .computeIfAbsent(
              cause,
              _ ->
                  new Match(
                      signature, cause, Signature.fill(signature.next(), found), new Occurrences()))
          .lines()
          .add(line, found.start());
    }
  }
}
