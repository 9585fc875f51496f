package dev.gputopo.core.network;

import static java.util.stream.Collectors.toSet;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Chooses the pairs of each round from the results so far. The pairs of a round are disjoint, and
 * the number of rounds does not grow with the number of nodes.
 */
public final class PairPlanner {
  /**
   * The most rounds, after the ring, in which suspects are paired with other nodes. Two are usually
   * enough.
   */
  private static final int MAX_CONFIRMING_ROUNDS = 6;

  /** Two nodes to test together. */
  public record Pair(int one, int other, boolean withoutMnnvl) {}

  /** The nodes in ring order. Neighbours have the same clique and GPU model where possible. */
  private final List<Integer> ring;

  private final int ringRounds;
  private int round;
  private int confirmingRounds;
  private boolean triedWithoutMnnvl;

  public PairPlanner(List<NetworkNode> nodes, Collection<Integer> present) {
    ring =
        present.stream()
            .sorted(
                Comparator.comparing((Integer node) -> nodes.get(node).clique())
                    .thenComparing(node -> nodes.get(node).model())
                    .thenComparing(node -> node))
            .toList();
    // A ring of odd length takes a third round to close.
    ringRounds = ring.size() < 3 ? ring.size() / 2 : 2 + ring.size() % 2;
  }

  /**
   * Returns the next round's pairs among the nodes that are still there, or none when all is known.
   */
  public List<Pair> next(PairResults results, Set<Integer> present) {
    var next = new Round(results, present);
    while (next.pairs.isEmpty() && round < ringRounds) {
      for (int at = round == 2 ? ring.size() - 1 : round;
          at < ring.size() - (round < 2 ? ring.size() % 2 : 0);
          at += 2) {
        next.add(ring.get(at), ring.get((at + 1) % ring.size()), false);
      }
      round++;
    }
    if (next.pairs.isEmpty() && !triedWithoutMnnvl && confirmingRounds++ < MAX_CONFIRMING_ROUNDS) {
      next.confirm();
    }
    if (next.pairs.isEmpty() && !triedWithoutMnnvl) {
      triedWithoutMnnvl = true;
      next.tellFabricFromNetwork();
    }
    return next.pairs;
  }

  /**
   * Returns the nodes that are not suspect. For each path that fails, one of its two nodes is left
   * out.
   */
  public static List<Integer> good(PairResults results, Set<Integer> present) {
    var good = new TreeSet<>(present);
    good.removeIf(node -> !results.passed(node));
    results.suspects().forEach(suspect -> good.remove(suspect.node()));
    results.badPaths().stream()
        .flatMap(List::stream)
        .filter(NetworkRun::failed)
        .forEach(
            run -> {
              if (good.containsAll(run.nodes())) {
                good.remove(run.nodes().getLast());
              }
            });
    return List.copyOf(good);
  }

  private final class Round {
    final List<Pair> pairs = new ArrayList<>();
    private final PairResults results;
    private final Set<Integer> free;

    Round(PairResults results, Set<Integer> present) {
      this.results = results;
      free = new HashSet<>(present);
    }

    void add(int one, int other, boolean withoutMnnvl) {
      if (free.contains(one) && free.contains(other)) {
        free.removeAll(List.of(one, other));
        pairs.add(new Pair(one, other, withoutMnnvl));
      }
    }

    void confirm() {
      // If no node has passed even after a change of partners, the fault is the whole fleet's.
      if (confirmingRounds > 1 && ring.stream().noneMatch(results::passed)) {
        return;
      }
      results.suspects().stream()
          .filter(
              suspect ->
                  suspect.runs().stream()
                          .filter(
                              run ->
                                  run.round() > ringRounds
                                      && results.passed(
                                          run.partnerOf(suspect.node()), suspect.route()))
                          .count()
                      < 2)
          .sorted(Comparator.comparingInt(suspect -> results.witnesses(suspect).size()))
          .forEach(this::meet);
      // One slow run may be noise.
      results.badPaths().stream()
          .filter(runs -> runs.size() == 1)
          .map(runs -> runs.getFirst().nodes())
          .forEach(pair -> add(pair.getFirst(), pair.getLast(), false));
      // A node whose partners were all lost has not been tested yet.
      Set<Integer> tested =
          results.runs().stream().flatMap(run -> run.nodes().stream()).collect(toSet());
      ring.stream()
          .filter(node -> !tested.contains(node))
          .forEach(
              node -> meet(new PairResults.Suspect(node, PairResults.Route.NETWORK, List.of())));
    }

    /**
     * Pairs the suspect with a new partner, preferably a node that passed. Until it has done badly
     * with two such nodes, another new partner may also clear it.
     */
    private void meet(PairResults.Suspect suspect) {
      int node = suspect.node();
      Set<Integer> met = suspect.runs().stream().map(run -> run.partnerOf(node)).collect(toSet());
      boolean isBad = results.isBad(suspect);
      List<Integer> unmet =
          ring.stream()
              .filter(
                  other ->
                      other != node
                          && !met.contains(other)
                          && (met.isEmpty() || results.route(node, other) == suspect.route()))
              .toList();
      boolean hasWitnessesLeft =
          unmet.stream().anyMatch(other -> results.passed(other, suspect.route()));
      unmet.stream()
          .filter(
              other ->
                  free.contains(other)
                      && (results.passed(other, suspect.route())
                          || !(isBad || (hasWitnessesLeft && !results.passed(other)))))
          .min(
              Comparator.comparing((Integer other) -> !results.passed(other, suspect.route()))
                  .thenComparing(other -> !results.passed(other))
                  .thenComparing(
                      other ->
                          !results
                              .nodes()
                              .get(other)
                              .model()
                              .equals(results.nodes().get(node).model())))
          .ifPresent(other -> add(node, other, false));
    }

    /**
     * Repeats the bad runs inside a clique without MNNVL, so that they use the network. One good
     * pair is repeated too, as a reference.
     */
    void tellFabricFromNetwork() {
      Stream.concat(
              results.suspects().stream()
                  .flatMap(
                      suspect ->
                          suspect.runs().reversed().stream()
                              .filter(
                                  run ->
                                      results.witnesses(suspect).isEmpty()
                                          || results
                                              .witnesses(suspect)
                                              .contains(run.partnerOf(suspect.node())))),
              results.badPaths().stream().map(List::getFirst))
          .filter(run -> results.route(run) == PairResults.Route.FABRIC)
          .forEach(run -> add(run.nodes().getFirst(), run.nodes().getLast(), true));
      if (!pairs.isEmpty()) {
        results.runs().stream()
            .filter(
                run -> results.grade(run) == PairResults.Grade.OK && free.containsAll(run.nodes()))
            .findFirst()
            .ifPresent(run -> add(run.nodes().getFirst(), run.nodes().getLast(), true));
      }
    }
  }
}
