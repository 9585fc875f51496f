package dev.gputopo.diagnosis.check.hang;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.diagnosis.read.log.ProgressReader;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Judges when the ranks of a training job last logged a step. */
public final class StallChecks implements Check {
  /**
   * A shorter silence, in seconds, is not a stall. A checkpoint or an evaluation can take minutes,
   * and often logs nothing.
   */
  private static final long LEAST_SILENCE = 600;

  /**
   * A rank must stop this many seconds before the others to stand out, as logs that are fetched one
   * after another end at different times.
   */
  private static final long LEAST_LEAD = 30;

  /** The usual and the longest time between two steps, in seconds. */
  private record Pace(long usual, long longest) {
    static Optional<Pace> of(JobFacts facts) {
      int[] gaps =
          facts.logs().scan().progress.steps().stream()
              .flatMapToInt(ProgressReader.Steps::gaps)
              .sorted()
              .toArray();
      return gaps.length == 0
          ? Optional.empty()
          : Optional.of(new Pace(gaps[gaps.length / 2], gaps[gaps.length - 1]));
    }
  }

  @Override
  public void run(JobFacts facts, Hits hits) {
    ProgressReader progress = facts.logs().scan().progress;
    Pace pace = Pace.of(facts).orElse(null);
    boolean isServer =
        facts.ranks().stream()
            .flatMap(rank -> rank.containers().stream())
            .anyMatch(container -> container.model().launch().recognised());
    if (pace == null || isServer || progress.hasEnded() || hits.explainAFailure()) {
      return;
    }
    long end = progress.steps().stream().mapToLong(ProgressReader.Steps::last).max().orElseThrow();
    // Ranks run in step, so none gets far ahead. A rank that fell silent long before the others has
    // only stopped logging.
    List<ProgressReader.Steps> early =
        progress.steps().stream()
            .filter(
                steps ->
                    end - steps.last() > Math.max(LEAST_LEAD, 1.5 * pace.usual())
                        && end - steps.last() <= Math.max(LEAST_SILENCE, 10 * pace.longest()))
            .toList();
    long earliest = early.stream().mapToLong(ProgressReader.Steps::last).min().orElse(end);
    List<ProgressReader.Steps> firstToStop =
        early.stream()
            .filter(
                steps ->
                    steps.last() - earliest <= pace.usual() / 2
                        && 2 * early.size() <= progress.steps().size())
            .toList();
    Hits named = hits.about(subject(facts, firstToStop));
    if (facts.ranks().isEmpty()) {
      named.addIf(
          !firstToStop.isEmpty(), "stalled.first", text(end - earliest), text(pace.usual()));
    } else if (facts.ranks().stream().anyMatch(RankFacts::isRunning)
        && silence(facts)
            > Math.max(LEAST_SILENCE, Math.max(10 * pace.usual(), 3 * pace.longest()))) {
      named.add(
          firstToStop.isEmpty() ? "stalled" : "stalled.first-live",
          text(silence(facts)),
          text(pace.usual()),
          text(end - earliest));
    }
  }

  /** Whether a running job's log shows that it may just be between two steps. */
  static boolean isWithinAStep(JobFacts facts) {
    return Pace.of(facts)
        .filter(pace -> !facts.ranks().isEmpty() && silence(facts) < 2 * pace.longest())
        .isPresent();
  }

  /**
   * Returns the seconds since the latest log line or the latest start of a container, whichever is
   * later.
   */
  private static long silence(JobFacts facts) {
    return facts.now().getEpochSecond()
        - facts.ranks().stream()
            .flatMap(rank -> rank.runsSince().stream())
            .mapToLong(Instant::getEpochSecond)
            .reduce(facts.logs().scan().progress.latestLine(), Math::max);
  }

  private static String subject(JobFacts facts, List<ProgressReader.Steps> writers) {
    String known =
        facts.subject(
            writers.stream().map(ProgressReader.Steps::rank).toList(),
            writers.stream().map(ProgressReader.Steps::pod).toList());
    boolean severalFiles =
        facts.logs().scan().progress.steps().stream()
                .map(ProgressReader.Steps::source)
                .distinct()
                .count()
            > 1;
    String files =
        Excerpt.few(
            writers.stream()
                .filter(steps -> steps.pod().isEmpty() && severalFiles)
                .map(steps -> Excerpt.fileStem(steps.source()))
                .distinct()
                .toList());
    return known.isEmpty() || files.isEmpty() ? known + files : known + " in " + files;
  }

  private static String text(long seconds) {
    return seconds < 120
        ? seconds + " s"
        : seconds < 7200 ? seconds / 60 + " min" : seconds / 3600 + " h";
  }
}
