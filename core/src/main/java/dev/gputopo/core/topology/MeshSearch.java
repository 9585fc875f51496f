package dev.gputopo.core.topology;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/**
 * Maximum clique by branch and bound, pruned by greedy colouring.
 *
 * <p>The problem is NP-hard and the graph can come from an annotation, so the work is capped. Real
 * machines need a few hundred steps. Past the cap the answer is still a mesh, perhaps not the
 * largest, which errs towards the cautious settings.
 */
final class MeshSearch {
  private static final int MAX_STEPS = 20_000;

  private final List<BitSet> neighbours;
  private int steps;
  private BitSet best = new BitSet();

  MeshSearch(List<BitSet> neighbours) {
    this.neighbours = neighbours;
  }

  BitSet largestAmong(BitSet gpus) {
    best = new BitSet();
    extend(new BitSet(), (BitSet) gpus.clone());
    return best;
  }

  private void extend(BitSet mesh, BitSet candidates) {
    steps++;
    if (mesh.cardinality() > best.cardinality()) {
      best = (BitSet) mesh.clone();
    }
    int[] bounds = colourBounds(candidates);
    boolean firstBranch = true;
    for (int gpu = candidates.nextSetBit(0); gpu >= 0; gpu = candidates.nextSetBit(gpu + 1)) {
      if (mesh.cardinality() + bounds[gpu] <= best.cardinality()
          || (steps > MAX_STEPS && !firstBranch)) {
        return;
      }
      firstBranch = false;
      candidates.clear(gpu);
      var common = (BitSet) candidates.clone();
      common.and(neighbours.get(gpu));
      mesh.set(gpu);
      extend(mesh, common);
      mesh.clear(gpu);
    }
  }

  /**
   * Returns, for each candidate, the number of colours needed for it and all higher candidates. No
   * mesh among those GPUs is larger than that number.
   */
  private int[] colourBounds(BitSet candidates) {
    int[] bounds = new int[neighbours.size()];
    var colours = new ArrayList<BitSet>();
    for (int gpu = candidates.length() - 1; gpu >= 0; gpu = candidates.previousSetBit(gpu - 1)) {
      int colour = 0;
      while (colour < colours.size() && colours.get(colour).intersects(neighbours.get(gpu))) {
        colour++;
      }
      if (colour == colours.size()) {
        colours.add(new BitSet());
      }
      colours.get(colour).set(gpu);
      bounds[gpu] = colours.size();
    }
    return bounds;
  }
}
