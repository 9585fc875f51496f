package dev.gputopo.operator.cache;

import java.time.Duration;

/** Tracks for how long a cache may have been missing changes. */
final class Freshness {
  private long staleSince = System.nanoTime();
  private long lastAttempt = staleSince;
  private boolean watching;

  /**
   * Records that the cache was current at this {@link System#nanoTime}, and that no watch is open.
   */
  synchronized void currentAt(long nanoTime) {
    staleSince = nanoTime;
    watching = false;
    attempted();
  }

  synchronized void watching() {
    watching = true;
  }

  /** Records that the informer has just attempted a request. */
  synchronized void attempted() {
    lastAttempt = System.nanoTime();
  }

  /** Returns how long ago the cache was last current, or zero while a watch is open. */
  synchronized Duration age() {
    return watching ? Duration.ZERO : Duration.ofNanos(System.nanoTime() - staleSince);
  }

  /** For how long the informer has neither watched nor tried to. */
  synchronized Duration idle() {
    return watching ? Duration.ZERO : Duration.ofNanos(System.nanoTime() - lastAttempt);
  }
}
