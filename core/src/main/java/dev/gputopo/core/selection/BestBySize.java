package dev.gputopo.core.selection;

import java.util.Arrays;
import java.util.OptionalLong;

/** The best set found so far for each size. A set is a bit mask. */
final class BestBySize {
  private static final long NONE = Long.MIN_VALUE;

  private final long[] scores;
  private final long[] sets;

  BestBySize(int most) {
    scores = new long[most + 1];
    sets = new long[most + 1];
    Arrays.fill(scores, NONE);
  }

  /** Of two sets with the same score, the one with the lower GPU indices wins. */
  void offer(long set, long score) {
    int size = Long.bitCount(set);
    if (score > scores[size]
        || (score == scores[size] && (Long.lowestOneBit(set ^ sets[size]) & set) != 0)) {
      scores[size] = score;
      sets[size] = set;
    }
  }

  OptionalLong ofSize(int size) {
    return has(size) ? OptionalLong.of(sets[size]) : OptionalLong.empty();
  }

  /**
   * Combines the best sets of two groups. Every pair across the groups has the weight {@code
   * between}, or is forbidden if that is empty.
   */
  BestBySize join(BestBySize other, OptionalLong between, int most) {
    var joined = new BestBySize(most);
    for (int here = 0; here < scores.length; here++) {
      for (int there = 0;
          has(here) && there <= most - here && there < other.scores.length;
          there++) {
        if (other.has(there) && (between.isPresent() || here * there == 0)) {
          joined.offer(
              sets[here] | other.sets[there],
              scores[here] + other.scores[there] + between.orElse(0) * here * there);
        }
      }
    }
    return joined;
  }

  private boolean has(int size) {
    return size < scores.length && scores[size] != NONE;
  }
}
