package dev.gputopo.agent.probe.child;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** The buffers and the timing that the copy probes share. */
final class GpuBuffers {
  /** The number of bytes that are compared word for word. */
  static final int PATTERN_BYTES = 4 << 20;

  private static final int WARM_UPS = 2;
  private static final int REPEATS = 5;
  private static final int SMALLEST_ROUND_BYTES = 4 << 20;

  /** The test buffer on one GPU. */
  record Buffer(int device, long address) {}

  final GpuRuntime runtime;

  private final long bytes;
  private final Map<String, Buffer> opened = new HashMap<>();
  private final SplittableRandom random = new SplittableRandom();
  private MemorySegment pinned = MemorySegment.NULL;

  GpuBuffers(GpuRuntime runtime, long bytes) {
    this.runtime = runtime;
    this.bytes = bytes;
  }

  Buffer open(String busId) {
    return opened.computeIfAbsent(
        busId,
        _ -> {
          int device = runtime.find(busId);
          runtime.use(device);
          pinned = pinned.byteSize() == 0 ? runtime.allocatePinned(bytes) : pinned;
          return new Buffer(device, runtime.allocate(bytes));
        });
  }

  MemorySegment pinned(long size) {
    return pinned.asSlice(0, size);
  }

  /** Fills the buffer's start with new random words, so that stale data cannot pass a check. */
  int[] fill(Buffer gpu) {
    int[] words = new int[PATTERN_BYTES / Integer.BYTES];
    Arrays.setAll(words, _ -> random.nextInt());
    runtime.use(gpu.device());
    runtime.upload(gpu.address(), pinned(PATTERN_BYTES).copyFrom(MemorySegment.ofArray(words)));
    runtime.synchronise();
    return words;
  }

  /** Whether the buffer starts with these words, each XORed with the key. */
  boolean holds(Buffer gpu, int[] words, int key) {
    runtime.use(gpu.device());
    runtime.download(pinned(PATTERN_BYTES).fill((byte) 0), gpu.address());
    int[] found = pinned(PATTERN_BYTES).toArray(ValueLayout.JAVA_INT);
    return IntStream.range(0, words.length).allMatch(index -> found[index] == (words[index] ^ key));
  }

  /**
   * Returns the transfer's median rate in MB/s. {@code transfer} must block until the copy has
   * ended.
   */
  static long rate(long size, Runnable transfer) {
    // Timed one by one, small transfers would show mostly the cost of a first call from Java.
    long perRound = Math.max(1, SMALLEST_ROUND_BYTES / size);
    long[] nanos = new long[WARM_UPS + REPEATS];
    for (int run = 0; run < nanos.length; run++) {
      long start = System.nanoTime();
      for (long done = 0; done < perRound; done++) {
        transfer.run();
      }
      nanos[run] = System.nanoTime() - start;
    }
    Arrays.sort(nanos, WARM_UPS, nanos.length);
    return size * perRound * 1000 / Math.max(1, nanos[WARM_UPS + REPEATS / 2]);
  }
}
