package dev.gputopo.diagnosis.check.hang;

import static java.util.stream.Collectors.toCollection;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Tells, among groups whose ranks have entered different numbers of collectives, the ranks at fault
 * from those that only wait. A rank that is behind in one group is innocent if it waits for someone
 * else in another.
 */
final class Standstill<R, G> {
  /** The ranks of a group that have entered the fewest collectives, and the others. */
  record Gap<R, G>(G group, long fewest, List<R> behind, List<R> ahead) {
    /** The majority is the reference. In a tie, those that are behind hold the others up. */
    boolean blamesThoseAhead() {
      return behind.size() > ahead.size();
    }
  }

  private final List<Gap<R, G>> gaps = new ArrayList<>();

  void add(G group, Map<R, Long> entered) {
    long fewest = entered.values().stream().mapToLong(Long::longValue).min().orElse(0);
    Map<Boolean, List<R>> split =
        entered.keySet().stream()
            .collect(Collectors.partitioningBy(rank -> entered.getOrDefault(rank, 0L) == fewest));
    if (!split.getOrDefault(false, List.of()).isEmpty()) {
      gaps.add(
          new Gap<>(
              group,
              fewest,
              split.getOrDefault(true, List.of()),
              split.getOrDefault(false, List.of())));
    }
  }

  List<Gap<R, G>> gaps() {
    return gaps;
  }

  /**
   * Returns the gaps with only those behind that wait for nobody. Each such rank is in one of them.
   * Empty if they all wait for each other.
   */
  List<Gap<R, G>> roots() {
    Set<R> passedOver =
        gaps.stream().flatMap(gap -> gap.ahead().stream()).collect(toCollection(HashSet::new));
    var roots = new ArrayList<Gap<R, G>>();
    for (Gap<R, G> gap :
        gaps.stream().sorted(Comparator.comparingInt(one -> one.behind().size())).toList()) {
      List<R> free = gap.behind().stream().filter(passedOver::add).toList();
      if (!free.isEmpty()) {
        roots.add(new Gap<>(gap.group(), gap.fewest(), free, gap.ahead()));
      }
    }
    return roots;
  }
}
