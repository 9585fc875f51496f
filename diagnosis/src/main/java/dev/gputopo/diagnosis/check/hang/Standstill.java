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
 * Separates the ranks that hold a job up from those that only wait, by how many collectives each
 * has entered in each group. A rank that is behind in one group is innocent if it waits for another
 * rank in a second group.
 */
final class Standstill<R, G> {
  /** The ranks of a group that have entered the fewest collectives, and the others. */
  record Gap<R, G>(G group, long fewest, List<R> behind, List<R> ahead) {
    /**
     * Returns whether the ranks that are ahead are the minority, and so at fault. In a tie, those
     * that are behind are at fault.
     */
    boolean blamesThoseAhead() {
      return behind.size() > ahead.size();
    }

    /** Returns this gap without these ranks among those that are behind, as they wait elsewhere. */
    Gap<R, G> excusing(Set<R> waiting) {
      return new Gap<>(
          group, fewest, behind.stream().filter(rank -> !waiting.contains(rank)).toList(), ahead);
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
   * Returns the gaps, each reduced to the ranks that are behind and wait for nobody. Each such rank
   * appears in only one gap. The list is empty if all ranks that are behind wait for each other.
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
