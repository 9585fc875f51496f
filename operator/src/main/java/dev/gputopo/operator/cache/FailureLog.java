package dev.gputopo.operator.cache;

import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;

/** Logs a task that is retried: one line for each different failure, and one when it recovers. */
public final class FailureLog {
  private static final int MAX_CAUSES = 8;

  private final Logger log;
  private final String task;
  private final Set<String> logged = new HashSet<>();
  private Optional<String> current = Optional.empty();

  /**
   * Creates a log that has seen no failure.
   *
   * @param task the words that follow "cannot" in the log
   */
  public FailureLog(Logger log, String task) {
    this.log = log;
    this.task = task;
  }

  public synchronized void failed(Throwable failure) {
    String cause = ApiErrors.describe(failure);
    current = Optional.of("cannot " + task + ": " + cause);
    if (logged.size() < MAX_CAUSES && logged.add(cause)) {
      log.warn("cannot {}, and will keep trying: {}", task, cause);
    }
  }

  public synchronized void succeeded() {
    if (current.isPresent()) {
      log.info("can {} again", task);
    }
    current = Optional.empty();
    logged.clear();
  }

  /** The latest failure, unless the task has succeeded since. */
  public synchronized Optional<String> current() {
    return current;
  }
}
