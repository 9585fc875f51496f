package dev.gputopo.agent.fault;

import dev.gputopo.agent.health.FaultMetrics;
import dev.gputopo.agent.source.FaultCounter;
import dev.gputopo.core.hardware.FaultKind;
import dev.gputopo.core.hardware.RecentFaults;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;

/** Finds faults by comparing each reading of a counter with the one before. */
final class FaultDetector {
  private record Key(String device, FaultKind kind, String source) {
    boolean isReplacedBy(FaultCounter counter) {
      return device.equals(counter.device())
          && kind == counter.kind()
          && !counter.source().equals(FaultCounter.NOW);
    }
  }

  private record Reading(long total, Instant at) {}

  private final Map<Key, Reading> previous = new HashMap<>();
  private final FaultMetrics metrics;

  FaultDetector(FaultMetrics metrics) {
    this.metrics = metrics;
  }

  /**
   * Returns the faults that these readings show. A first reading is never a fault, as a counter
   * does not tell when it rose.
   */
  List<RecentFaults.Fault> judge(List<FaultCounter> counters, Instant now) {
    var faults = new LinkedHashSet<RecentFaults.Fault>();
    for (FaultCounter counter : counters) {
      Reading before =
          previous.put(
              new Key(counter.device(), counter.kind(), counter.source()),
              new Reading(counter.total(), now));
      if (before != null && showsFault(counter, before, now)) {
        faults.add(new RecentFaults.Fault(counter.kind(), counter.device(), now));
      }
    }
    // A sum over other links may come back later, and its old reading would count errors twice.
    // A counter that only failed to answer keeps its reading, so that no rise is lost.
    previous
        .entrySet()
        .removeIf(
            entry ->
                entry.getValue().at().isBefore(now)
                    && counters.stream().anyMatch(entry.getKey()::isReplacedBy));
    faults.forEach(metrics::found);
    return List.copyOf(faults);
  }

  private boolean showsFault(FaultCounter counter, Reading before, Instant now) {
    if (counter.source().equals(FaultCounter.NOW)) {
      // NVML also reports a slowdown for a moment when the clocks change, so two readings in a row
      // must show it.
      return counter.total() > 0 && before.total() > 0;
    }
    // A counter that fell has been reset.
    long rise = counter.total() - before.total();
    if (rise > 0) {
      metrics.rose(counter, rise);
    }
    return counter.kind().exceeded(rise, Duration.between(before.at(), now));
  }
}
