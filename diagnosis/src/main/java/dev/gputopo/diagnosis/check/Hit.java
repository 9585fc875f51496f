package dev.gputopo.diagnosis.check;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.catalogue.Catalogue;
import dev.gputopo.diagnosis.catalogue.CatalogueEntry;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.read.log.Occurrences;
import dev.gputopo.diagnosis.result.Evidence;
import dev.gputopo.diagnosis.result.Finding;
import dev.gputopo.diagnosis.result.NotChecked;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A check's report that an entry of the catalogue applies. */
public final class Hit {
  private final CatalogueEntry entry;
  private final Map<String, String> values = new HashMap<>();
  private String id;
  private final String subject;
  private boolean blamesWriters = true;
  private boolean hurts = true;
  private boolean firstCause;
  private boolean guess;
  private @Nullable Occurrences lines;

  Hit(CatalogueEntry entry, String subject) {
    this.entry = entry;
    this.subject = subject;
    id = entry.id();
    guess = entry.kind() == CatalogueEntry.Kind.SUSPECT;
  }

  /** Lowers the finding to a note if the condition is false. */
  public Hit problemIf(boolean condition) {
    hurts = condition;
    return this;
  }

  /** Marks it as the reason why the job failed or hung. */
  public Hit asFirstCause() {
    firstCause = true;
    return this;
  }

  /** Sets whether the hit is a guess: it fits the input, but nothing confirms it. */
  public Hit asGuess(boolean condition) {
    guess = condition;
    return this;
  }

  public boolean isGuess() {
    return guess;
  }

  public boolean isOf(CatalogueEntry other) {
    return entry.key().equals(other.key());
  }

  /**
   * Attaches the log lines that show the fault. If the hit has no subject, the ranks and hosts that
   * wrote them become its subject.
   */
  public Hit shownBy(Occurrences evidence) {
    lines = evidence;
    return this;
  }

  /** Keeps the writers of the log lines from becoming the subject, as they may be innocent. */
  public Hit withoutSubject() {
    blamesWriters = false;
    return this;
  }

  public Hit with(Map<String, String> more) {
    values.putAll(more);
    return this;
  }

  /** Reports it under another check's id. */
  public Hit forCheck(String check) {
    id = check;
    return this;
  }

  public String id() {
    return id;
  }

  public String subject() {
    return subject;
  }

  public boolean isFirstCause() {
    return firstCause;
  }

  public CatalogueEntry.Kind kind() {
    return entry.kind();
  }

  public Optional<Occurrences> lines() {
    return Optional.ofNullable(lines);
  }

  public NotChecked notChecked(JobFacts facts) {
    CatalogueEntry words = fitting(facts);
    return new NotChecked(
        id, Excerpt.printable(words.filled("cause", values)), words.filled("next", values));
  }

  public Finding finding(JobFacts facts) {
    CatalogueEntry words = fitting(facts);
    Finding.Level level =
        switch (words.kind()) {
          case OK -> Finding.Level.OK;
          case UNCHECKED -> Finding.Level.UNCHECKED;
          case NOTE -> Finding.Level.NOTE;
          default ->
              hurts && Conditions.hold(words.all("problem-if"), facts)
                  ? Finding.Level.PROBLEM
                  : Finding.Level.NOTE;
        };
    Evidence evidence = lines == null ? null : facts.logs().evidence(lines);
    String named = subject.isEmpty() ? words.filled("subject", values) : subject;
    return new Finding(
        level,
        id,
        named.isEmpty() && blamesWriters && evidence != null ? evidence.subject() : named,
        words.filled("cause", values),
        level == Finding.Level.OK ? "" : step(words, facts),
        evidence);
  }

  private CatalogueEntry fitting(JobFacts facts) {
    return Catalogue.variantsOf(entry)
        .filter(variant -> Conditions.hold(variant.all("use-if"), facts))
        .findFirst()
        .orElse(entry);
  }

  /**
   * Returns the next step. It asks to remove only variables that are set, and suggests only a
   * workaround that is not set yet.
   */
  private String step(CatalogueEntry words, JobFacts facts) {
    String step =
        words.filled("next", values).replace("`gputopo probe network`", networkProbe(facts));
    String workaround = words.one("workaround");
    if (!workaround.isEmpty() && facts.environment().firstOf(Pattern.quote(workaround)).isEmpty()) {
      step += ". Until then, try " + workaround;
    }
    List<String> set =
        words.all("remove").stream()
            .flatMap(names -> Stream.of(names.split(" ", -1)))
            .filter(facts.environment().variables()::containsKey)
            .toList();
    return set.isEmpty()
        ? step
        : "Remove " + String.join(" and ", set) + ", which the job sets. " + step;
  }

  /** Returns the command that tests the network for this job, as far as the job is known. */
  private static String networkProbe(JobFacts facts) {
    long nodes =
        facts.group().stream()
            .map(rank -> rank.info().node())
            .filter(node -> !node.isEmpty())
            .distinct()
            .count();
    return facts.ranks().stream()
        .filter(rank -> nodes > 0 && rank.gpus() > 0)
        .findFirst()
        .map(
            rank ->
                "`gputopo probe network --like %s -n %s --nodes %d`"
                    .formatted(rank.name(), rank.info().namespace(), Math.max(2, nodes)))
        .orElse("`gputopo probe network`");
  }

  /**
   * Returns the "not checked" entry that replaces this hit when the user has ignored its check, so
   * that it stays visible. A hit that is OK or not checked is returned as it is.
   */
  public Hit ignored() {
    if (kind() == CatalogueEntry.Kind.NOT_CHECKED || kind() == CatalogueEntry.Kind.OK) {
      return this;
    }
    var note = new Hit(Catalogue.notChecked("ignored"), "");
    note.with(Map.of("check", id));
    return note;
  }
}
