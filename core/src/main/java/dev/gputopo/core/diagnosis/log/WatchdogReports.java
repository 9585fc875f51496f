package dev.gputopo.core.diagnosis.log;

import dev.gputopo.core.diagnosis.Diagnosis;
import dev.gputopo.core.text.Excerpt;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.MatchResult;

/**
 * Compares what PyTorch's watchdog printed on each rank, to find the rank that the others wait for.
 */
final class WatchdogReports {
  private static final int MAX_RANKS = 32_768;

  private record Waiting(long sequence, String operation) {}

  private final Map<Integer, Waiting> waiting = new TreeMap<>();

  /** The number of the last collective that each rank started in the default process group. */
  private final Map<Integer, Long> enqueued = new TreeMap<>();

  private final Occurrences timeouts = new Occurrences();

  List<LineRule> rules() {
    return List.of(
        new LineRule(
            "Watchdog caught collective operation timeout: WorkNCCL\\(SeqNum=(\\d{1,18}),"
                + " OpType=(\\w{1,40})(?:, NumelIn=(\\d{1,18}))?",
            this::timeout),
        new LineRule(
            "\\[PG (?:ID )?0 (?:PG GUID \\S{1,40} )?Rank (\\d{1,6})\\].{0,400}?last enqueued"
                + " (?:NCCL )?work: (\\d{1,18})",
            (_, match) -> {
              if (enqueued.size() < MAX_RANKS) {
                enqueued.put(Integer.valueOf(match.group(1)), Long.valueOf(match.group(2)));
              }
            }));
  }

  Optional<Diagnosis> diagnose(NcclInfoFacts nccl) {
    return timeouts.any()
        ? behind()
            .or(this::mismatch)
            .or(() -> silent(nccl))
            .map(found -> found.shownBy(timeouts.evidence(nccl)).about(found.subject()))
        : Optional.empty();
  }

  /** Whether no collective ever ended, which points at the transport and not at the program. */
  boolean atFirstCollective() {
    return !waiting.isEmpty() && waiting.values().stream().allMatch(rank -> rank.sequence() <= 1);
  }

  private void timeout(LogLine line, MatchResult match) {
    timeouts.add(line, match.start());
    if (timeouts.count() > MAX_RANKS) {
      return;
    }
    String operation = match.group(2);
    // The ranks of other collectives may rightly pass different sizes.
    boolean sized = operation.equals("ALLREDUCE") && match.group(3) != null;
    var state =
        new Waiting(
            Long.parseLong(match.group(1)),
            Excerpt.line(operation + (sized ? " of " + match.group(3) + " elements" : "")));
    line.origin().rank().ifPresent(rank -> waiting.putIfAbsent(rank, state));
  }

  /** Ranks that have started fewer collectives than the one in which every other rank waits. */
  private Optional<Diagnosis> behind() {
    long stuckAt = waiting.values().stream().mapToLong(Waiting::sequence).min().orElse(0);
    List<Integer> late =
        enqueued.keySet().stream()
            .filter(rank -> !waiting.containsKey(rank) && enqueued.getOrDefault(rank, 0L) < stuckAt)
            .toList();
    boolean inDefaultGroup = waiting.keySet().stream().anyMatch(enqueued::containsKey);
    return late.isEmpty() || !inDefaultGroup
        ? Optional.empty()
        : Optional.of(
            lateRanks(
                true,
                late,
                "never reached collective %d, in which the others waited".formatted(stuckAt)));
  }

  private Optional<Diagnosis> mismatch() {
    var operations = new TreeMap<String, List<String>>();
    waiting.forEach(
        (rank, state) ->
            operations
                .computeIfAbsent(state.operation(), _ -> new ArrayList<>())
                .add(rank.toString()));
    boolean comparable =
        waiting.values().stream().map(Waiting::sequence).distinct().count() == 1
            && operations.keySet().stream().noneMatch(name -> name.matches("SEND|RECV|COALESCED"));
    return comparable && operations.size() > 1
        ? Optional.of(
            Diagnosis.problem(
                "collective-mismatch",
                "the ranks wait in different collectives at the same step: "
                    + Excerpt.few(
                        operations.entrySet().stream()
                            .map(
                                entry ->
                                    "%s (rank %s)"
                                        .formatted(entry.getKey(), Excerpt.few(entry.getValue())))
                            .toList()),
                "Make every rank take the same path through the program;"
                    + " TORCH_DISTRIBUTED_DEBUG=DETAIL shows the first difference"))
        : Optional.empty();
  }

  /** The one rank whose log is here, and which alone did not time out. */
  private Optional<Diagnosis> silent(NcclInfoFacts nccl) {
    List<Integer> silent =
        nccl.ranksSeen().stream().filter(rank -> !waiting.containsKey(rank)).toList();
    // A launcher ends the other ranks at the first time-out, so one of two proves little.
    return silent.size() == 1 && waiting.size() == nccl.worldSize() - 1
        ? Optional.of(
            lateRanks(
                waiting.size() > 1,
                silent,
                "it alone did not time out, so it probably never reached the collective"))
        : Optional.empty();
  }

  private static Diagnosis lateRanks(boolean sure, List<Integer> ranks, String cause) {
    return Diagnosis.problemIf(
            sure,
            "late-rank",
            cause,
            "Read that rank's log, and take its stack with `py-spy dump`: it is stuck elsewhere, or"
                + " took another path through the program")
        .about(
            (ranks.size() == 1 ? "rank " : "ranks ")
                + Excerpt.few(ranks.stream().map(String::valueOf).toList()));
  }
}
