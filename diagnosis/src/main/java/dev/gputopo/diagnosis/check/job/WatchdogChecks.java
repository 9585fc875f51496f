package dev.gputopo.diagnosis.check.job;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hit;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.read.log.NcclInfoReader;
import dev.gputopo.diagnosis.read.log.WatchdogReader;
import dev.gputopo.diagnosis.result.Evidence;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Compares what PyTorch's watchdog printed on each rank, to find the rank that the others wait for.
 */
public final class WatchdogChecks implements Check {
  @Override
  public void run(JobFacts facts, Hits hits) {
    WatchdogReader watchdog = facts.logs().scan().watchdog;
    if (watchdog.timeouts.count() > 0 && !hits.explainAFailure()) {
      behind(watchdog, hits)
          .or(() -> mismatch(watchdog, hits))
          .or(() -> silent(watchdog, facts.logs().nccl(), hits))
          .ifPresent(hit -> hit.shownBy(watchdog.timeouts).asFirstCause());
    }
  }

  /**
   * Finds the ranks that have started fewer collectives than the one in which every other rank
   * waits.
   */
  private static Optional<Hit> behind(WatchdogReader watchdog, Hits hits) {
    // The counts are the default group's. A time-out past a rank's own count is in another group.
    long stuckAt =
        watchdog.waiting.entrySet().stream()
            .filter(
                rank ->
                    rank.getValue().sequence()
                        <= watchdog.enqueued.getOrDefault(rank.getKey(), -1L))
            .mapToLong(rank -> rank.getValue().sequence())
            .min()
            .orElse(0);
    List<Integer> late =
        watchdog.enqueued.entrySet().stream()
            .filter(
                rank -> !watchdog.waiting.containsKey(rank.getKey()) && rank.getValue() < stuckAt)
            .map(Map.Entry::getKey)
            .toList();
    return late.isEmpty()
        ? Optional.empty()
        : Optional.of(hits.about(Evidence.ranks(late)).add("late-rank.behind", stuckAt));
  }

  private static Optional<Hit> mismatch(WatchdogReader watchdog, Hits hits) {
    var operations = new TreeMap<String, List<String>>();
    watchdog.waiting.forEach(
        (rank, state) ->
            operations
                .computeIfAbsent(state.operation(), _ -> new ArrayList<>())
                .add(rank.toString()));
    boolean comparable =
        watchdog.waiting.values().stream().map(WatchdogReader.Waiting::sequence).distinct().count()
                == 1
            && operations.keySet().stream().noneMatch(name -> name.matches("SEND|RECV|COALESCED"));
    return comparable && operations.size() > 1
        ? Optional.of(
            hits.add(
                    "collective-mismatch.watchdog",
                    Excerpt.few(
                        operations.entrySet().stream()
                            .map(
                                entry ->
                                    "%s (rank %s)"
                                        .formatted(entry.getKey(), Excerpt.few(entry.getValue())))
                            .toList()))
                .withoutSubject())
        : Optional.empty();
  }

  /** Finds the one rank whose log is here, and which alone did not time out. */
  private static Optional<Hit> silent(WatchdogReader watchdog, NcclInfoReader nccl, Hits hits) {
    List<Integer> silent =
        nccl.ranksSeen().stream().filter(rank -> !watchdog.waiting.containsKey(rank)).toList();
    // A launcher ends the other ranks at the first time-out, so one of two proves little.
    return silent.size() == 1 && watchdog.waiting.size() == nccl.worldSize() - 1
        ? Optional.of(
            hits.about(Evidence.ranks(silent))
                .add("late-rank.silent")
                .problemIf(watchdog.waiting.size() > 1))
        : Optional.empty();
  }
}
