package dev.gputopo.core.selection;

import java.util.List;

/**
 * Turns the selection criteria that rank below the weakest link into one sum over the chosen GPUs
 * and their pairs. One unit of a criterion outweighs all later criteria together. GPUs are numbered
 * by their position among the free ones.
 */
final class Weights {
  final long[] single;
  final long[][] pair;

  /** An intact mesh is one whose GPUs are all free. */
  Weights(PairScores machine, List<List<Integer>> meshes, List<Integer> free, int count) {
    int size = free.size();
    int[] intactMesh = new int[size];
    for (List<Integer> mesh : meshes) {
      if (free.containsAll(mesh)) {
        mesh.forEach(gpu -> intactMesh[free.indexOf(gpu)] = mesh.getFirst() + 1);
      }
    }
    long pairsInside = count * (count - 1L) / 2;
    long pairsCut = (long) count * (size - count);
    long perDistance = (long) count * PairScores.NO_NIC + 1;
    long perCutLink = perDistance * (pairsInside * PairScores.ACROSS_NUMA + 1);
    long perCutIntactLink = perCutLink * (pairsCut + 1);
    long perBandwidth = perCutIntactLink * (pairsCut + 1);

    single = new long[size];
    pair = new long[size][size];
    for (int a = 0; a < size; a++) {
      single[a] = -machine.nicDistance[free.get(a)];
      for (int b = 0; b < size; b++) {
        int bandwidth = machine.bandwidth[free.get(a)][free.get(b)];
        boolean inIntactMesh = intactMesh[a] > 0 && intactMesh[a] == intactMesh[b];
        long cut = bandwidth == 0 ? 0 : perCutLink + (inIntactMesh ? perCutIntactLink : 0);
        // Taking a GPU cuts all its links. A link whose two ends are both taken is not cut.
        single[a] -= cut;
        pair[a][b] =
            bandwidth * perBandwidth
                + 2 * cut
                - machine.distance[free.get(a)][free.get(b)] * perDistance;
      }
    }
  }
}
