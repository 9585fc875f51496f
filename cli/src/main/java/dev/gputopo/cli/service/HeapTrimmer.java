package dev.gputopo.cli.service;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/**
 * Runs a full collection whenever the heap has grown. The serial collector would otherwise grow the
 * heap to its limit before it collects the old generation.
 */
public final class HeapTrimmer {
  private static final Duration PERIOD = Duration.ofSeconds(10);
  private static final double ALLOWED_GROWTH = 1.15;

  /**
   * Past this share, the collector runs so often that little else does, and the JVM may never give
   * up by itself.
   */
  private static final double FULL_SHARE = 0.9;

  private static volatile boolean full;

  private HeapTrimmer() {}

  /**
   * Returns a reason to fail the liveness check if the heap was still full after the last full
   * collection.
   */
  public static Optional<String> whyFull() {
    return Optional.of("the heap is full, even after a collection").filter(_ -> full);
  }

  public static void start() {
    Thread.ofPlatform().daemon().name("heap").start(HeapTrimmer::run);
  }

  private static void run() {
    Runtime runtime = Runtime.getRuntime();
    long settled = runtime.totalMemory();
    while (true) {
      LockSupport.parkNanos(PERIOD.toNanos());
      if (runtime.totalMemory() > settled * ALLOWED_GROWTH || isFull(runtime)) {
        System.gc();
        settled = runtime.totalMemory();
      }
      full = isFull(runtime);
    }
  }

  private static boolean isFull(Runtime runtime) {
    return runtime.totalMemory() - runtime.freeMemory() > FULL_SHARE * runtime.maxMemory();
  }
}
