package dev.gputopo.operator.reconciler;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.javaoperatorsdk.operator.api.monitoring.Metrics;
import io.javaoperatorsdk.operator.api.reconciler.RetryInfo;
import io.javaoperatorsdk.operator.processing.event.rate.RateLimiter;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Leaves most of the processor to admission during a storm of changes. A reconciliation waits 300
 * ms, so that a burst costs one write, and a controller rests four times as long as it has worked.
 * The work is timed through the SDK's {@link Metrics} calls, on the controller's one thread.
 */
final class DebounceRateLimiter implements RateLimiter<DebounceRateLimiter.State>, Metrics {
  /** The SDK keeps one state for each resource. */
  static final class State implements RateLimiter.RateLimitState {
    private boolean waiting;
    private long due;
  }

  private static final long DEBOUNCE = Duration.ofMillis(300).toNanos();
  private static final long LONGEST_REST = Duration.ofSeconds(5).toNanos();
  private static final int REST_FACTOR = 4;

  private final LongSupplier nanoTime;
  private long workStart;
  private long restEnd;

  DebounceRateLimiter(LongSupplier nanoTime) {
    this.nanoTime = nanoTime;
    workStart = nanoTime.getAsLong();
    restEnd = workStart;
  }

  @Override
  public State initState() {
    return new State();
  }

  @Override
  public synchronized Optional<Duration> isLimited(RateLimiter.RateLimitState of) {
    var state = (State) of;
    long now = nanoTime.getAsLong();
    if (!state.waiting) {
      state.due = now + Math.max(DEBOUNCE, restEnd - now);
    }
    state.waiting = state.due - now > 0;
    return state.waiting ? Optional.of(Duration.ofNanos(state.due - now)) : Optional.empty();
  }

  @Override
  public synchronized void reconciliationStarted(
      @Nullable HasMetadata resource, Map<String, Object> metadata) {
    workStart = nanoTime.getAsLong();
  }

  @Override
  public synchronized void reconciliationFinished(
      @Nullable HasMetadata resource, @Nullable RetryInfo retry, Map<String, Object> metadata) {
    long now = nanoTime.getAsLong();
    long owed = Math.max(0, restEnd - workStart) + REST_FACTOR * (now - workStart);
    restEnd = now + Math.min(owed, LONGEST_REST);
    workStart = now;
  }
}
