package dev.gputopo.diagnosis;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.catalogue.CatalogueEntry;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hit;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.diagnosis.result.Diagnosis;
import dev.gputopo.diagnosis.result.Finding;
import dev.gputopo.diagnosis.result.NotChecked;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.ListIterator;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** Runs the checks on one or more jobs, names each fault once, and puts the first cause first. */
public final class Doctor {
  private static final JobFacts NO_FACTS =
      JobFacts.ofMachines(List.of(), LogFacts.none(), List.of());

  /** Where a finding stands among those of its level. */
  private enum Place {
    FIRST_CAUSE,
    CLUSTER,
    OTHER,
    GUESS
  }

  private final Hits ofCluster = new Hits();
  private final Map<Place, List<Finding>> findings = new EnumMap<>(Place.class);

  /** The things that were not checked, each with the nodes that it concerns. */
  private final Map<NotChecked, Set<String>> notChecked = new LinkedHashMap<>();

  public static Diagnosis diagnose(JobFacts facts) {
    return new Doctor().examine(facts).diagnosis();
  }

  /**
   * Returns the collector for hits that the caller finds itself, such as those of the checks that
   * need a cluster.
   */
  public Hits hits() {
    return ofCluster;
  }

  public Doctor examine(JobFacts facts) {
    run(facts)
        .forEach(
            hit ->
                add(
                    hit,
                    facts,
                    hit.isFirstCause()
                        ? Place.FIRST_CAUSE
                        : hit.isGuess() ? Place.GUESS : Place.OTHER));
    return this;
  }

  /** Runs the checks, and keeps only the findings that need action. */
  public void examineForProblems(JobFacts facts) {
    run(facts).stream()
        .filter(hit -> isFinding(hit) && hit.finding(facts).needsAction())
        .forEach(hit -> add(hit, facts, Place.OTHER));
  }

  /** Returns the result. A finding that many nodes or pods share appears once, with their names. */
  public Diagnosis diagnosis() {
    ofCluster.all().forEach(hit -> add(hit, NO_FACTS, Place.CLUSTER));
    ofCluster.all().clear();
    var subjects = new LinkedHashMap<Finding, Set<String>>();
    findings.values().stream()
        .flatMap(List::stream)
        .sorted(Comparator.comparing(Finding::level))
        .forEach(
            one ->
                subjects
                    .computeIfAbsent(one.about(""), _ -> new LinkedHashSet<>())
                    .add(one.subject()));
    return new Diagnosis(
        subjects.entrySet().stream()
            .map(entry -> entry.getKey().about(Excerpt.few(List.copyOf(entry.getValue()))))
            .toList(),
        notChecked.entrySet().stream()
            .map(
                entry ->
                    entry
                        .getKey()
                        .onNodes(
                            entry.getValue().stream().filter(node -> !node.isEmpty()).toList()))
            .toList());
  }

  private static List<Hit> run(JobFacts facts) {
    var hits = new Hits();
    for (Check check : Checks.ALL) {
      int earlier = hits.all().size();
      check.run(facts, hits);
      mergeById(hits.all(), earlier);
    }
    hits.all().replaceAll(hit -> isIgnored(hit, facts) ? hit.ignored() : hit);
    Checks.ALL.stream()
        .flatMap(check -> check.needs().stream())
        .distinct()
        .sorted()
        .filter(input -> input.isMissingFrom(facts))
        .forEach(input -> hits.notChecked(input.id, facts.whyNoTopology()));
    return hits.all();
  }

  /**
   * Merges the latest check's hits with earlier hits of the same id, where at least one of the two
   * quotes a log line. A later hit without a line replaces the earlier one and keeps its line, as
   * its check has read more, unless it is only a note. Any other later hit is dropped.
   *
   * @param first the index of the latest check's first hit
   */
  private static void mergeById(List<Hit> hits, int first) {
    var earlier = new HashMap<String, Integer>();
    IntStream.range(0, first)
        .filter(at -> isFinding(hits.get(at)))
        .forEach(at -> earlier.putIfAbsent(hits.get(at).id(), at));
    for (ListIterator<Hit> latest = hits.listIterator(first); latest.hasNext(); ) {
      Hit hit = latest.next();
      Integer at = earlier.get(hit.id());
      if (at == null
          || !isFinding(hit)
          || (hit.lines().isEmpty() && hits.get(at).lines().isEmpty())) {
        continue;
      }
      latest.remove();
      if (hit.lines().isEmpty() && hit.kind() != CatalogueEntry.Kind.NOTE) {
        Hit replaced = hits.set(at, hit);
        replaced.lines().ifPresent(hit::shownBy);
        if (replaced.isFirstCause()) {
          hit.asFirstCause();
        }
        earlier.remove(hit.id());
      }
    }
  }

  /**
   * Returns whether the ignore annotation covers this hit. For a hit about one pod, that pod's
   * annotation is enough. Any other hit needs it on every pod with GPUs.
   */
  private static boolean isIgnored(Hit hit, JobFacts facts) {
    List<RankFacts> accepting =
        facts.ranks().stream().filter(rank -> rank.ignores(hit.id())).toList();
    return !accepting.isEmpty()
        && (facts.ranks().stream().allMatch(rank -> rank.gpus() == 0 || rank.ignores(hit.id()))
            || accepting.stream()
                .anyMatch(rank -> (hit.subject() + " ").startsWith("pod " + rank.name() + " ")));
  }

  private static boolean isFinding(Hit hit) {
    return hit.kind() != CatalogueEntry.Kind.NOT_CHECKED;
  }

  private void add(Hit hit, JobFacts facts, Place place) {
    if (isFinding(hit)) {
      findings.computeIfAbsent(place, _ -> new ArrayList<>()).add(hit.finding(facts));
    } else {
      notChecked
          .computeIfAbsent(hit.notChecked(facts), _ -> new LinkedHashSet<>())
          .add(hit.subject());
    }
  }
}
