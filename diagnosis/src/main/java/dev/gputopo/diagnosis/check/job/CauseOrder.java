package dev.gputopo.diagnosis.check.job;

import dev.gputopo.diagnosis.catalogue.CatalogueEntry;
import dev.gputopo.diagnosis.check.Conditions;
import dev.gputopo.diagnosis.check.Hit;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.check.release.ReleaseChecks;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.read.log.LogScan;
import dev.gputopo.diagnosis.read.log.Occurrences;
import dev.gputopo.diagnosis.read.log.SignatureMatches;
import dev.gputopo.diagnosis.result.Evidence;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Tells the lines that name the first cause of a failure from those that follow from it. */
final class CauseOrder {
  private final JobFacts facts;
  private final List<SignatureMatches.Match> ordered;
  private final List<SignatureMatches.Match> causes = new ArrayList<>();
  private final List<SignatureMatches.Match> followers = new ArrayList<>();

  CauseOrder(JobFacts facts) {
    this.facts = facts;
    LogScan scan = facts.logs().scan();
    ordered = inOrder(scan.matches.all());
    ofKind(CatalogueEntry.Kind.CAUSE).filter(this::holds).forEach(causes::add);
    List<SignatureMatches.Match> named = List.copyOf(causes);
    ofKind(CatalogueEntry.Kind.CRASH)
        .forEach(crash -> (isFirstCause(crash, named) ? causes : followers).add(crash));
    if (causes.isEmpty()) {
      scan.matches.exception().ifPresent(causes::add);
    }
    List<SignatureMatches.Match> deaths = List.copyOf(causes);
    ofKind(CatalogueEntry.Kind.NETWORK)
        .forEach(
            error ->
                (deaths.stream().allMatch(death -> cameFirst(error, death)) ? causes : followers)
                    .add(error));
    if (causes.isEmpty()) {
      scan.matches.warning().ifPresent(causes::add);
    }
    ofKind(CatalogueEntry.Kind.SYMPTOM).forEach(followers::add);
  }

  /** The first line that shows a failure and names no cause. */
  Optional<Occurrences> firstSymptom() {
    return followers.stream().findFirst().map(SignatureMatches.Match::lines);
  }

  void report(Hits hits) {
    // A library that is older than the GPU can fail in any way, so it replaces a crash as the first
    // cause.
    List<SignatureMatches.Match> vague =
        causes.stream()
            .filter(
                match ->
                    match.kind() != CatalogueEntry.Kind.CAUSE
                        || match.signature().key().equals("unsupported-gpu"))
            .toList();
    if (vague.size() == causes.size() && ReleaseChecks.reportCause(facts, hits)) {
      followers.addAll(vague);
      causes.clear();
    }
    inOrder(causes).forEach(match -> add(hits, match).asFirstCause());
    for (SignatureMatches.Match match : ordered) {
      switch (match.kind()) {
        case PROBLEM, NOTE -> add(hits, match);
        case SUSPECT -> add(hits, match).problemIf(!hits.explainAFailure());
        case CAUSE -> {
          if (!holds(match)) {
            add(hits, match);
          }
        }
        default -> {}
      }
    }
    // Mark the errors of the other ranks as follow-on errors, so that the user does not investigate
    // them.
    Set<String> failedFirst =
        causes.stream().flatMap(match -> writers(match).stream()).collect(Collectors.toSet());
    inOrder(followers).stream()
        .filter(
            match ->
                hits.explainAFailure()
                    && (causes.isEmpty() || !failedFirst.containsAll(writers(match))))
        .findFirst()
        .ifPresent(match -> hits.add("follow-on-error").shownBy(match.lines()));
  }

  /**
   * Returns whether the crash is a first cause. It is, unless a named cause or an earlier crash of
   * the same rank explains it.
   */
  private boolean isFirstCause(SignatureMatches.Match crash, List<SignatureMatches.Match> named) {
    List<String> writers = writers(crash);
    if (causes.isEmpty() || (!named.isEmpty() && precedesAll(crash, causes))) {
      return true;
    }
    return !writers.isEmpty()
        && causes.stream()
            .allMatch(
                cause ->
                    !writers(cause).isEmpty()
                        && Collections.disjoint(writers, writers(cause))
                        && !cause.lines().clearlyBefore(crash.lines())
                        && (!named.contains(cause)
                            || crash.lines().position() < cause.lines().position()));
  }

  /**
   * Returns whether the network error came before the rank's death. A rank prints its exception
   * before it exits, so an error above that in the same log came first.
   */
  private boolean cameFirst(SignatureMatches.Match error, SignatureMatches.Match death) {
    boolean raised =
        death.kind() == CatalogueEntry.Kind.EXCEPTION
            || (death.kind() == CatalogueEntry.Kind.CRASH && !writers(death).isEmpty());
    return error.lines().clearlyBefore(death.lines())
        || (raised
            && error.lines().source().equals(death.lines().source())
            && error.lines().position() < death.lines().position()
            && writers(error).containsAll(writers(death)));
  }

  private static boolean precedesAll(
      SignatureMatches.Match match, List<SignatureMatches.Match> others) {
    return others.stream().allMatch(other -> match.lines().clearlyBefore(other.lines()));
  }

  /** The ranks and the pods that wrote a match's lines. */
  private List<String> writers(SignatureMatches.Match match) {
    Evidence lines = facts.logs().evidence(match.lines());
    return lines.ranks().isEmpty()
        ? lines.pods()
        : lines.ranks().stream().map(String::valueOf).toList();
  }

  private Stream<SignatureMatches.Match> ofKind(CatalogueEntry.Kind kind) {
    return ordered.stream().filter(match -> match.kind() == kind);
  }

  private boolean holds(SignatureMatches.Match match) {
    return Conditions.hold(match.signature().all("problem-if"), facts);
  }

  private static Hit add(Hits hits, SignatureMatches.Match match) {
    return hits.add(match.signature()).with(match.values()).shownBy(match.lines());
  }

  /**
   * Sorts the matches by time if every line has one, as logs may have been joined pod by pod.
   * Otherwise it keeps the order of the logs.
   */
  private static List<SignatureMatches.Match> inOrder(List<SignatureMatches.Match> matches) {
    boolean timed = matches.stream().allMatch(match -> match.lines().time().isPresent());
    return matches.stream()
        .sorted(
            Comparator.<SignatureMatches.Match>comparingLong(
                    match -> timed ? match.lines().time().orElse(0) : 0)
                .thenComparingLong(match -> match.lines().position()))
        .toList();
  }
}
