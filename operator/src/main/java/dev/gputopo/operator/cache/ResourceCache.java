package dev.gputopo.operator.cache;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.text.Excerpt;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.informers.impl.DefaultSharedIndexInformer;
import io.fabric8.kubernetes.client.informers.impl.cache.Reflector;
import java.lang.reflect.Field;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A shared informer that keeps one small value for each object. It retries until it is closed. */
public final class ResourceCache<T> implements AutoCloseable {
  /**
   * Returns what to keep of an object, or null for nothing. It may modify the object. If it throws
   * a {@link KubernetesClientException}, the objects are listed again.
   */
  public interface Reducer<T> {
    @Nullable T reduce(ObjectNode object, @Nullable T before);
  }

  /** Called on the informer's thread when a kept value changes. Null means that there is none. */
  public interface Listener<T> {
    void changed(@Nullable T before, @Nullable T after);
  }

  private static final Logger LOG = LoggerFactory.getLogger(ResourceCache.class);

  private final String name;
  private final Reducer<T> reducer;
  private final Optional<NamespaceQuota<T>> quota;
  private final SlimListerWatcher<T> calls;
  private final SharedIndexInformer<SlimResource<T>> informer;
  private final List<Listener<T>> listeners = new CopyOnWriteArrayList<>();
  private final AtomicInteger lists = new AtomicInteger();
  private final CountDownLatch syncedOrClosed = new CountDownLatch(1);
  private volatile boolean started;
  private volatile boolean closed;

  ResourceCache(
      KubernetesClient client,
      String name,
      ResourceQuery query,
      Reducer<T> reducer,
      Optional<NamespaceQuota<T>> quota) {
    this.name = name;
    this.reducer = reducer;
    this.quota = quota;
    calls = new SlimListerWatcher<>(client, name, query, this::reduce, this::stored, quota);
    // Handlers run on the watch's thread, so that what they maintain never lags behind the store.
    informer = new DefaultSharedIndexInformer<>(slimType(), calls, 0, Runnable::run);
    keepWatchOpen(informer);
    informer.addEventHandler(new Handler());
    informer.exceptionHandler(
        (_, failure) -> {
          if (!closed) {
            calls.failures.failed(failure);
          }
          return true;
        });
  }

  /** How often an object was not kept whole, by namespace. */
  public Map<String, Long> refusals() {
    return quota.map(NamespaceQuota::refusals).orElse(Map.of());
  }

  /** The resource's name in logs and metrics. */
  public String name() {
    return name;
  }

  public void onChange(Listener<T> listener) {
    listeners.add(listener);
  }

  public void removeListener(Listener<T> listener) {
    listeners.remove(listener);
  }

  /** Returns at once. A second call does nothing. */
  public synchronized void start() {
    if (!started && !closed) {
      started = true;
      calls.freshness.currentAt(System.nanoTime());
      informer.start();
    }
  }

  /** Waits for the first complete list, however many attempts it takes. */
  public void awaitSync() throws InterruptedException {
    syncedOrClosed.await();
    if (closed) {
      throw new InterruptedException("the cache of " + name + " was closed");
    }
  }

  public boolean isStarted() {
    return started;
  }

  public boolean hasSynced() {
    return lists.get() > 0;
  }

  /** The number of complete lists. It rises each time the watch could not be resumed. */
  public int lists() {
    return lists.get();
  }

  /** For how long changes may have been missed: zero while the watch is open. */
  public Duration age() {
    return calls.freshness.age();
  }

  /** Why the latest attempt to list or watch failed, if it did. */
  public Optional<String> failure() {
    return calls.failures.current();
  }

  /** Says what a cache that has not synced is waiting for. */
  public String waitingFor() {
    return failure().orElse("waiting for the first list of " + name);
  }

  /** Whether the informer has stopped trying for this long, which only a bug can cause. */
  boolean isStuck(Duration limit) {
    return started && !closed && calls.freshness.idle().compareTo(limit) > 0;
  }

  public Optional<T> get(String namespace, String name) {
    return stored(SlimResource.key(namespace, name)).map(SlimResource::value);
  }

  public Optional<T> get(String name) {
    return get("", name);
  }

  /** Returns a snapshot of the kept values. */
  public List<T> values() {
    return informer.getStore().list().stream().map(SlimResource::value).toList();
  }

  @Override
  public synchronized void close() {
    closed = true;
    informer.stop();
    syncedOrClosed.countDown();
  }

  private Optional<SlimResource<T>> stored(String key) {
    return Optional.ofNullable(informer.getStore().getByKey(key));
  }

  private Optional<SlimResource<T>> reduce(SlimResource<ObjectNode> object) {
    Optional<SlimResource<T>> stored = stored(object.key());
    T before = stored.map(SlimResource::value).orElse(null);
    try {
      T after = reducer.reduce(object.value(), before);
      // An unchanged value keeps its stored instance, because the quota tracks parts by identity.
      after = after != null && after.equals(before) ? before : after;
      if (after != null && quota.isPresent()) {
        after = quota.get().take(object.namespace(), after);
      }
      if (after == null) {
        return Optional.empty();
      }
      if (after.equals(before)) {
        return stored;
      }
      // The informer notifies handlers only of a new version, and a restored etcd reuses versions.
      // So a changed value with a reused version is stored with an empty one.
      boolean reused =
          stored.filter(old -> old.resourceVersion().equals(object.resourceVersion())).isPresent();
      return Optional.of(
          reused
              ? new SlimResource<>(object.namespace(), object.name(), "", after)
              : object.with(after));
    } catch (KubernetesClientException e) {
      throw e;
    } catch (RuntimeException | StackOverflowError e) {
      LOG.warn("ignoring {} among the {}: {}", object.key(), name, Excerpt.line(e.toString()));
      return Optional.empty();
    }
  }

  /**
   * Turns off the timer with which an informer ends its watch request every five to ten minutes.
   * {@link WatchWatchdog} cannot tell that from a lost API server, and would list everything again.
   * Requests already end on the watchdog's own schedule. This needs reflection, because the
   * informer does not expose its reflector.
   */
  private static void keepWatchOpen(SharedIndexInformer<?> informer) {
    try {
      Field field = DefaultSharedIndexInformer.class.getDeclaredField("reflector");
      field.setAccessible(true);
      ((Reflector<?, ?>) field.get(informer)).setMinTimeout(Duration.ofDays(36_500).toSeconds());
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("this release of fabric8 has no such reflector", e);
    }
  }

  @SuppressWarnings("unchecked")
  private static <T> Class<SlimResource<T>> slimType() {
    return (Class<SlimResource<T>>) (Class<?>) SlimResource.class;
  }

  private final class Handler implements ResourceEventHandler<SlimResource<T>> {
    @Override
    public void onAdd(SlimResource<T> added) {
      changed(null, added.value());
    }

    @Override
    public void onUpdate(SlimResource<T> before, SlimResource<T> after) {
      changed(before.value(), after.value());
    }

    @Override
    public void onDelete(SlimResource<T> deleted, boolean finalStateUnknown) {
      changed(deleted.value(), null);
    }

    @Override
    public void onList(String resourceVersion, boolean remainedEmpty) {
      lists.incrementAndGet();
      syncedOrClosed.countDown();
    }

    private void changed(@Nullable T before, @Nullable T after) {
      if (!Objects.equals(before, after)) {
        listeners.forEach(listener -> listener.changed(before, after));
      }
    }
  }
}
