package dev.gputopo.core;

import java.time.Duration;
import java.util.random.RandomGenerator;

/**
 * Gives retry delays that double. Each is shortened by up to half at random, so that many clients
 * do not retry together.
 */
public final class Backoff {
  private final long firstMillis;
  private final long longestMillis;
  private final RandomGenerator random;
  private long nextMillis;

  public Backoff(Duration first, Duration longest, RandomGenerator random) {
    longestMillis = longest.toMillis();
    firstMillis = Math.min(first.toMillis(), longestMillis);
    this.random = random;
    nextMillis = firstMillis;
  }

  public Duration next() {
    long ceiling = nextMillis;
    nextMillis = Math.min(2 * ceiling, longestMillis);
    return Duration.ofMillis(random.nextLong(ceiling / 2, ceiling + 1));
  }

  public void reset() {
    nextMillis = firstMillis;
  }
}
