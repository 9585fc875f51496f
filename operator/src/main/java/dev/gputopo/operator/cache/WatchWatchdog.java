package dev.gputopo.operator.cache;

import io.fabric8.kubernetes.api.model.StatusBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.Watch;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.WatcherException;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.function.BiConsumer;

/**
 * Makes an informer list again when its watch cannot be trusted. Left alone, an informer notices a
 * dead connection after five to ten minutes, and never notices that etcd was restored.
 *
 * <p>The API server is asked to end each watch request after a short time. A request that runs for
 * that time is resumed. One that runs longer is on a dead connection. One that ends sooner may have
 * lost its API server, and the next server may have an older etcd, which accepts a watch from a
 * future version and then sends nothing.
 */
final class WatchWatchdog<T> implements Watcher<T> {
  /** Is told why the watch was abandoned, and the {@link System#nanoTime} up to which it worked. */
  interface Listener {
    void lost(String why, long workedUntil);
  }

  private final Duration requestTime;
  private final Watcher<?> informer;
  private final BiConsumer<Action, T> events;
  private final Listener listener;
  private volatile long requestStart = System.nanoTime();
  private boolean ended;

  WatchWatchdog(
      Duration requestTime, Watcher<?> informer, BiConsumer<Action, T> events, Listener listener) {
    this.requestTime = requestTime;
    this.informer = informer;
    this.events = events;
    this.listener = listener;
  }

  /** Starts the timer, once the watch is open. */
  void guard(Watch watch) {
    Duration limit = requestTime.plus(requestTime.dividedBy(2));
    Thread.ofVirtual()
        .name("watchdog")
        .start(
            () -> {
              try {
                while (!hasEnded() && running().compareTo(limit) < 0) {
                  Thread.sleep(limit.minus(running()));
                }
              } catch (InterruptedException e) {
                return;
              }
              relist("its connection is silent", requestStart);
              watch.close();
            });
  }

  /** The client asks this each time a request ends. On false it closes the watch with an error. */
  @Override
  public boolean reconnecting() {
    boolean ranItsTime = running().compareTo(requestTime) >= 0;
    if (ranItsTime) {
      requestStart = System.nanoTime();
    }
    return ranItsTime;
  }

  @Override
  public synchronized void eventReceived(Action action, T resource) {
    if (ended) {
      return;
    }
    try {
      events.accept(action, resource);
    } catch (KubernetesClientException e) {
      relist("an event could not be handled: " + ApiErrors.describe(e), System.nanoTime());
    }
  }

  @Override
  public void onClose(WatcherException cause) {
    relist(cause.isHttpGone() ? "it has expired" : "it was interrupted", System.nanoTime());
  }

  @Override
  public synchronized void onClose() {
    if (!ended) {
      ended = true;
      informer.onClose();
    }
  }

  private synchronized void relist(String why, long workedUntil) {
    if (!ended) {
      ended = true;
      listener.lost(why, workedUntil);
      // An informer answers 410 Gone with a new list.
      informer.onClose(
          new WatcherException(
              why,
              new KubernetesClientException(
                  new StatusBuilder().withCode(HttpURLConnection.HTTP_GONE).build())));
    }
  }

  private synchronized boolean hasEnded() {
    return ended;
  }

  private Duration running() {
    return Duration.ofNanos(System.nanoTime() - requestStart);
  }
}
