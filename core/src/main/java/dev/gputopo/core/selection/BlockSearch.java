package dev.gputopo.core.selection;

/**
 * Tries every set among GPUs that cannot be split into groups. The problem is NP-hard, so the work
 * is capped above 16 GPUs. At the cap, sets are grown greedily from each GPU.
 */
final class BlockSearch {
  private static final int ALWAYS_EXACT = 16;
  private static final int STEPS_FOR_A_REQUEST = 200_000;

  private final Weights weights;
  private final long required;

  /** For each size of the set so far, what each candidate would add to it. */
  private final long[][] gains;

  private int stepsLeft = STEPS_FOR_A_REQUEST;
  private boolean exact = true;

  BlockSearch(Weights weights, long required, int count) {
    this.weights = weights;
    this.required = required;
    gains = new long[count + 1][weights.single.length];
    gains[0] = weights.single;
  }

  boolean wasExact() {
    return exact;
  }

  BestBySize among(long gpus, long[] allowed, int least, int most) {
    var block = new Block(allowed, least, most, Long.bitCount(gpus) > ALWAYS_EXACT);
    long set = 0;
    long score = 0;
    long candidates = gpus;
    for (long left = gpus & required; left != 0; left &= left - 1) {
      int gpu = Long.numberOfTrailingZeros(left);
      if ((candidates >>> gpu & 1) == 0) {
        return block.best;
      }
      candidates &= allowed[gpu];
      score += add(gpu, set, candidates);
      set |= 1L << gpu;
    }
    if (!block.tryAll(set, score, candidates)) {
      exact = false;
      for (long seeds = candidates; seeds != 0; seeds &= seeds - 1) {
        block.grow(set, score, candidates, Long.numberOfTrailingZeros(seeds));
      }
    }
    return block.best;
  }

  /** Returns what the GPU adds to the set, and works out what the candidates would add after it. */
  private long add(int gpu, long set, long candidates) {
    long[] before = gains[Long.bitCount(set)];
    long[] after = gains[Long.bitCount(set) + 1];
    long[] pairs = weights.pair[gpu];
    for (long left = candidates; left != 0; left &= left - 1) {
      int other = Long.numberOfTrailingZeros(left);
      after[other] = before[other] + pairs[other];
    }
    return before[gpu];
  }

  private final class Block {
    final BestBySize best;
    private final long[] allowed;
    private final int least;
    private final int most;
    private final boolean capped;

    Block(long[] allowed, int least, int most, boolean capped) {
      this.allowed = allowed;
      this.least = least;
      this.most = most;
      this.capped = capped;
      best = new BestBySize(most);
    }

    /** Returns false if the steps ran out. */
    boolean tryAll(long set, long score, long candidates) {
      best.offer(set, score);
      int size = Long.bitCount(set);
      long left = size < most ? candidates : 0;
      while (left != 0 && size + Long.bitCount(left) >= least) {
        int gpu = Long.numberOfTrailingZeros(left);
        left &= left - 1;
        long next = size + 1 < most ? left & allowed[gpu] : 0;
        if ((capped && --stepsLeft < 0)
            || !tryAll(set | 1L << gpu, score + add(gpu, set, next), next)) {
          return false;
        }
      }
      return true;
    }

    void grow(long set, long score, long candidates, int gpu) {
      long next = candidates & allowed[gpu];
      long larger = set | 1L << gpu;
      long higher = score + add(gpu, set, next);
      best.offer(larger, higher);
      if (next != 0 && Long.bitCount(larger) < most) {
        long[] gain = gains[Long.bitCount(larger)];
        int choice = Long.numberOfTrailingZeros(next);
        for (long left = next; left != 0; left &= left - 1) {
          int other = Long.numberOfTrailingZeros(left);
          choice = gain[other] > gain[choice] ? other : choice;
        }
        grow(larger, higher, next, choice);
      }
    }
  }
}
