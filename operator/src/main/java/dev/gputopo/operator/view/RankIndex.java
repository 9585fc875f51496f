package dev.gputopo.operator.view;

import dev.gputopo.operator.model.PodInfo;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The stored ranks of one namespace, by group. It includes those that are terminating. */
public final class RankIndex {
  private final Map<String, Map<String, PodInfo>> byGroup = new ConcurrentHashMap<>();

  public static RankIndex of(Collection<PodInfo> pods) {
    var index = new RankIndex();
    pods.forEach(pod -> index.replace(null, pod));
    return index;
  }

  public Stream<PodInfo> all() {
    return byGroup.values().stream().flatMap(ranks -> ranks.values().stream());
  }

  public Collection<PodInfo> ranks(String group) {
    return byGroup.getOrDefault(group, Map.of()).values();
  }

  /**
   * Only one thread calls this. It adds the new rank before it removes the old one, so that a
   * reader never finds a rank missing while it changes.
   */
  public void replace(@Nullable PodInfo before, @Nullable PodInfo after) {
    if (after != null && !after.group().isEmpty()) {
      byGroup
          .computeIfAbsent(after.group(), _ -> new ConcurrentHashMap<>())
          .put(after.uid(), after);
    }
    if (before != null
        && (after == null
            || !after.group().equals(before.group())
            || !after.uid().equals(before.uid()))) {
      byGroup.computeIfPresent(
          before.group(),
          (_, ranks) -> ranks.remove(before.uid()) != null && ranks.isEmpty() ? null : ranks);
    }
  }
}
