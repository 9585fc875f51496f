package dev.gputopo.agent.health;

import java.time.Duration;
import java.util.Optional;
import java.util.function.LongSupplier;

/**
 * Liveness and readiness. A broken GPU fails neither, as a restart would not repair it and a
 * rollout would stall.
 */
public final class Health {
  private final Duration longestRound;
  private final LongSupplier nanoTime;
  private volatile long lastProgress;
  private volatile String notReady = "the first scan has not ended";

  public Health(Duration longestRound, LongSupplier nanoTime) {
    this.longestRound = longestRound;
    this.nanoTime = nanoTime;
    lastProgress = nanoTime.getAsLong();
  }

  /** Records the end of a round, with the error that kept it from writing, if any. */
  public void roundEnded(Optional<String> writeError) {
    lastProgress = nanoTime.getAsLong();
    notReady = writeError.orElse("");
  }

  /**
   * Returns a reason if no round has ended for too long. This detects a hang that no deadline has
   * caught.
   */
  public Optional<String> whyNotAlive() {
    Duration silence = Duration.ofNanos(nanoTime.getAsLong() - lastProgress);
    return silence.compareTo(longestRound) > 0
        ? Optional.of("no round has ended for %d s".formatted(silence.toSeconds()))
        : Optional.empty();
  }

  public Optional<String> whyNotReady() {
    return whyNotAlive().or(() -> Optional.of(notReady).filter(why -> !why.isEmpty()));
  }
}
