package dev.gputopo.diagnosis.check;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import dev.gputopo.core.text.Excerpt;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * Groups ranks, pods or hosts by a value that they should have in common. The groups are sorted by
 * value.
 */
public record Tally<T>(SortedMap<String, List<T>> members) {
  private static final int MAX_VALUES_SHOWN = 4;

  public static <T> Tally<T> of(Collection<T> all, Function<T, String> value) {
    return new Tally<>(all.stream().collect(groupingBy(value, TreeMap::new, toList())));
  }

  public boolean agrees() {
    return members.size() < 2;
  }

  /** Returns text such as "Ring (a, b); unset (c)". */
  public String describe(Function<T, String> name) {
    return members.entrySet().stream()
            .limit(MAX_VALUES_SHOWN)
            .map(
                entry ->
                    Excerpt.line(entry.getKey())
                        + " ("
                        + Excerpt.few(entry.getValue().stream().map(name).toList())
                        + ")")
            .collect(joining("; "))
        + (members.size() > MAX_VALUES_SHOWN
            ? "; and " + (members.size() - MAX_VALUES_SHOWN) + " more"
            : "");
  }

  /** Returns the value that more than half have. */
  public Optional<String> majority() {
    int all = members.values().stream().mapToInt(List::size).sum();
    return members.entrySet().stream()
        .filter(entry -> 2 * entry.getValue().size() > all)
        .map(Map.Entry::getKey)
        .findAny();
  }

  /** Returns those that differ from the majority, or none if there is no majority. */
  public List<T> minority() {
    return majority().stream()
        .flatMap(
            usual -> members.entrySet().stream().filter(entry -> !entry.getKey().equals(usual)))
        .flatMap(entry -> entry.getValue().stream())
        .toList();
  }
}
