package dev.gputopo.operator.reconciler;

import dev.gputopo.core.Backoff;
import dev.gputopo.operator.cache.FailureLog;
import java.time.Duration;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes writes off the informers' threads, for objects that no reconciler owns yet. As in
 * client-go, an item waits in the queue only once, and one that fails is retried with back-off.
 */
final class WorkQueue<T> implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(WorkQueue.class);

  /**
   * New items are dropped while this many are waiting. Pods can change faster than Events can be
   * written.
   */
  private static final int MAX_WAITING = 10_000;

  private final BlockingQueue<T> queue = new LinkedBlockingQueue<>();
  private final Set<T> waiting = ConcurrentHashMap.newKeySet();
  private final Consumer<T> worker;
  private final FailureLog failures;
  private final Thread thread;

  /**
   * Creates a queue that holds its items until it is started.
   *
   * @param task the words that follow "cannot" in the log
   */
  WorkQueue(String task, Consumer<T> worker) {
    this.worker = worker;
    failures = new FailureLog(LOG, task);
    thread = Thread.ofVirtual().name(task).unstarted(this::run);
  }

  void start() {
    thread.start();
  }

  void add(T item) {
    if (waiting.size() < MAX_WAITING && waiting.add(item)) {
      queue.add(item);
    }
  }

  @Override
  public void close() {
    thread.interrupt();
  }

  private void run() {
    var backoff = new Backoff(Duration.ofMillis(500), Duration.ofSeconds(10), new Random());
    try {
      while (true) {
        T item = queue.take();
        waiting.remove(item);
        try {
          worker.accept(item);
          failures.succeeded();
          backoff.reset();
        } catch (RuntimeException e) {
          if (!thread.isInterrupted()) {
            failures.failed(e);
          }
          add(item);
          Thread.sleep(backoff.next());
        }
      }
    } catch (InterruptedException e) {
      LOG.debug("stopped");
    }
  }
}
