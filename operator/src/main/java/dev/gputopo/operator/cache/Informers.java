package dev.gputopo.operator.cache;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;

/** Creates the operator's caches on one client, and closes them together. */
public final class Informers implements AutoCloseable {
  /**
   * An informer that is idle for this long is stuck. This is far longer than any request's time-out
   * plus the pause that follows it.
   */
  private static final Duration STUCK = Duration.ofMinutes(5);

  private final KubernetesClient client;
  private final List<ResourceCache<?>> caches = new CopyOnWriteArrayList<>();

  public Informers(Config config) {
    client = InformerClient.create(config);
  }

  /** Creates a cache that is not started yet. */
  public <T> ResourceCache<T> create(
      String name, ResourceQuery query, ResourceCache.Reducer<T> reducer) {
    return create(name, query, reducer, Optional.empty());
  }

  /**
   * Creates a cache with an optional quota, which is meant for objects that any tenant may create.
   */
  public <T> ResourceCache<T> create(
      String name,
      ResourceQuery query,
      ResourceCache.Reducer<T> reducer,
      Optional<NamespaceQuota<T>> quota) {
    var cache = new ResourceCache<>(client, name, query, reducer, quota);
    caches.add(cache);
    return cache;
  }

  /** Creates a cache that keeps each object whole. Use it only for a few small objects. */
  public <T> ResourceCache<T> create(ResourceQuery query, Class<T> type) {
    return create(
        query.plural(),
        query,
        (json, _) -> client.getKubernetesSerialization().convertValue(json, type));
  }

  public List<ResourceCache<?>> started() {
    return caches.stream().filter(ResourceCache::isStarted).toList();
  }

  /** Names an informer that has stopped trying, which a restart would fix. */
  public Optional<String> whyNotAlive() {
    return caches.stream()
        .filter(cache -> cache.isStuck(STUCK))
        .map(cache -> "the informer for " + cache.name() + " is stuck")
        .findFirst();
  }

  @Override
  public void close() {
    caches.forEach(ResourceCache::close);
    client.close();
  }
}
