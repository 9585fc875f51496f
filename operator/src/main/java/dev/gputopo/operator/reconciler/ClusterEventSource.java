package dev.gputopo.operator.reconciler;

import dev.gputopo.operator.cache.ResourceCache;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.javaoperatorsdk.operator.processing.event.Event;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.AbstractEventSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Triggers a reconciler from the shared caches. The SDK's {@code InformerEventSource} would open
 * its own watch, and hold a second copy of every node and pod.
 */
final class ClusterEventSource<P extends HasMetadata> extends AbstractEventSource<Void, P> {
  private final List<Runnable> subscriptions = new ArrayList<>();

  /**
   * The names that were triggered and are not being reconciled yet. This keeps a burst of changes
   * from becoming a burst of events for the SDK.
   */
  private final Set<String> triggered = ConcurrentHashMap.newKeySet();

  ClusterEventSource() {
    super(Void.class, "shared-caches");
  }

  /** Listens until this source stops. */
  synchronized <T> void on(ResourceCache<T> cache, ResourceCache.Listener<T> listener) {
    cache.onChange(listener);
    subscriptions.add(() -> cache.removeListener(listener));
  }

  /** Asks for the cluster-scoped resource of this name to be reconciled. */
  void trigger(String name) {
    if (isRunning() && triggered.add(name)) {
      getEventHandler().handleEvent(new Event(new ResourceID(name)));
    }
  }

  /** The reconciler calls this before it reads the caches. */
  void reconciling(String name) {
    triggered.remove(name);
  }

  @Override
  public synchronized void stop() {
    super.stop();
    subscriptions.forEach(Runnable::run);
    subscriptions.clear();
    triggered.clear();
  }

  @Override
  public Set<Void> getSecondaryResources(P primary) {
    return Set.of();
  }
}
