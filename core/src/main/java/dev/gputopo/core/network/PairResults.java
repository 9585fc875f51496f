package dev.gputopo.core.network;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.gputopo.core.probe.AllReducePeers;
import dev.gputopo.core.topology.LowerCaseNamed;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Grades the all-reduces between pairs of nodes, and tells bad nodes from bad paths. A node is
 * judged by its best run, since a low median may be the fault of its partners.
 */
public final class PairResults {
  /** How a run went. */
  public enum Grade implements LowerCaseNamed {
    OK,
    SLOW,
    SOCKETS,
    FAILED
  }

  /** What carries a pair's data. A node may be sound on one and not on the other. */
  public enum Route {
    FABRIC,
    NETWORK
  }

  /** A node that had no good run on a route, with the runs that it had there. */
  public record Suspect(int node, Route route, List<NetworkRun> runs) {}

  /** The properties that runs must share for their rates to be comparable. */
  private record Shape(Route route, long bytes, List<String> nodes) {}

  private record Use(int node, Route route) {}

  /** The reference is near the best rate, so that it holds even if most nodes are slow. */
  private static final double REFERENCE_QUANTILE = 0.9;

  private final List<NetworkNode> nodes;
  private final List<NetworkRun> runs;
  private final Map<Shape, Double> references = new HashMap<>();
  private final Map<Use, List<NetworkRun>> byNode = new LinkedHashMap<>();
  private final Set<Use> passed = new HashSet<>();
  private final boolean someAvoidSockets;

  public PairResults(List<NetworkNode> nodes, List<NetworkRun> pairRuns) {
    this.nodes = nodes;
    runs = List.copyOf(pairRuns);
    someAvoidSockets =
        runs.stream()
            .anyMatch(
                run ->
                    !run.failed()
                        && !run.usedSockets()
                        && route(run) == Route.NETWORK
                        && run.transport().contains("NET/"));
    runs.stream()
        .filter(run -> !run.failed())
        .collect(groupingBy(this::shape))
        .forEach(
            (shape, alike) -> {
              double[] rates = alike.stream().mapToDouble(NetworkRun::gbytes).sorted().toArray();
              references.put(
                  shape, rates[(int) Math.ceil(REFERENCE_QUANTILE * (rates.length - 1))]);
            });
    for (NetworkRun run : runs) {
      for (int node : run.withoutMnnvl() ? List.<Integer>of() : run.nodes()) {
        var use = new Use(node, route(run));
        byNode.computeIfAbsent(use, _ -> new ArrayList<>()).add(run);
        if (grade(run) == Grade.OK) {
          passed.add(use);
        }
      }
    }
  }

  public List<NetworkNode> nodes() {
    return nodes;
  }

  public List<NetworkRun> runs() {
    return runs;
  }

  /**
   * Grades a run. Using sockets counts against a pair only if other pairs avoid them. Otherwise it
   * is the whole fleet's fault.
   */
  public Grade grade(NetworkRun run) {
    if (run.failed()) {
      return Grade.FAILED;
    }
    if (someAvoidSockets && fellBackToSockets(run)) {
      return Grade.SOCKETS;
    }
    return run.gbytes() < AllReducePeers.SLOW_SHARE * reference(run) ? Grade.SLOW : Grade.OK;
  }

  /** Whether it used sockets between nodes that have RDMA. */
  public boolean fellBackToSockets(NetworkRun run) {
    return run.usedSockets() && run.nodes().stream().allMatch(node -> nodes.get(node).rdma());
  }

  /** Returns the rate of the good runs that are like this one. */
  public double reference(NetworkRun run) {
    return references.getOrDefault(shape(run), 0.0);
  }

  public Route route(int one, int other) {
    return nodes.get(one).sharesACliqueWith(nodes.get(other)) ? Route.FABRIC : Route.NETWORK;
  }

  public Route route(NetworkRun run) {
    return run.withoutMnnvl()
        ? Route.NETWORK
        : route(run.nodes().getFirst(), run.nodes().getLast());
  }

  public boolean passed(int node, Route route) {
    return passed.contains(new Use(node, route));
  }

  public boolean passed(int node) {
    return passed(node, Route.FABRIC) || passed(node, Route.NETWORK);
  }

  public List<Suspect> suspects() {
    return byNode.entrySet().stream()
        .filter(use -> !passed.contains(use.getKey()))
        .map(use -> new Suspect(use.getKey().node(), use.getKey().route(), use.getValue()))
        .sorted(Comparator.comparingInt(Suspect::node))
        .toList();
  }

  /** Returns the suspect's partners that did well with other nodes. */
  public List<Integer> witnesses(Suspect suspect) {
    return suspect.runs().stream()
        .map(run -> run.partnerOf(suspect.node()))
        .filter(partner -> passed(partner, suspect.route()))
        .distinct()
        .sorted()
        .toList();
  }

  /**
   * Whether the node itself is bad. That takes two witnesses, because with one the fault may be in
   * the path between them.
   */
  public boolean isBad(Suspect suspect) {
    return witnesses(suspect).size() >= 2;
  }

  /**
   * Returns the runs of each pair that did badly, although both its nodes did well with others. A
   * pair that was slow once and fast once is left out as noise.
   */
  public List<List<NetworkRun>> badPaths() {
    return runs.stream()
        .filter(
            run ->
                !run.withoutMnnvl()
                    && run.nodes().stream().allMatch(node -> passed(node, route(run))))
        .collect(groupingBy(NetworkRun::nodes, LinkedHashMap::new, toList()))
        .values()
        .stream()
        .filter(
            pair ->
                pair.stream().anyMatch(NetworkRun::failed)
                    || pair.stream().noneMatch(run -> grade(run) == Grade.OK))
        .toList();
  }

  private Shape shape(NetworkRun run) {
    return new Shape(
        route(run),
        run.bytes(),
        run.nodes().stream()
            .map(nodes::get)
            .map(node -> node.gpus() + " " + node.model())
            .sorted()
            .toList());
  }
}
