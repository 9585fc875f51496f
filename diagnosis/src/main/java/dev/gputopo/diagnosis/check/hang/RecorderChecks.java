package dev.gputopo.diagnosis.check.hang;

import static java.util.Objects.requireNonNull;

import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hit;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.check.Tally;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.read.recorder.FlightRecords;
import dev.gputopo.diagnosis.read.recorder.History;
import dev.gputopo.diagnosis.result.Evidence;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** Compares the ranks' flight recorder dumps. The majority is the reference. */
public final class RecorderChecks implements Check {
  private static final int MAX_FINDINGS = 8;

  @Override
  public void run(JobFacts facts, Hits hits) {
    FlightRecords dumps = facts.traces().dumps();
    if (dumps.isEmpty()) {
      return;
    }
    List<Integer> undumped =
        dumps.groups().stream()
            .flatMap(group -> group.members().stream().boxed())
            .filter(rank -> !dumps.hasDump(rank))
            .distinct()
            .sorted()
            .toList();
    hits.notCheckedIf(!undumped.isEmpty(), "dumps", Evidence.ranks(undumped));
    // One wrong collective holds up the groups around it, so nothing else is judged after it.
    if (dumps.groups().stream()
        .flatMap(group -> mismatch(dumps, group, hits).stream())
        .limit(MAX_FINDINGS)
        .toList()
        .isEmpty()) {
      standstill(dumps, hits);
    }
  }

  private static Optional<Hit> mismatch(FlightRecords dumps, FlightRecords.Group group, Hits hits) {
    var seen = new HashMap<Long, Integer>();
    long differs = Long.MAX_VALUE;
    for (History history : group.histories().values()) {
      for (long sequence = history.first();
          sequence <= history.last() && sequence < differs;
          sequence++) {
        int call = history.call(sequence);
        if (call != 0 && seen.computeIfAbsent(sequence, _ -> call) != call) {
          differs = sequence;
        }
      }
    }
    long at = differs;
    var tally =
        Tally.of(
            group.histories().entrySet().stream()
                .filter(rank -> rank.getValue().call(at) != 0)
                .toList(),
            rank -> dumps.describe(rank.getValue().call(at)));
    if (tally.agrees()) {
      return Optional.empty();
    }
    String number = String.format(Locale.ROOT, "collective %,d of group %s", at, group.name());
    if (tally.majority().isEmpty()) {
      return Optional.of(
          hits.add("no-majority", number + " is " + tally.describe(rank -> "rank " + rank.getKey()))
              .asFirstCause());
    }
    History odd = tally.minority().getFirst().getValue();
    String usual = tally.majority().get();
    return Optional.of(
        hits.about(
                Evidence.ranks(tally.minority().stream().map(Map.Entry::getKey).sorted().toList()))
            .add(
                "collective-mismatch.minority",
                dumps.describe(odd.call(at)) + at(odd.line(at)),
                usual
                    + at(requireNonNull(tally.members().get(usual)).getFirst().getValue().line(at)),
                number)
            .asFirstCause());
  }

  private static void standstill(FlightRecords dumps, Hits hits) {
    var standstill = new Standstill<Integer, FlightRecords.Group>();
    List<FlightRecords.Group> waiting =
        dumps.groups().stream()
            .filter(
                group ->
                    group.histories().values().stream()
                        .anyMatch(history -> history.completed() < history.last()))
            .toList();
    for (FlightRecords.Group group : waiting) {
      long[] completed =
          group.histories().values().stream().mapToLong(History::completed).sorted().toArray();
      var entered = new TreeMap<Integer, Long>();
      group.members().stream()
          .filter(rank -> dumps.hasDump(rank) && !dumps.hasWrapped(rank))
          .forEach(rank -> entered.put(rank, 0L));
      group.histories().forEach((rank, history) -> entered.put(rank, history.last()));
      // Leave out a rank that has not entered a collective which most ranks have completed. Its
      // dump was only taken earlier.
      entered.values().removeIf(last -> last < completed[(completed.length - 1) / 2]);
      standstill.add(group, entered);
    }
    Set<Integer> inSendOrReceive = Set.copyOf(dumps.inSendOrReceive());
    List<Standstill.Gap<Integer, FlightRecords.Group>> roots =
        standstill.roots().stream()
            .map(gap -> gap.excusing(inSendOrReceive))
            .filter(gap -> !waitTogether(gap.behind(), waiting))
            .toList();
    roots.stream()
        .limit(MAX_FINDINGS)
        .forEach(
            gap -> {
              String[] waitedIn =
                  waitedIn(dumps, gap.group(), gap.ahead().getFirst(), gap.fewest() + 1);
              hits.about(Evidence.ranks(gap.blamesThoseAhead() ? gap.ahead() : gap.behind()))
                  .add(
                      gap.blamesThoseAhead() ? "rank-ahead" : "rank-behind",
                      waitedIn[0],
                      waitedIn[1])
                  .asFirstCause();
            });
    if (roots.isEmpty() && !inSendOrReceive.isEmpty()) {
      hits.add("recorder-waits.p2p", Evidence.ranks(dumps.inSendOrReceive()));
    } else if (roots.isEmpty() && standstill.roots().isEmpty() && !standstill.gaps().isEmpty()) {
      hits.add(
              "ranks-wait-for-each-other",
              Evidence.ranks(
                  standstill.gaps().stream()
                      .flatMap(gap -> gap.behind().stream())
                      .distinct()
                      .sorted()
                      .toList()))
          .asFirstCause();
    } else if (roots.isEmpty()) {
      allEntered(dumps, waiting, hits);
    }
  }

  /**
   * Returns whether each of these ranks is itself in a collective that has not ended. They may be
   * waiting there for a rank without a dump.
   */
  private static boolean waitTogether(List<Integer> ranks, List<FlightRecords.Group> waiting) {
    return ranks.stream()
        .allMatch(
            rank ->
                waiting.stream()
                    .flatMap(group -> Stream.ofNullable(group.histories().get(rank)))
                    .anyMatch(history -> history.completed() < history.last()));
  }

  /**
   * Reports a hang in which no rank with a dump holds the others up. It names the smallest waiting
   * group, which is nearest to the cause, and prefers a group in which some rank has no dump.
   */
  private static void allEntered(
      FlightRecords dumps, List<FlightRecords.Group> waiting, Hits hits) {
    Function<FlightRecords.Group, List<Integer>> undumped =
        group -> group.members().stream().filter(rank -> !dumps.hasDump(rank)).boxed().toList();
    waiting.stream()
        .min(
            Comparator.<FlightRecords.Group, Boolean>comparing(
                    group -> undumped.apply(group).isEmpty())
                .thenComparingInt(group -> group.members().cardinality()))
        .ifPresent(
            group -> {
              Map.Entry<Integer, History> waiter =
                  group.histories().entrySet().stream()
                      .filter(rank -> rank.getValue().completed() < rank.getValue().last())
                      .findFirst()
                      .orElseThrow();
              String[] waitedIn =
                  waitedIn(dumps, group, waiter.getKey(), waiter.getValue().completed() + 1);
              List<Integer> absent = undumped.apply(group);
              if (!absent.isEmpty() && absent.size() < group.histories().size()) {
                hits.about(Evidence.ranks(absent))
                    .add("rank-behind.no-dump", waitedIn[0], waitedIn[1])
                    .asFirstCause();
              } else {
                hits.add("recorder-waits", waitedIn[0], waitedIn[1]);
              }
            });
  }

  /** Returns the collective, and where it was called. */
  private static String[] waitedIn(
      FlightRecords dumps, FlightRecords.Group group, int rank, long sequence) {
    History history = requireNonNull(group.histories().get(rank));
    String call =
        history.call(sequence) == 0 ? "" : " (" + dumps.describe(history.call(sequence)) + ")";
    return new String[] {
      String.format(Locale.ROOT, "collective %,d%s", sequence, call),
      "in group " + group.name() + at(history.line(sequence))
    };
  }

  private static String at(String line) {
    return line.isEmpty() ? "" : " at " + line;
  }
}
