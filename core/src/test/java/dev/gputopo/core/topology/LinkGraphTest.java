package dev.gputopo.core.topology;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.Machines;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class LinkGraphTest {
  @Test
  void aCubeMeshIsOneIslandOfTwoMeshes() {
    LinkGraph graph = Machines.linked(8, Machines::cubeMesh, P2pStatus.OK).graph().orElseThrow();

    assertThat(graph.islands()).containsExactly(List.of(0, 1, 2, 3, 4, 5, 6, 7));
    assertThat(graph.meshes()).containsExactly(List.of(0, 1, 2, 3), List.of(4, 5, 6, 7));
    assertThat(graph.coverage()).isEqualTo(Coverage.PARTIAL);
    assertThat(graph.everyIslandIsAMesh()).isFalse();
  }

  @Test
  void oneGpuHasNoLinks() {
    LinkGraph graph = LinkGraph.of(PairTable.of(1, _ -> true));

    assertThat(graph.coverage()).isEqualTo(Coverage.NONE);
    assertThat(graph.meshSize()).isEqualTo(1);
  }

  @Test
  void theLargestMachinesAreSolvedExactly() {
    assertThat(LinkGraph.of(PairTable.of(128, _ -> true)).meshSize()).isEqualTo(128);
    assertThat(LinkGraph.of(PairTable.of(128, pair -> pair.high() - pair.low() != 64)).meshSize())
        .isEqualTo(64);
    assertThat(
            LinkGraph.of(PairTable.of(128, pair -> pair.high() % 16 == pair.low() % 16)).meshes())
        .hasSize(16);
  }

  @Property(tries = 300, seed = "1")
  void meshSizeAndIslandsEqualBruteForce(@ForAll long seed) {
    var random = new Random(seed);
    int size = 1 + random.nextInt(10);
    double density = random.nextDouble();
    PairTable<Boolean> linked = PairTable.of(size, _ -> random.nextDouble() < density);
    LinkGraph graph = LinkGraph.of(linked);

    int largest =
        IntStream.range(1, 1 << size)
            .filter(
                set -> isMesh(linked, BitSet.valueOf(new long[] {set}).stream().boxed().toList()))
            .map(Integer::bitCount)
            .max()
            .orElseThrow();
    assertThat(graph.meshSize()).isEqualTo(largest);

    int[] lowest = IntStream.range(0, size).toArray();
    for (int round = 0; round < size; round++) {
      for (var pair : linked.pairs().filter(linked::get).toList()) {
        lowest[pair.low()] = Math.min(lowest[pair.low()], lowest[pair.high()]);
        lowest[pair.high()] = lowest[pair.low()];
      }
    }
    assertThat(graph.islands())
        .isEqualTo(
            IntStream.range(0, size)
                .mapToObj(
                    root ->
                        IntStream.range(0, size)
                            .filter(gpu -> lowest[gpu] == root)
                            .boxed()
                            .toList())
                .filter(island -> island.size() > 1)
                .toList());
  }

  @Property(tries = 3, seed = "2")
  void aGraphTooHardToSolveStillGivesTrueMeshes(@ForAll long seed) {
    var random = new Random(seed);
    PairTable<Boolean> linked = PairTable.of(128, _ -> random.nextDouble() < 0.9);

    assertThat(LinkGraph.of(linked).meshes()).isNotEmpty().allMatch(mesh -> isMesh(linked, mesh));
  }

  private static boolean isMesh(PairTable<Boolean> linked, List<Integer> gpus) {
    return gpus.stream()
        .allMatch(a -> gpus.stream().allMatch(b -> a.equals(b) || linked.get(a, b)));
  }
}
