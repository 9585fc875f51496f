package dev.gputopo.cli.pods;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.gputopo.operator.mutation.drift.Difference;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What a policy would do to some pods, once they are restarted.
 *
 * @param changed how many of the pods would change
 * @param partlyTuned how many need a setting that may not arrive
 * @param changes one entry for each setting and new value
 * @param shapes one entry for each kind of node
 * @param loseCustomAllReduce the pods whose engine would no longer use its own all-reduce kernel
 */
public record ChangeSummary(
    String policy,
    int pods,
    long changed,
    long partlyTuned,
    List<Change> changes,
    List<Shape> shapes,
    List<String> loseCustomAllReduce) {
  /** One setting's new value, and how many pods would get it. */
  public record Change(String name, @Nullable String value, long pods) {}

  /** The pods on one kind of node, and the settings that would change for some of them. */
  public record Shape(String shape, int pods, long changed, List<String> settings) {}

  static ChangeSummary of(String policy, List<PodRow> pods) {
    Map<Change, Long> counts =
        pods.stream()
            .flatMap(
                pod ->
                    pod.changes().stream()
                        .map(change -> new Change(change.name(), change.afterRestart(), 0))
                        .distinct())
            .collect(groupingBy(change -> change, counting()));
    return new ChangeSummary(
        policy,
        pods.size(),
        changed(pods),
        pods.stream().filter(pod -> !pod.unreached().isEmpty()).count(),
        counts.entrySet().stream()
            .map(
                entry ->
                    new Change(entry.getKey().name(), entry.getKey().value(), entry.getValue()))
            .sorted(
                Comparator.comparing(Change::name)
                    .thenComparing(change -> String.valueOf(change.value())))
            .toList(),
        pods.stream().collect(groupingBy(PodRow::shape, TreeMap::new, toList())).entrySet().stream()
            .map(
                kind ->
                    new Shape(
                        kind.getKey(),
                        kind.getValue().size(),
                        changed(kind.getValue()),
                        kind.getValue().stream()
                            .flatMap(pod -> pod.changes().stream())
                            .map(Difference::name)
                            .distinct()
                            .sorted()
                            .toList()))
            .toList(),
        pods.stream()
            .filter(PodRow::losesCustomAllReduce)
            .map(pod -> pod.namespace() + "/" + pod.name())
            .toList());
  }

  private static long changed(List<PodRow> pods) {
    return pods.stream().filter(pod -> !pod.changes().isEmpty()).count();
  }
}
