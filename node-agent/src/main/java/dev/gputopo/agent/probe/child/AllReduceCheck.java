package dev.gputopo.agent.probe.child;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.stream.IntStream;

/** One rank's buffers: fills them, all-reduces them, and checks every value of the result. */
final class AllReduceCheck {
  /** Data passes through the host in pieces of this size, to keep a rank small. */
  private static final int CHUNK_BYTES = 1 << 20;

  private static final int WEIGHTS = 16;

  private final GpuRuntime runtime;
  private final Nccl nccl;
  private final long input;
  private final long output;
  private final MemorySegment pinned;
  private final float[] values = new float[CHUNK_BYTES / Float.BYTES];
  private long communicator;
  private int ranks;
  private int rank;
  private int seed;

  /** How many bits smaller the terms are, in a group of more than 256 ranks. */
  private int shift;

  AllReduceCheck(GpuRuntime runtime, Nccl nccl, String busId, long bytes) {
    this.runtime = runtime;
    this.nccl = nccl;
    runtime.use(runtime.find(busId));
    input = runtime.allocate(bytes);
    output = runtime.allocate(bytes);
    pinned = runtime.allocatePinned(CHUNK_BYTES);
  }

  void join(int ranks, int rank, byte[] id) {
    this.ranks = ranks;
    this.rank = rank;
    shift = Integer.SIZE - Integer.numberOfLeadingZeros((ranks - 1) >> 8);
    communicator = nccl.join(ranks, rank, id);
  }

  void leave() {
    nccl.destroy(communicator);
  }

  /** Writes new input. With a new seed, no earlier result can pass for the next one. */
  void fill(long bytes, int seed) {
    this.seed = seed;
    for (long offset = 0; offset < bytes; offset += CHUNK_BYTES) {
      int count = (int) Math.min(CHUNK_BYTES, bytes - offset) / Float.BYTES;
      int first = (int) (offset / Float.BYTES);
      for (int index = 0; index < count; index++) {
        values[index] = term(first + index, 1, rank % WEIGHTS);
      }
      MemorySegment.copy(values, 0, pinned, ValueLayout.JAVA_FLOAT, 0, count);
      runtime.upload(input + offset, pinned.asSlice(0, (long) count * Float.BYTES));
    }
    runtime.synchronise();
  }

  /** Returns the nanoseconds for each all-reduce. */
  long time(long bytes, int repeats) {
    // An all-reduce of one value makes the ranks start together.
    nccl.allReduce(communicator, input, output, Float.BYTES);
    runtime.synchronise();
    long start = System.nanoTime();
    for (int done = 0; done < repeats; done++) {
      nccl.allReduce(communicator, input, output, bytes);
    }
    runtime.synchronise();
    return (System.nanoTime() - start) / repeats;
  }

  long countWrongValues(long bytes) {
    long wrong = 0;
    int sumOfWeights = IntStream.range(0, ranks).map(one -> one % WEIGHTS).sum();
    for (long offset = 0; offset < bytes; offset += CHUNK_BYTES) {
      int count = (int) Math.min(CHUNK_BYTES, bytes - offset) / Float.BYTES;
      int first = (int) (offset / Float.BYTES);
      runtime.download(pinned.asSlice(0, (long) count * Float.BYTES), output + offset);
      MemorySegment.copy(pinned, ValueLayout.JAVA_FLOAT, 0, values, 0, count);
      for (int index = 0; index < count; index++) {
        wrong += values[index] == term(first + index, ranks, sumOfWeights) ? 0 : 1;
      }
    }
    return wrong;
  }

  /**
   * Returns an input value or an expected sum. Rank r holds a + b * (r % 16), where a and b depend
   * on the index and the seed. So the sum needs no loop over the ranks. For up to 65,536 ranks it
   * is a whole number below 2^24, which a float holds exactly in any order of addition.
   */
  private float term(int index, int timesA, int timesB) {
    int hash = (index + seed) * 0x9e37_79b1;
    return (float)
        ((((hash >>> 18) >> shift) + 1) * timesA + (((hash >>> 10 & 0xff) >> shift) + 1) * timesB);
  }
}
