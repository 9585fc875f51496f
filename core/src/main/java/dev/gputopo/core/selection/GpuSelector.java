package dev.gputopo.core.selection;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.NodeTopology;
import java.util.BitSet;
import java.util.Collection;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeSet;

/**
 * Chooses GPUs by the criteria of docs/reference/allocation.md. An instance can serve many requests
 * and threads.
 */
public final class GpuSelector {
  public static final int MAX_FREE = Long.SIZE;

  /**
   * The GPUs, in order.
   *
   * @param exact false if the search was cut short, so that a better choice may exist
   */
  public record Choice(List<Integer> gpus, boolean exact) {}

  private final NodeTopology machine;
  private final PairScores closeness;
  private final List<List<Integer>> meshes;

  public GpuSelector(NodeTopology machine) {
    this.machine = machine;
    closeness = new PairScores(machine);
    meshes = machine.graph().map(LinkGraph::meshes).orElse(List.of());
  }

  /** The GPUs that are neither lost nor split by MIG. */
  public List<Integer> usable() {
    return machine.gpus().stream()
        .filter(gpu -> !gpu.lost() && !gpu.mig())
        .map(Gpu::index)
        .toList();
  }

  public Choice choose(int count, Collection<Integer> available, Collection<Integer> mustInclude) {
    List<Integer> free = List.copyOf(new TreeSet<>(available));
    check(count, free, Set.copyOf(mustInclude));
    long required =
        mustInclude.stream().mapToLong(gpu -> 1L << free.indexOf(gpu)).reduce(0, (a, b) -> a | b);
    var weights = new Weights(closeness, meshes, free, count);
    var blocks = new BlockSearch(weights, required, count);
    for (int weakest : bandwidthsDownwards(free)) {
      long[] allowed = joinedByAtLeast(weakest, free);
      long candidates = 0;
      for (int position = 0; position < allowed.length; position++) {
        candidates |= Long.bitCount(allowed[position]) >= count - 1 ? 1L << position : 0;
      }
      OptionalLong best =
          Long.bitCount(candidates) < count || (required & ~candidates) != 0
              ? OptionalLong.empty()
              : new GroupSearch(weights, allowed, blocks)
                  .among(candidates, count, count)
                  .ofSize(count);
      if (best.isPresent()) {
        return new Choice(
            BitSet.valueOf(new long[] {best.getAsLong()}).stream().mapToObj(free::get).toList(),
            blocks.wasExact());
      }
    }
    throw new IllegalStateException("at no bandwidth, every set is allowed");
  }

  private Collection<Integer> bandwidthsDownwards(List<Integer> free) {
    var present = new BitSet();
    free.forEach(a -> free.forEach(b -> present.set(closeness.bandwidth[a][b])));
    return present.stream().boxed().toList().reversed();
  }

  private long[] joinedByAtLeast(int bandwidth, List<Integer> free) {
    long[] joined = new long[free.size()];
    for (int a = 0; a < joined.length; a++) {
      int[] row = closeness.bandwidth[free.get(a)];
      for (int b = 0; b < joined.length; b++) {
        joined[a] |= a != b && row[free.get(b)] >= bandwidth ? 1L << b : 0;
      }
    }
    return joined;
  }

  private void check(int count, List<Integer> free, Set<Integer> required) {
    for (int index : free) {
      if (index < 0 || index >= machine.gpus().size()) {
        throw new BadInputException(
            "there is no GPU %d; they are numbered 0 to %d"
                .formatted(index, machine.gpus().size() - 1));
      }
      Gpu gpu = machine.gpus().get(index);
      if (gpu.lost() || gpu.mig()) {
        throw new BadInputException(
            "GPU %d cannot be free, as it is %s"
                .formatted(index, gpu.lost() ? "lost" : "split into slices"));
      }
    }
    if (count < 1) {
      throw new BadInputException("a request is for at least 1 GPU, not " + count);
    }
    if (count > free.size()) {
      throw new BadInputException(
          "%d GPU(s) are asked for, but only %d are free".formatted(count, free.size()));
    }
    if (free.size() > MAX_FREE) {
      throw new BadInputException("more GPUs are free than the limit of " + MAX_FREE);
    }
    if (required.size() > count) {
      throw new BadInputException(
          "%d GPUs must be included, but only %d are asked for".formatted(required.size(), count));
    }
    required.stream()
        .filter(gpu -> !free.contains(gpu))
        .sorted()
        .findFirst()
        .ifPresent(
            gpu -> {
              throw new BadInputException(
                  "GPU %d must be included, but is not free".formatted(gpu));
            });
  }
}
