package dev.gputopo.core;

import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * The memory and time that one admission request may use. Code that expands a user's text charges
 * the budget of the request that it runs for. Outside a request, nothing is charged.
 */
public final class WorkBudget {
  /**
   * The most characters that one request may read or expand. A 55 KB launch script takes about a
   * twentieth.
   */
  public static final int MAX_CHARACTERS = 8 << 20;

  private static final ScopedValue<WorkBudget> CURRENT = ScopedValue.newInstance();

  private final long deadline;
  private long spent;

  private WorkBudget(Duration time) {
    deadline = System.nanoTime() + time.toNanos();
  }

  /**
   * Runs the work under a new budget. Work that exceeds the budget ends with a BadInputException.
   */
  public static <T> T within(Duration time, Supplier<T> work) {
    return ScopedValue.where(CURRENT, new WorkBudget(time)).call(work::get);
  }

  /**
   * Runs work that no caller waits for under a budget with no practical deadline. A budget that is
   * already in force is kept.
   */
  public static <T> T withoutDeadline(Supplier<T> work) {
    return CURRENT.isBound() ? work.get() : within(Duration.ofDays(1), work);
  }

  public static void spend(long characters) {
    if (CURRENT.isBound() && (CURRENT.get().spent += characters) > MAX_CHARACTERS) {
      throw new BadInputException(
          "its commands, variables and ConfigMaps come to more than the limit of 8 MiB");
    }
  }

  public static long spent() {
    return CURRENT.isBound() ? CURRENT.get().spent : 0;
  }

  /** Returns the time until the deadline, but no more than {@code most}. */
  public static Duration timeLeft(Duration most) {
    return CURRENT.isBound()
        ? Duration.ofNanos(
            Math.clamp(CURRENT.get().deadline - System.nanoTime(), 1_000_000, most.toNanos()))
        : most;
  }

  /** Stops the work once the API server has given up on the answer. */
  public static void checkDeadline() {
    if (CURRENT.isBound() && System.nanoTime() - CURRENT.get().deadline > 0) {
      throw timedOut();
    }
  }

  /** Runs work that needs much memory, once one of the permits is free. */
  public static <T> T withPermit(Semaphore permits, Supplier<T> work) {
    long wait = CURRENT.isBound() ? CURRENT.get().deadline - System.nanoTime() : Long.MAX_VALUE;
    try {
      if (wait < 0 || !permits.tryAcquire(wait, TimeUnit.NANOSECONDS)) {
        throw timedOut();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw timedOut();
    }
    try {
      return work.get();
    } finally {
      permits.release();
    }
  }

  private static BadInputException timedOut() {
    return new BadInputException("it could not be read within the webhook's time limit");
  }
}
