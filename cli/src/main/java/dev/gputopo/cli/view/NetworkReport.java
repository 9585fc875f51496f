package dev.gputopo.cli.view;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gputopo.agent.probe.network.Coordinator;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.network.NetworkNode;
import dev.gputopo.core.network.NetworkRun;
import dev.gputopo.core.network.PairResults;
import dev.gputopo.core.probe.Verdict;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.AllReduce;
import dev.gputopo.diagnosis.Doctor;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.check.network.PairChecks;
import dev.gputopo.diagnosis.result.Diagnosis;
import dev.gputopo.diagnosis.result.Finding;
import dev.gputopo.diagnosis.result.NotChecked;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The JSON of {@code probe network}.
 *
 * @param together the last run, over all good nodes
 */
public record NetworkReport(
    String probe,
    Verdict result,
    List<Node> nodes,
    List<Run> pairs,
    @Nullable Run together,
    List<Finding> findings,
    List<NotChecked> notChecked) {

  /**
   * One node, by its rank.
   *
   * @param result good, bad, suspect or absent
   * @param lineGbytes what its RDMA ports can carry, in GB/s
   */
  public record Node(
      int rank, String name, int gpus, String clique, double lineGbytes, String result) {
    public Node {
      name = Excerpt.line(name);
      result = Excerpt.line(result);
    }
  }

  /**
   * One all-reduce.
   *
   * @param nodes the ranks of the nodes that took part
   * @param gbytes the bus bandwidth in GB/s
   */
  public record Run(
      int round,
      List<Integer> nodes,
      boolean withoutMnnvl,
      long bytes,
      PairResults.Grade result,
      String reason,
      String transport,
      double gbytes) {
    public Run {
      transport = Excerpt.line(transport);
    }

    static Run of(NetworkRun run, PairResults.Grade grade) {
      return new Run(
          run.round(),
          run.nodes(),
          run.withoutMnnvl(),
          run.bytes(),
          grade,
          run.failure(),
          run.transport(),
          run.gbytes());
    }
  }

  public static NetworkReport of(Coordinator.Outcome outcome) {
    PairResults pairs = outcome.pairs();
    var doctor = new Doctor();
    Hits hits = doctor.hits();
    var states = new HashMap<Integer, String>();
    pairs
        .suspects()
        .forEach(
            suspect ->
                states.merge(
                    suspect.node(),
                    pairs.isBad(suspect) ? "bad" : "suspect",
                    (one, other) -> one.equals("bad") ? one : other));
    for (Coordinator.Absence absence : outcome.absences()) {
      states.put(absence.node(), "absent");
      hits.about(pairs.nodes().get(absence.node()).name())
          .add(absence.couldNotRun() ? "node-untested" : "node-lost", absence.why());
    }
    PairChecks.report(pairs, hits);
    outcome
        .together()
        .ifPresent(
            run -> {
              String nodes = run.nodes().size() + " good nodes";
              hits.addIf(run.failed(), "all-nodes.failed", nodes, run.failure());
              hits.addIf(
                  !run.failed(),
                  "all-nodes",
                  nodes,
                  AllReduce.format(run.gbytes()),
                  run.transport().isEmpty()
                      ? "a transport that the log does not name"
                      : run.transport());
            });
    Diagnosis all = doctor.diagnosis();
    boolean isBroken =
        Stream.concat(pairs.runs().stream(), outcome.together().stream())
                .anyMatch(NetworkRun::failed)
            || outcome.absences().stream().anyMatch(absence -> !absence.couldNotRun());
    return new NetworkReport(
        "network",
        isBroken
            ? Verdict.BROKEN
            : all.findings().stream().anyMatch(one -> one.level() == Finding.Level.PROBLEM)
                ? Verdict.SLOW
                : all.needsAction() ? Verdict.ERROR : Verdict.VERIFIED,
        IntStream.range(0, pairs.nodes().size())
            .mapToObj(
                rank -> {
                  NetworkNode node = pairs.nodes().get(rank);
                  return new Node(
                      rank,
                      node.name(),
                      node.gpus(),
                      node.clique(),
                      node.lineGbytes(),
                      states.getOrDefault(rank, pairs.passed(rank) ? "good" : "suspect"));
                })
            .toList(),
        pairs.runs().stream().map(run -> Run.of(run, pairs.grade(run))).toList(),
        outcome
            .together()
            .map(run -> Run.of(run, run.failed() ? PairResults.Grade.FAILED : PairResults.Grade.OK))
            .orElse(null),
        all.findings(),
        all.notChecked());
  }

  /** Reads what node 0 has printed in its pod. */
  public static NetworkReport read(String json) {
    try {
      return new ObjectMapper()
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .readValue(json, NetworkReport.class);
    } catch (JsonProcessingException e) {
      throw new BadInputException(
          "node 0's report cannot be read: " + Excerpt.line(e.getOriginalMessage()), e);
    }
  }

  public String toLine() {
    return new ObjectMapper().valueToTree(this).toString();
  }

  /** Adds why the pods of these ranks never started. */
  public NetworkReport withPending(Map<Integer, String> whyByRank) {
    var doctor = new Doctor();
    whyByRank.forEach(
        (rank, why) -> doctor.hits().about("node " + rank).add("node-lost.pending", why));
    return new NetworkReport(
        probe,
        result,
        nodes,
        pairs,
        together,
        Stream.concat(doctor.diagnosis().findings().stream(), findings.stream()).toList(),
        notChecked);
  }
}
