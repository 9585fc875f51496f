package dev.gputopo.diagnosis.check.network;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.gputopo.core.network.NetworkRun;
import dev.gputopo.core.network.PairResults;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.AllReduce;
import dev.gputopo.diagnosis.catalogue.CatalogueEntry;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/**
 * Names the node or the path at fault in all-reduces between pairs of nodes. They are those of
 * {@code probe network}, or nccl-tests logs.
 */
public final class PairChecks implements Check {
  /** A sound pair reaches about four fifths of its ports' line rate. */
  private static final double SLOW_SHARE_OF_LINE = 0.6;

  private static final int MAX_PATHS = 16;

  @Override
  public void run(JobFacts facts, Hits hits) {
    PairResults results = facts.logs().scan().pairs.results();
    // A log of only two nodes is left to the other checks.
    if (results.nodes().size() > 2) {
      report(results, hits);
    }
  }

  public static void report(PairResults results, Hits hits) {
    List<NetworkRun> runs = results.runs().stream().filter(run -> !run.withoutMnnvl()).toList();
    if (runs.isEmpty()) {
      return;
    }
    int earlier = hits.all().size();
    if (runs.stream().allMatch(NetworkRun::failed)) {
      hits.add(
          areOnePair(runs) ? "pair-fails" : "pairs-fail",
          runs.getFirst().failure() + withoutMnnvl(results, runs.getFirst().nodes()));
    } else {
      blame(results, hits);
    }
    judgeTheFleet(results, runs, hits);
    hits.addIf(
        hits.all().stream()
            .skip(earlier)
            .allMatch(hit -> hit.kind() == CatalogueEntry.Kind.NOT_CHECKED),
        "pairs",
        Plural.of(runs.size(), "run"),
        rates(runs),
        transports(runs));
    hits.notChecked("spine");
  }

  private static void blame(PairResults results, Hits hits) {
    for (PairResults.Suspect suspect : results.suspects()) {
      List<Integer> node = List.of(suspect.node());
      String evidence = symptom(results, suspect.runs()) + withoutMnnvl(results, node);
      if (results.isBad(suspect)) {
        hits.about(names(results, node))
            .add("bad-node", names(results, results.witnesses(suspect)), evidence)
            .asFirstCause();
      }
    }
    Set<Integer> bad =
        results.suspects().stream()
            .filter(results::isBad)
            .map(PairResults.Suspect::node)
            .collect(toSet());
    // A node that was only paired with bad nodes is untested. It may be sound, so it is not the
    // subject of a finding.
    List<PairResults.Suspect> open =
        results.suspects().stream().filter(suspect -> !bad.contains(suspect.node())).toList();
    List<NetworkRun> unexplained =
        open.stream()
            .flatMap(suspect -> suspect.runs().stream())
            .filter(run -> run.nodes().stream().noneMatch(bad::contains))
            .distinct()
            .toList();
    if (!unexplained.isEmpty()) {
      hits.add(
          "node-or-path",
          Excerpt.few(unexplained.stream().map(run -> pair(results, run)).distinct().toList()),
          symptom(results, unexplained) + withoutMnnvl(results, unexplained.getFirst().nodes()));
    }
    List<Integer> untested =
        open.stream()
            .filter(suspect -> suspect.runs().stream().noneMatch(unexplained::contains))
            .map(PairResults.Suspect::node)
            .toList();
    hits.notCheckedIf(!untested.isEmpty(), "untested-nodes", names(results, untested));
    List<List<NetworkRun>> paths = results.badPaths();
    paths.stream()
        .limit(MAX_PATHS)
        .forEach(
            path ->
                hits.about("the path between " + pair(results, path.getFirst()))
                    .add(
                        "bad-path",
                        symptom(results, path) + withoutMnnvl(results, path.getFirst().nodes())));
    hits.addIf(paths.size() > MAX_PATHS, "bad-path.more", paths.size() - MAX_PATHS);
  }

  /**
   * Finds faults that the good runs share, such as sockets or a rate below the line rate. Comparing
   * runs cannot show those.
   */
  private static void judgeTheFleet(PairResults results, List<NetworkRun> runs, Hits hits) {
    List<NetworkRun> good =
        runs.stream().filter(run -> results.grade(run) == PairResults.Grade.OK).toList();
    List<NetworkRun> onSockets = good.stream().filter(results::fellBackToSockets).toList();
    List<NetworkRun> offFabric =
        good.stream()
            .filter(
                run ->
                    results.route(run) == PairResults.Route.FABRIC
                        && !run.transport().isEmpty()
                        && !run.transport().contains("MNNVL"))
            .toList();
    ToDoubleFunction<NetworkRun> line =
        run ->
            run.nodes().stream()
                .mapToDouble(node -> results.nodes().get(node).lineGbytes())
                .min()
                .orElse(0);
    List<NetworkRun> belowLine =
        good.stream()
            .filter(
                run ->
                    !onSockets.contains(run)
                        && results.reference(run) < SLOW_SHARE_OF_LINE * line.applyAsDouble(run))
            .toList();
    hits.addIf(!onSockets.isEmpty(), "pairs-on-sockets", rates(onSockets));
    hits.addIf(!offFabric.isEmpty(), "pairs-off-fabric", transports(offFabric));
    if (!belowLine.isEmpty()) {
      hits.add(
          areOnePair(runs) ? "below-line-rate.pair" : "below-line-rate",
          rates(belowLine),
          AllReduce.format(line.applyAsDouble(belowLine.getFirst())));
    }
    hits.notCheckedIf(good.stream().anyMatch(run -> line.applyAsDouble(run) == 0), "line-rate");
    hits.notCheckedIf(
        good.stream().anyMatch(run -> results.route(run) == PairResults.Route.FABRIC),
        "network-in-clique");
  }

  private static String symptom(PairResults results, List<NetworkRun> runs) {
    NetworkRun worst = Collections.max(runs, Comparator.comparing(results::grade));
    List<NetworkRun> measured = runs.stream().filter(run -> !run.failed()).toList();
    return switch (results.grade(worst)) {
      case FAILED -> worst.failure();
      case SOCKETS -> "NCCL fell back to TCP sockets, at %s GB/s".formatted(rates(measured));
      case SLOW, OK ->
          "%s GB/s via %s, where others reach %s"
              .formatted(
                  rates(measured),
                  transports(measured),
                  AllReduce.format(results.reference(worst)));
    };
  }

  private static String withoutMnnvl(PairResults results, List<Integer> nodes) {
    return results.runs().stream()
        .filter(run -> run.withoutMnnvl() && run.nodes().containsAll(nodes))
        .findFirst()
        .map(
            run ->
                results.grade(run) == PairResults.Grade.OK
                    ? ". It passes without multi-node NVLink, so the fault is in the NVLink fabric"
                    : ". It is bad without multi-node NVLink too, so the fabric is not the cause")
        .orElse("");
  }

  private static boolean areOnePair(List<NetworkRun> runs) {
    return runs.stream().map(NetworkRun::nodes).distinct().count() == 1;
  }

  /** Returns the range of the runs' rates, such as "11.9 to 12.2". */
  private static String rates(List<NetworkRun> runs) {
    List<Double> sorted = runs.stream().map(NetworkRun::gbytes).sorted().toList();
    return sorted.isEmpty()
        ? ""
        : Stream.of(sorted.getFirst(), sorted.getLast())
            .map(AllReduce::format)
            .distinct()
            .collect(joining(" to "));
  }

  private static String transports(List<NetworkRun> runs) {
    return Excerpt.few(
        runs.stream()
            .map(
                run ->
                    run.transport().isEmpty()
                        ? "a transport that the log does not name"
                        : run.transport())
            .distinct()
            .toList());
  }

  private static String pair(PairResults results, NetworkRun run) {
    return run.nodes().stream()
        .map(node -> results.nodes().get(node).name())
        .collect(joining(" and "));
  }

  private static String names(PairResults results, List<Integer> nodes) {
    return Excerpt.few(nodes.stream().map(node -> results.nodes().get(node).name()).toList());
  }
}
