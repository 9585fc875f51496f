package dev.gputopo.diagnosis.check.hang;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.gputopo.core.text.Plural;
import dev.gputopo.diagnosis.check.Hit;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.check.Tally;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.read.ras.RasReport;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Names the rank that is dead, silent, behind or in another collective, from the first and the last
 * sample.
 */
final class RasVerdict {
  /** NCCL's start can take a minute on a healthy node, and a model's loading much longer. */
  private static final Duration START = Duration.ofMinutes(10);

  private static final int MAX_FINDINGS = 8;

  private final JobFacts facts;
  private final Hits hits;
  private final RasReport first;
  private final RasReport last;
  private final boolean twoSamples;

  /** Each process as a member of its largest communicator, which gives its global rank. */
  private final Map<RasReport.RankProcess, RasReport.Member> global = new HashMap<>();

  RasVerdict(JobFacts facts, Hits hits) {
    this.facts = facts;
    this.hits = hits;
    first = facts.rasSamples().getFirst();
    last = facts.rasSamples().getLast();
    twoSamples = facts.rasSamples().size() > 1;
    last.communicators().stream()
        .sorted(Comparator.comparingInt(RasReport.Communicator::size).reversed())
        .flatMap(one -> one.members().stream())
        .forEach(member -> global.putIfAbsent(member.process(), member));
  }

  void report() {
    List<RasReport.RankProcess> dead = in(last, RasReport.State.DEAD);
    List<RasReport.RankProcess> silent = in(last, RasReport.State.SILENT);
    List<RasReport.RankProcess> failed = in(last, RasReport.State.FAILED);
    List<RasReport.RankProcess> absent = in(last, RasReport.State.ABSENT);
    if (!dead.isEmpty() || !silent.isEmpty()) {
      Stream.of(dead, silent)
          .filter(gone -> !gone.isEmpty())
          .forEach(
              gone ->
                  about(gone)
                      .add(
                          !dead.isEmpty() && gone.equals(dead)
                              ? "rank-dead"
                              : failed.isEmpty() ? "rank-silent" : "rank-silent.gone",
                          where(gone))
                      .asFirstCause());
    } else if (Stream.of(first, last)
        .allMatch(
            sample ->
                sample.communicators().stream().anyMatch(RasReport.Communicator::isStarting))) {
      hits.add("communicator-starting")
          .problemIf(
              facts.group().stream()
                  .flatMap(rank -> rank.runsSince().stream())
                  .allMatch(since -> since.plus(START).isBefore(facts.now())));
    } else if (!absent.isEmpty() && wereAbsentBefore(absent)) {
      about(absent).add("rank-left", where(absent)).problemIf(twoSamples || !failed.isEmpty());
    } else if (!failed.isEmpty()) {
      hits.add("communicator-error", Plural.of(failed.size(), "rank"));
    } else if (last.communicators().isEmpty()) {
      hits.add("ras.empty");
    } else if (last.communicators().stream().anyMatch(RasReport.Communicator::isUnread)) {
      hits.add("ras.cut-off");
    } else {
      counts();
    }
  }

  /** A rank that a report only counts cannot be found again in another report. */
  private boolean wereAbsentBefore(List<RasReport.RankProcess> absent) {
    List<RasReport.RankProcess> before = in(first, RasReport.State.ABSENT);
    return !before.isEmpty()
        && absent.stream().allMatch(one -> one.host().isEmpty() || before.contains(one));
  }

  private void counts() {
    Map<RasReport.RankProcess, Long> before = launched(first);
    Map<RasReport.RankProcess, Long> after = launched(last);
    Predicate<RasReport.Member> hasMoved =
        member ->
            twoSamples
                && member.rank() >= 0
                && !Objects.equals(before.get(member.process()), after.get(member.process()));
    // A step may be longer than the time between the samples.
    boolean hung = twoSamples ? !StallChecks.isWithinAStep(facts) : facts.logs().hang().isPresent();
    var standstill = new Standstill<RasReport.RankProcess, RasReport.Communicator>();
    int earlier = hits.all().size();
    for (RasReport.Communicator communicator : last.communicators()) {
      List<RasReport.Member> members =
          communicator.members().stream().filter(RasReport.Member::answers).toList();
      if (members.stream().noneMatch(hasMoved)
          && !(hits.all().size() < earlier + MAX_FINDINGS && otherCollective(members, hung))) {
        standstill.add(
            communicator,
            members.stream()
                .collect(
                    toMap(
                        RasReport.Member::process,
                        RasReport.Member::launched,
                        Math::max,
                        LinkedHashMap::new)));
      }
    }
    if (hits.all().size() > earlier) {
      return;
    }
    standstill.roots().stream().limit(MAX_FINDINGS).forEach(gap -> blame(gap, hung));
    if (standstill.roots().isEmpty() && !standstill.gaps().isEmpty()) {
      hits.add(
              "ranks-wait-for-each-other",
              facts.subject(ranks(standstill.gaps().getFirst().behind()), List.of()))
          .problemIf(hung);
    }
    if (standstill.gaps().isEmpty()) {
      noneIsBehind(hasMoved);
    }
  }

  /** The samples may be of several jobs, so one that runs does not vouch for the others. */
  private void noneIsBehind(Predicate<RasReport.Member> hasMoved) {
    List<RasReport.Member> named = last.members().filter(member -> member.rank() >= 0).toList();
    List<RasReport.RankProcess> still =
        named.stream().filter(hasMoved.negate()).map(RasReport.Member::process).distinct().toList();
    if (!still.isEmpty() && named.stream().anyMatch(hasMoved)) {
      hits.add("ras.partly-still", Plural.of(still.size(), "rank"), where(still));
      return;
    }
    hits.add(
        !twoSamples
            ? "ras.once"
            : named.isEmpty() ? "ras.no-counts" : still.isEmpty() ? "ras" : "ras.still",
        Plural.of(
            Math.max(
                global.size(),
                last.communicators().stream()
                    .mapToInt(RasReport.Communicator::size)
                    .max()
                    .orElse(0)),
            "rank"));
  }

  private void blame(
      Standstill.Gap<RasReport.RankProcess, RasReport.Communicator> gap, boolean hung) {
    Map<String, Long> theirs = countsOf(gap.ahead().getFirst(), gap.group());
    Map<String, Long> own = countsOf(gap.behind().getFirst(), gap.group());
    boolean ahead = gap.blamesThoseAhead();
    List<RasReport.RankProcess> odd = ahead ? gap.ahead() : gap.behind();
    Hit hit =
        about(odd)
            .add(
                ahead ? "rank-ahead" : hung ? "rank-behind" : "rank-behind.suspected",
                beyond(theirs, own).orElse("a collective"),
                where(odd))
            .problemIf(hung);
    if (hung) {
      hit.asFirstCause();
    }
  }

  /** Finds the ranks that have more of one collective than the others, and fewer of another. */
  private boolean otherCollective(List<RasReport.Member> members, boolean hung) {
    if (members.stream().allMatch(member -> member.counts().equals(members.getFirst().counts()))) {
      return false;
    }
    var tally = Tally.of(members, member -> new TreeMap<>(member.counts()).toString());
    Map<String, Long> usual =
        tally
            .majority()
            .map(key -> requireNonNull(tally.members().get(key)).getFirst())
            .orElse(members.getFirst())
            .counts();
    List<RasReport.Member> odd =
        members.stream()
            .filter(
                member ->
                    beyond(member.counts(), usual).isPresent()
                        && beyond(usual, member.counts()).isPresent())
            .toList();
    if (odd.isEmpty()) {
      return false;
    }
    List<RasReport.RankProcess> processes = odd.stream().map(RasReport.Member::process).toList();
    Map<String, Long> own = odd.getFirst().counts();
    Hit hit =
        tally.majority().isEmpty()
            ? hits.add("no-majority", tally.describe(member -> "rank " + member.rank()))
            : about(processes)
                .add(
                    "collective-mismatch.minority",
                    beyond(own, usual).orElseThrow(),
                    beyond(usual, own).orElseThrow(),
                    where(processes));
    if (hung) {
      hit.asFirstCause();
    }
    hit.problemIf(hung);
    return true;
  }

  /**
   * Returns the first collective that {@code one} has launched and {@code other} has not, such as
   * "AllReduce 4,151".
   */
  private static Optional<String> beyond(Map<String, Long> one, Map<String, Long> other) {
    return one.keySet().stream()
        .sorted()
        .filter(kind -> one.getOrDefault(kind, 0L) > other.getOrDefault(kind, 0L))
        .findFirst()
        .map(kind -> String.format(Locale.ROOT, "%s %,d", kind, other.getOrDefault(kind, 0L) + 1));
  }

  private static Map<String, Long> countsOf(
      RasReport.RankProcess process, RasReport.Communicator communicator) {
    return communicator.members().stream()
        .filter(member -> member.process().equals(process))
        .findFirst()
        .orElseThrow()
        .counts();
  }

  private static Map<RasReport.RankProcess, Long> launched(RasReport sample) {
    return sample
        .members()
        .collect(toMap(RasReport.Member::process, RasReport.Member::launched, Long::sum));
  }

  private static List<RasReport.RankProcess> in(RasReport sample, RasReport.State state) {
    return sample
        .members()
        .filter(member -> member.state() == state)
        .map(RasReport.Member::process)
        .distinct()
        .toList();
  }

  private List<Integer> ranks(List<RasReport.RankProcess> processes) {
    return processes.stream().map(process -> requireNonNull(global.get(process)).rank()).toList();
  }

  /**
   * Returns a view whose subject is these processes' ranks and pods. Pods on the host's network may
   * share an address, and then none of them is named.
   */
  private Hits about(List<RasReport.RankProcess> processes) {
    return hits.about(
        facts.subject(
            ranks(processes),
            processes.stream()
                .map(RasReport.RankProcess::host)
                .distinct()
                .map(
                    host ->
                        facts.group().stream()
                            .filter(rank -> rank.isAlive() && rank.hasAddress(host))
                            .toList())
                .filter(pods -> pods.size() == 1)
                .map(pods -> pods.getFirst().name())
                .toList()));
  }

  private String where(List<RasReport.RankProcess> processes) {
    List<String> known =
        processes.stream()
            .filter(process -> !process.host().isEmpty())
            .map(
                process ->
                    "process %d at %s, on GPU %s"
                        .formatted(
                            process.pid(),
                            process.host(),
                            requireNonNull(global.get(process)).gpu()))
            .toList();
    return known.isEmpty()
        ? "the report only counts them"
        : known.getFirst()
            + (processes.size() > 1 ? ", and " + (processes.size() - 1) + " more" : "");
  }
}
