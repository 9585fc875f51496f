package dev.gputopo.diagnosis.check.gpu;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.gputopo.core.hardware.FaultKind;
import dev.gputopo.core.hardware.RecentFaults;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.MachineFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.diagnosis.read.log.SmiFaultReader;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** Judges throttling and link errors, from a node's agent or from {@code nvidia-smi -q}. */
public final class FaultChecks implements Check {
  /** A fault that is older than this is only a note. */
  private static final Duration FRESH = Duration.ofHours(1);

  @Override
  public void run(JobFacts facts, Hits hits) {
    for (SmiFaultReader.Section gpu : facts.logs().scan().smi.gpus) {
      String clock =
          gpu.clocks.size() < 2
              ? ""
              : ", at %d of %d MHz".formatted(gpu.clocks.getFirst(), Collections.max(gpu.clocks));
      // A counter that nvidia-smi shows once does not tell when it rose.
      mostSpecific(List.copyOf(gpu.faults.keySet()), kind -> kind)
          .forEach(
              kind ->
                  hits.add(
                          id(kind),
                          gpu.busId.isEmpty() ? "a GPU" : "the GPU " + gpu.busId,
                          kind.isThrottling()
                              ? "is in " + kind.noun + clock
                              : "has had " + kind.noun + " since its last reset")
                      .problemIf(kind.isThrottling())
                      .shownBy(requireNonNull(gpu.faults.get(kind))));
    }
    for (MachineFacts machine : facts.machines()) {
      List<RecentFaults.Fault> recent =
          machine.faults().since(facts.now().minus(RecentFaults.KEPT));
      if (!recent.isEmpty()) {
        List<String> pods =
            facts.ranks().stream()
                .filter(
                    rank ->
                        facts.scope() == JobFacts.Scope.JOB
                            && rank.gpus() > 0
                            && rank.info().node().equals(machine.name()))
                .map(RankFacts::name)
                .toList();
        Hits about = hits.about(pods.isEmpty() ? machine.name() : facts.subject(List.of(), pods));
        recent.stream()
            .collect(groupingBy(RecentFaults.Fault::device, TreeMap::new, toList()))
            .values()
            .stream()
            .flatMap(faults -> mostSpecific(faults, RecentFaults.Fault::kind))
            .forEach(
                fault ->
                    about
                        .add(
                            id(fault.kind()),
                            fault.device(),
                            (fault.kind().isThrottling() ? "was in " : "had ")
                                + fault.kind().noun
                                + ", last at "
                                + fault.last())
                        .problemIf(fault.last().plus(FRESH).isAfter(facts.now())));
      }
    }
  }

  /**
   * Returns the faults with only the first kind of throttling among them, as one cause sets several
   * throttling reasons.
   */
  private static <T> Stream<T> mostSpecific(List<T> faults, Function<T, FaultKind> kind) {
    return Stream.concat(
        faults.stream()
            .filter(fault -> kind.apply(fault).isThrottling())
            .min(Comparator.comparing(kind))
            .stream(),
        faults.stream().filter(fault -> !kind.apply(fault).isThrottling()));
  }

  private static String id(FaultKind kind) {
    return kind.isThrottling() ? "gpu-throttled" : "link-errors";
  }
}
