package dev.gputopo.core.network;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Seeded simulations of whole tests, with planted faults and noise. */
class PairPlannerTest {
  private static final double RATE = 380;

  /** A fleet, and the rate that each pair really has. A rate of 0 is a failure. */
  private record Simulation(PairResults results, int rounds) {
    static Simulation of(
        int size, int nodesInAClique, Random random, ToDoubleFunction<PairPlanner.Pair> truth) {
      List<NetworkNode> nodes =
          IntStream.range(0, size)
              .mapToObj(
                  node ->
                      new NetworkNode(
                          "n" + node,
                          8,
                          "H100",
                          nodesInAClique == 0 ? "" : "c" + node / nodesInAClique,
                          true,
                          400))
              .toList();
      Set<Integer> all = IntStream.range(0, size).boxed().collect(toSet());
      var planner = new PairPlanner(nodes, all);
      var runs = new ArrayList<NetworkRun>();
      for (int round = 1; ; round++) {
        var results = new PairResults(nodes, runs);
        List<PairPlanner.Pair> pairs = planner.next(results, all);
        if (pairs.isEmpty()) {
          return new Simulation(results, round - 1);
        }
        assertThat(pairs.stream().flatMap(pair -> Stream.of(pair.one(), pair.other())))
            .doesNotHaveDuplicates();
        for (PairPlanner.Pair pair : pairs) {
          // Every run varies by 8%, and in a large fleet one in a hundred meets other traffic.
          double noise =
              (0.92 + 0.16 * random.nextDouble())
                  * (size > 8 && random.nextInt(100) == 0 ? 0.5 : 1);
          double rate = truth.applyAsDouble(pair) * noise;
          runs.add(
              new NetworkRun(
                  round,
                  List.of(pair.one(), pair.other()),
                  pair.withoutMnnvl(),
                  1,
                  rate == 0 ? "it hung" : "",
                  "NET/IB",
                  rate));
        }
      }
    }

    List<Integer> blamed() {
      return results.suspects().stream()
          .filter(results::isBad)
          .map(PairResults.Suspect::node)
          .distinct()
          .toList();
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 4, 5, 8, 17, 64, 255, 1024})
  void findsEachBadNodeAndBlamesNoGoodOne(int size) {
    for (int seed = 0; seed < 40; seed++) {
      var random = new Random(seed);
      var bad = new HashMap<Integer, Double>();
      random
          .ints(1 + random.nextInt(Math.max(1, size / 8)), 0, size)
          .forEach(node -> bad.put(node, random.nextBoolean() ? 0 : 0.45 * RATE));

      var test =
          Simulation.of(
              size,
              0,
              random,
              pair ->
                  Math.min(
                      bad.getOrDefault(pair.one(), RATE), bad.getOrDefault(pair.other(), RATE)));

      assertThat(test.blamed())
          .as("seed %d", seed)
          .containsExactlyInAnyOrderElementsOf(bad.keySet());
      assertThat(test.rounds).isLessThanOrEqualTo(7);
      assertThat(PairPlanner.good(test.results, IntStream.range(0, size).boxed().collect(toSet())))
          .hasSize(size - bad.size());
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 4, 9, 100, 1024})
  void aBadPathBlamesNeitherOfItsNodes(int size) {
    for (int seed = 0; seed < 20; seed++) {
      var random = new Random(seed);
      int one = random.nextInt(size - 1);
      double rate = random.nextBoolean() ? 0 : 0.4 * RATE;

      var test =
          Simulation.of(
              size,
              0,
              random,
              pair -> Set.of(pair.one(), pair.other()).equals(Set.of(one, one + 1)) ? rate : RATE);

      assertThat(test.results.suspects()).isEmpty();
      assertThat(test.results.badPaths())
          .extracting(path -> path.getFirst().nodes())
          .contains(List.of(one, one + 1))
          .hasSizeLessThan(3);
    }
  }

  @Test
  void aSoundFleetTakesTwoRoundsAndOneThatFailsEverywhereThree() {
    assertThat(Simulation.of(8, 0, new Random(1), _ -> RATE).rounds).isEqualTo(2);
    var broken = Simulation.of(1024, 0, new Random(1), _ -> 0);
    assertThat(broken.rounds).isEqualTo(3);
    assertThat(broken.blamed()).isEmpty();
  }

  @Test
  void evenWithMostNodesBadNoGoodOneIsBlamed() {
    for (int seed = 0; seed < 100; seed++) {
      var random = new Random(seed);
      int size = 4 + random.nextInt(60);
      Set<Integer> bad = random.ints(size, 0, size).boxed().collect(toSet());

      var test =
          Simulation.of(
              size,
              0,
              random,
              pair -> bad.contains(pair.one()) || bad.contains(pair.other()) ? 0 : RATE);

      assertThat(test.blamed()).as("seed %d", seed).isSubsetOf(bad);
      assertThat(test.rounds).isLessThanOrEqualTo(9);
    }
  }

  @Test
  void aNodeWithABadFabricAlsoRunsWithoutIt() {
    for (int node = 0; node < 72; node++) {
      int bad = node;
      var test =
          Simulation.of(
              72,
              18,
              new Random(node),
              pair ->
                  pair.withoutMnnvl() || pair.one() / 18 != pair.other() / 18
                      ? 180
                      : pair.one() == bad || pair.other() == bad ? 300 : 800);

      assertThat(test.blamed()).containsExactly(bad);
      assertThat(test.results.runs())
          .anyMatch(run -> run.withoutMnnvl() && run.nodes().contains(bad));
    }
  }
}
