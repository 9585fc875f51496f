package dev.gputopo.agent.probe;

import java.time.Duration;
import java.util.function.LongSupplier;

/** Spaces out the tries of a probe that could not run: 10 s at first, doubling up to an hour. */
final class RetrySchedule {
  static final Duration FIRST_DELAY = Duration.ofSeconds(10);
  static final Duration LONGEST_DELAY = Duration.ofHours(1);

  private final LongSupplier nanoTime;
  private String task = "";
  private String problem = "";
  private long delay;
  private long failedAt;

  RetrySchedule(LongSupplier nanoTime) {
    this.nanoTime = nanoTime;
  }

  /** A task other than the one that failed, as after a new request, may run at once. */
  boolean allows(String wanted) {
    return !wanted.equals(task) || nanoTime.getAsLong() - failedAt >= delay;
  }

  /** Records a failure. Returns whether its task or cause is new, and so needs an Event. */
  boolean failed(String tried, String why) {
    boolean again = tried.equals(task);
    boolean news = !again || !why.equals(problem);
    delay = again ? Math.min(delay * 2, LONGEST_DELAY.toNanos()) : FIRST_DELAY.toNanos();
    failedAt = nanoTime.getAsLong();
    task = tried;
    problem = why;
    return news;
  }

  void succeeded() {
    task = "";
  }
}
