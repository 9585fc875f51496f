package dev.gputopo.operator.cache;

import dev.gputopo.operator.model.RetainedSize;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Bounds what a cache keeps of each object and of each namespace, so that one tenant cannot crowd
 * out another. An object that the quota refuses is not cached, and is read from the API server when
 * it is needed.
 */
public final class NamespaceQuota<T> {
  public static final int OBJECT_BYTES = 8 << 10;

  /**
   * This is room for about 40,000 pods from a few templates, or for 4,000 of the largest pods that
   * are kept.
   */
  public static final long NAMESPACE_BYTES = 32 << 20;

  /**
   * The overhead of one entry: its key, its version, and its places in the informer's store and in
   * the indexes.
   */
  private static final int ENTRY_BYTES = 256;

  /** A part that the objects of one workload share. It counts once for its namespace. */
  private static final class Part {
    final long bytes;
    int users;

    Part(Object value) {
      bytes = 48 + RetainedSize.of(value);
    }
  }

  private static final class Usage {
    final IdentityHashMap<Object, Part> parts = new IdentityHashMap<>();
    long bytes;
  }

  private final Function<T, List<?>> partsOf;
  private final UnaryOperator<T> withoutParts;
  private final long namespaceBytes;
  private final long allBytes;
  private final Map<String, Usage> byNamespace = new HashMap<>();
  private final Map<String, Long> refusals = new ConcurrentHashMap<>();
  private long total;

  /**
   * Limits a namespace to {@link #NAMESPACE_BYTES} or an eighth of the heap, whichever is less. All
   * namespaces together get half of the heap.
   */
  public NamespaceQuota(Function<T, List<?>> partsOf, UnaryOperator<T> withoutParts) {
    this(
        partsOf,
        withoutParts,
        Math.min(NAMESPACE_BYTES, Runtime.getRuntime().maxMemory() / 8),
        Runtime.getRuntime().maxMemory() / 2);
  }

  NamespaceQuota(
      Function<T, List<?>> partsOf,
      UnaryOperator<T> withoutParts,
      long namespaceBytes,
      long allBytes) {
    this.partsOf = partsOf;
    this.withoutParts = withoutParts;
    this.namespaceBytes = namespaceBytes;
    this.allBytes = allBytes;
  }

  /** How often an object was not kept whole, by namespace. */
  public Map<String, Long> refusals() {
    return Collections.unmodifiableMap(refusals);
  }

  /**
   * Returns what may be kept: the value, or the value without its parts if those are too large, or
   * nothing if the namespace is full.
   */
  synchronized @Nullable T take(String namespace, T value) {
    Usage usage = byNamespace.computeIfAbsent(namespace, _ -> new Usage());
    T kept = value;
    if (charge(usage, kept, 1) > OBJECT_BYTES) {
      refusals.merge(namespace, 1L, Long::sum);
      charge(usage, kept, -1);
      kept = withoutParts.apply(value);
      charge(usage, kept, 1);
    }
    if (usage.bytes <= namespaceBytes && total <= allBytes) {
      return kept;
    }
    refusals.merge(namespace, 1L, Long::sum);
    giveBack(namespace, kept);
    return null;
  }

  synchronized void giveBack(String namespace, T kept) {
    byNamespace.computeIfPresent(
        namespace,
        (_, usage) -> {
          charge(usage, kept, -1);
          return usage.bytes == 0 ? null : usage;
        });
  }

  /** Clears the usage before a new list, which charges every object again. */
  synchronized void reset() {
    byNamespace.clear();
    total = 0;
  }

  /**
   * Adds a user of each part, or with -1 removes one. Returns the size of all the parts, shared or
   * not.
   */
  private long charge(Usage usage, T value, int users) {
    long added = ENTRY_BYTES + RetainedSize.of(withoutParts.apply(value));
    long whole = 0;
    for (Object one : partsOf.apply(value)) {
      Part part = usage.parts.computeIfAbsent(one, Part::new);
      whole += part.bytes;
      boolean wasUnused = part.users == 0;
      part.users += users;
      if (part.users == 0) {
        usage.parts.remove(one);
      }
      added += wasUnused || part.users == 0 ? part.bytes : 0;
    }
    usage.bytes += users * added;
    total += users * added;
    return whole;
  }
}
