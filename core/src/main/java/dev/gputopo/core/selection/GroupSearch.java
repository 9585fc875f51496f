package dev.gputopo.core.selection;

import java.util.HashSet;
import java.util.OptionalLong;

/**
 * Finds the best set by splitting the machine into groups. Real machines are nested groups
 * (sockets, switches, meshes) with one kind of pair between any two, so the best sets of the groups
 * make up the best set of the whole. Only a group that cannot be split further is searched.
 */
final class GroupSearch {
  private static final long FORBIDDEN = Long.MIN_VALUE;

  private final Weights weights;
  private final long[] allowed;
  private final BlockSearch blocks;

  /** {@code allowed} holds, for each GPU, a mask of the GPUs that it may be chosen with. */
  GroupSearch(Weights weights, long[] allowed, BlockSearch blocks) {
    this.weights = weights;
    this.allowed = allowed;
    this.blocks = blocks;
  }

  /**
   * Returns the best set of each size up to {@code most}. Sizes under {@code least} may be missing,
   * because the caller does not need them.
   */
  BestBySize among(long gpus, int least, int most) {
    int first = Long.numberOfTrailingZeros(gpus);
    var tried = new HashSet<Long>();
    // If the GPUs split into groups, one of the first GPU's pairs has the weight between groups.
    for (long others = gpus & (gpus - 1); others != 0; others &= others - 1) {
      long between = weight(first, Long.numberOfTrailingZeros(others));
      if (tried.add(between) && firstGroup(gpus, between) != gpus) {
        return joinGroups(gpus, between, least, most);
      }
    }
    return blocks.among(gpus, allowed, least, Math.min(most, Long.bitCount(gpus)));
  }

  private BestBySize joinGroups(long gpus, long between, int least, int most) {
    var best = new BestBySize(0);
    best.offer(0, 0);
    long left = gpus;
    while (left != 0) {
      long group = firstGroup(left, between);
      left &= ~group;
      best =
          best.join(
              among(group, least - Long.bitCount(gpus & ~group), most),
              between == FORBIDDEN ? OptionalLong.empty() : OptionalLong.of(between),
              most);
    }
    return best;
  }

  /** Returns the GPUs that the first one reaches over pairs whose weight is not {@code between}. */
  private long firstGroup(long gpus, long between) {
    long group = Long.lowestOneBit(gpus);
    long pending = group;
    while (pending != 0) {
      int gpu = Long.numberOfTrailingZeros(pending);
      pending &= pending - 1;
      for (long others = gpus & ~group; others != 0; others &= others - 1) {
        if (weight(gpu, Long.numberOfTrailingZeros(others)) != between) {
          group |= Long.lowestOneBit(others);
          pending |= Long.lowestOneBit(others);
        }
      }
    }
    return group;
  }

  private long weight(int a, int b) {
    return (allowed[a] >>> b & 1) == 0 ? FORBIDDEN : weights.pair[a][b];
  }
}
