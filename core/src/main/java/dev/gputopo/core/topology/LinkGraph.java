package dev.gputopo.core.topology;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * The shape of a node's NVLink graph. Groups have two GPUs or more, and are sorted.
 *
 * @param islands the connected components
 * @param meshes disjoint sets of pairwise linked GPUs, each the largest among the GPUs left
 */
public record LinkGraph(int gpuCount, List<List<Integer>> islands, List<List<Integer>> meshes) {
  public static LinkGraph of(PairTable<Boolean> linked) {
    List<BitSet> neighbours = Stream.generate(BitSet::new).limit(linked.size()).toList();
    linked
        .pairs()
        .filter(linked::get)
        .forEach(
            pair -> {
              neighbours.get(pair.low()).set(pair.high());
              neighbours.get(pair.high()).set(pair.low());
            });
    return new LinkGraph(
        linked.size(),
        partition(linked.size(), left -> islandOf(left.nextSetBit(0), neighbours)),
        partition(linked.size(), new MeshSearch(neighbours)::largestAmong));
  }

  /** Returns the number of GPUs in the largest mesh, or 1 if there are no links. */
  public int meshSize() {
    return meshes.stream().mapToInt(List::size).max().orElse(1);
  }

  public Coverage coverage() {
    if (islands.isEmpty()) {
      return Coverage.NONE;
    }
    return meshSize() == gpuCount ? Coverage.FULL : Coverage.PARTIAL;
  }

  /**
   * Whether every island is fully linked. If not, some GPUs reach each other only through a third.
   */
  public boolean everyIslandIsAMesh() {
    return islands.equals(meshes);
  }

  private static List<List<Integer>> partition(int size, UnaryOperator<BitSet> nextGroup) {
    var left = new BitSet();
    left.set(0, size);
    var groups = new ArrayList<List<Integer>>();
    while (!left.isEmpty()) {
      BitSet group = nextGroup.apply(left);
      left.andNot(group);
      if (group.cardinality() > 1) {
        groups.add(group.stream().boxed().toList());
      }
    }
    groups.sort(Comparator.comparing(List::getFirst));
    return List.copyOf(groups);
  }

  private static BitSet islandOf(int gpu, List<BitSet> neighbours) {
    var island = new BitSet();
    var pending = new BitSet();
    for (int next = gpu; next >= 0; next = pending.nextSetBit(0)) {
      island.set(next);
      pending.or(neighbours.get(next));
      pending.andNot(island);
    }
    return island;
  }
}
