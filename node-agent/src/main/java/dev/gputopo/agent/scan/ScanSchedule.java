package dev.gputopo.agent.scan;

import dev.gputopo.core.Backoff;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.random.RandomGenerator;

/** How long the agent waits after a round. */
public final class ScanSchedule {
  /** How a round ended. */
  public enum Outcome {
    DONE,
    /** The next round comes soon, as pods may be waiting behind the start-up taint. */
    NO_DRIVER_YET,
    CANNOT_PUBLISH
  }

  private static final Duration SOON = Duration.ofSeconds(10);
  private static final Duration FIRST_RETRY = Duration.ofSeconds(5);

  private final Duration interval;
  private final Backoff backoff;

  public ScanSchedule(Duration interval, RandomGenerator random) {
    this.interval = interval;
    backoff = new Backoff(FIRST_RETRY, interval, random);
  }

  /** Retries are spread out, as thousands of agents lose the API server at the same moment. */
  public Duration after(Outcome outcome) {
    if (outcome == Outcome.CANNOT_PUBLISH) {
      return backoff.next();
    }
    backoff.reset();
    return outcome == Outcome.DONE ? interval : Collections.min(List.of(interval, SOON));
  }
}
