package dev.gputopo.core.selection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gputopo.core.Machines;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Nvlinks;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.core.topology.Vendor;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class GpuSelectorTest {
  private static List<Integer> choose(NodeTopology machine, int count, Integer... free) {
    var selector = new GpuSelector(machine);
    return selector
        .choose(count, free.length == 0 ? selector.usable() : List.of(free), List.of())
        .gpus();
  }

  private static NodeTopology groupsOf(int size, int gpus) {
    return Machines.linked(
        gpus, pair -> pair.low() / size == pair.high() / size ? 4 : 0, P2pStatus.NO);
  }

  /** Groups within groups, as real machines are, with some share of the pairs changed at random. */
  private static NodeTopology randomMachine(Random random, int gpus, double noise) {
    int mesh = 1 << random.nextInt(5);
    int pcieSwitch = 1 << random.nextInt(3);
    int socket = Math.max(gpus >> random.nextInt(3), 1);
    Function<PairTable.Pair, PciePath> path =
        pair ->
            random.nextDouble() < noise
                ? List.of(PciePath.values()).get(random.nextInt(6))
                : pair.low() / socket != pair.high() / socket
                    ? PciePath.SYS
                    : pair.low() / pcieSwitch == pair.high() / pcieSwitch
                        ? PciePath.PIX
                        : PciePath.NODE;
    return new NodeTopology(
        random.nextBoolean() ? Vendor.NVIDIA : Vendor.AMD,
        IntStream.range(0, gpus)
            .mapToObj(
                gpu ->
                    new Gpu(
                        gpu,
                        null,
                        gpu / socket,
                        null,
                        false,
                        false,
                        false,
                        false,
                        null,
                        null,
                        new Nvlinks(1, 0, random.nextDouble() < noise ? 14.0 : 25.0),
                        null,
                        null))
            .toList(),
        IntStream.range(0, random.nextInt(3))
            .map(_ -> random.nextInt(gpus))
            .mapToObj(
                beside ->
                    Nic.of(
                        "nic",
                        IntStream.range(0, gpus)
                            .mapToObj(gpu -> path.apply(new PairTable.Pair(gpu, beside)))
                            .toList(),
                        List.of()))
            .toList(),
        PairTable.of(
            gpus,
            pair ->
                random.nextDouble() < noise
                    ? random.nextInt(4)
                    : pair.low() / mesh == pair.high() / mesh ? 2 : 0),
        PairTable.of(gpus, path),
        PairTable.of(gpus, _ -> random.nextDouble() < noise / 8 ? P2pStatus.FAIL : P2pStatus.OK),
        false,
        null,
        null,
        List.of());
  }

  /** The criteria one after another, straight from the topology; larger is better. */
  private static long[] merit(
      NodeTopology machine, List<List<Integer>> intact, List<Integer> free, List<Integer> chosen) {
    long[] merit = {Long.MAX_VALUE, 0, 0, 0, 0, 0};
    for (PairTable.Pair pair :
        machine
            .paths()
            .pairs()
            .filter(pair -> free.contains(pair.low()) && free.contains(pair.high()))
            .toList()) {
      Gpu low = machine.gpus().get(pair.low());
      Gpu high = machine.gpus().get(pair.high());
      long bandwidth =
          machine.linked(pair)
              ? Math.round(
                  machine.links().get(pair)
                      * Math.min(low.nvlinks().gbytesPerLink(), high.nvlinks().gbytesPerLink()))
              : 0;
      if (chosen.contains(pair.low()) && chosen.contains(pair.high())) {
        merit[0] = Math.min(merit[0], bandwidth);
        merit[1] += bandwidth;
        merit[4] -=
            !low.numaNode().equals(high.numaNode()) || machine.paths().get(pair) == PciePath.SYS
                ? 12
                : hops(machine.paths().get(pair));
      } else if (bandwidth > 0 && (chosen.contains(pair.low()) || chosen.contains(pair.high()))) {
        merit[2] -=
            intact.stream()
                .filter(mesh -> mesh.contains(pair.low()) && mesh.contains(pair.high()))
                .count();
        merit[3]--;
      }
    }
    chosen.forEach(
        gpu ->
            merit[5] -=
                machine.nics().stream()
                    .map(nic -> nic.paths().get(gpu))
                    .filter(path -> path != PciePath.UNKNOWN)
                    .mapToInt(GpuSelectorTest::hops)
                    .min()
                    .orElse(6));
    return merit;
  }

  private static int hops(PciePath path) {
    return List.of("PIX", "PXB", "PHB", "NODE", "SYS")
        .indexOf(path.name().replace("UNKNOWN", "NODE"));
  }

  private static Stream<List<Integer>> subsetsInOrder(List<Integer> from, int size) {
    return size == 0
        ? Stream.of(List.of())
        : IntStream.range(0, from.size())
            .boxed()
            .flatMap(
                first ->
                    subsetsInOrder(from.subList(first + 1, from.size()), size - 1)
                        .map(
                            rest ->
                                Stream.concat(Stream.of(from.get(first)), rest.stream()).toList()));
  }

  @Property(seed = "6", tries = 1500)
  void itEqualsBruteForce(@ForAll long seed) {
    var random = new Random(new SplittableRandom(seed).nextLong());
    int gpus = 12 - random.nextInt(12) * random.nextInt(2);
    NodeTopology machine =
        randomMachine(random, gpus, List.of(0.0, 0.03, 0.2, 1.0).get(random.nextInt(4)));
    double busy = random.nextInt(3) * 0.2;
    List<Integer> free =
        IntStream.range(0, gpus)
            .filter(gpu -> gpu == 0 || random.nextDouble() >= busy)
            .boxed()
            .toList();
    int count = 1 + random.nextInt(free.size());
    List<Integer> required =
        free.stream().filter(_ -> random.nextInt(12) == 0).limit(count).toList();
    List<List<Integer>> intact =
        machine.graph().orElseThrow().meshes().stream().filter(free::containsAll).toList();
    List<Integer> best =
        subsetsInOrder(free, count)
            .filter(set -> set.containsAll(required))
            .map(set -> Map.entry(set, merit(machine, intact, free, set)))
            .reduce(
                (first, later) ->
                    Arrays.compare(later.getValue(), first.getValue()) > 0 ? later : first)
            .orElseThrow()
            .getKey();

    assertThat(new GpuSelector(machine).choose(count, free.reversed(), required))
        .isEqualTo(new GpuSelector.Choice(best, true));
  }

  @Property(seed = "6", tries = 100)
  void sixtyFourGpusOfARealShapeAreSearchedExactlyAndAnyOthersGetAValidChoice(@ForAll long seed) {
    var random = new Random(new SplittableRandom(seed).nextLong());
    double noise = List.of(0.0, 0.0, 0.01, 1.0).get(random.nextInt(4));
    List<Integer> free =
        IntStream.range(0, 64).filter(gpu -> gpu == 63 || random.nextInt(8) > 0).boxed().toList();
    int count = 1 + random.nextInt(free.size());

    GpuSelector.Choice choice =
        new GpuSelector(randomMachine(random, 64, noise)).choose(count, free, List.of(63));

    assertThat(choice.gpus()).hasSize(count).doesNotHaveDuplicates().isSubsetOf(free).contains(63);
    assertThat(choice.exact() || noise > 0).isTrue();
  }

  @Test
  void aSingleGpuSparesTheLastPair() {
    assertThat(choose(groupsOf(2, 4), 1, 0, 1, 3)).containsExactly(3);
    assertThat(choose(groupsOf(2, 4), 2, 0, 2, 3)).containsExactly(2, 3);
  }

  @Test
  void theSmallestMeshThatFitsIsTaken() {
    assertThat(choose(groupsOf(4, 12), 2, 0, 1, 2, 3, 4, 5, 6, 9, 10)).containsExactly(9, 10);
    assertThat(choose(groupsOf(4, 12), 3, 0, 1, 2, 3, 4, 5, 6, 9, 10)).containsExactly(4, 5, 6);
    assertThat(choose(Machines.linked(8, Machines::cubeMesh, P2pStatus.OK), 1, 0, 1, 2, 3, 4, 5, 6))
        .containsExactly(4);
    assertThat(
            choose(
                groupsOf(8, 64),
                8,
                IntStream.range(0, 64)
                    .filter(gpu -> gpu % 8 > 0 || gpu == 56)
                    .boxed()
                    .toArray(Integer[]::new)))
        .containsExactly(56, 57, 58, 59, 60, 61, 62, 63);
  }

  @Test
  void onASwitchAWeakGpuIsAvoidedAndASocketKeptWhole() {
    assertThat(choose(Machines.linked(8, pair -> pair.low() == 0 ? 17 : 18, P2pStatus.OK), 7))
        .doesNotContain(0);
    assertThat(choose(Machines.sample("hgx-h100"), 4, 0, 1, 2, 4, 5, 6, 7))
        .containsExactly(4, 5, 6, 7);
  }

  @Test
  void theWidestWeightsStillFitTheScore() {
    NodeTopology machine =
        Machines.linked(
            64, pair -> pair.low() < 12 ? 1 + pair.low() : NodeTopology.MAX_LINKS, P2pStatus.OK);

    assertThat(choose(machine, 52)).isEqualTo(IntStream.range(12, 64).boxed().toList());
    assertThatThrownBy(() -> choose(groupsOf(2, 66), 2)).hasMessageContaining("limit of 64");
  }
}
