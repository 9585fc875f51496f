package dev.gputopo.diagnosis.check.job;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.check.Tally;
import dev.gputopo.diagnosis.facts.ContainerStates;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.NodeFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.operator.api.v1alpha1.PolicySpec;
import dev.gputopo.operator.policy.Policy;
import java.util.Collection;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * Compares the ranks of one job: which failed first, which are pending, and how their cliques and
 * settings differ.
 */
public final class GroupChecks implements Check {
  @Override
  public void run(JobFacts facts, Hits hits) {
    if (facts.scope() != JobFacts.Scope.JOB && facts.group().size() < 2) {
      return;
    }
    // A LeaderWorkerSet has a group for each replica, and a JobSet one for each attempt.
    facts.group().stream()
        .collect(groupingBy(RankFacts::group, LinkedHashMap::new, toList()))
        .forEach(
            (group, ranks) -> {
              List<RankFacts> running =
                  ranks.stream()
                      .filter(
                          rank ->
                              rank.gpus() > 0
                                  && !rank.info().node().isEmpty()
                                  && !rank.info().terminating())
                      .toList();
              firstFailure(ranks, hits);
              pending(ranks, running.stream().anyMatch(RankFacts::isAlive), hits);
              if (!group.isEmpty()) {
                cliques(ranks, running, facts.policies(), hits);
              }
              differences(facts, running, hits);
            });
  }

  private static void firstFailure(List<RankFacts> ranks, Hits hits) {
    List<ContainerStates.Failure> failures =
        ranks.stream()
            .flatMap(rank -> ContainerStates.firstFailure(rank).stream())
            .sorted(Comparator.comparing(ContainerStates.Failure::at))
            .toList();
    if (failures.isEmpty()) {
      return;
    }
    ContainerStates.Failure first = failures.getFirst();
    long tied = failures.stream().filter(other -> other.at().equals(first.at())).count() - 1;
    String others =
        tied > 0
            ? ", in the same second as " + Plural.of(tied, "other rank")
            : failures.size() > 1
                ? ", before " + Plural.of(failures.size() - 1L, "other rank")
                : "";
    hits.about("pod " + first.pod())
        .add(
            first.isOutOfMemory() ? "first-failure.memory" : "first-failure",
            others,
            first.describe(),
            first.log())
        .problemIf(failures.stream().anyMatch(ContainerStates.Failure::needsAction));
  }

  /** A pending rank needs action once it keeps others waiting, or cannot be placed. */
  private static void pending(List<RankFacts> ranks, boolean othersWait, Hits hits) {
    for (RankFacts rank : ranks) {
      Optional<String> why = ContainerStates.whyPending(rank);
      if (rank.isAlive() && (rank.info().node().isEmpty() || why.isPresent())) {
        boolean gated = !rank.json().at("/spec/schedulingGates").isEmpty();
        hits.about("pod " + rank.name())
            .add("pending.rank", why.map(" because "::concat).orElse(""))
            .problemIf(othersWait || (why.isPresent() && !gated));
      }
    }
  }

  private static void cliques(
      List<RankFacts> ranks, List<RankFacts> running, Collection<Policy> policies, Hits hits) {
    var byClique =
        Tally.of(
            running.stream().filter(rank -> rank.node().isPresent()).toList(),
            rank -> rank.clique().orElse("no clique"));
    if (byClique.agrees()) {
      return;
    }
    boolean required =
        policies.stream()
            .anyMatch(
                policy ->
                    policy.name().equals(running.getFirst().info().policy())
                        && policy.spec().placement().sameClique() == PolicySpec.Strength.REQUIRED);
    long cliques =
        byClique.members().keySet().stream().filter(name -> !name.equals("no clique")).count();
    hits.add(
        required ? "split-cliques.required" : "split-cliques.placed",
        Plural.of(
            running.size(),
            ranks.stream().anyMatch(rank -> rank.info().node().isEmpty()) ? "placed rank" : "rank"),
        Plural.of(cliques, "NVLink clique")
            + (cliques < byClique.members().size() ? " and outside any" : ""),
        byClique.describe(RankFacts::name));
  }

  private static void differences(JobFacts facts, List<RankFacts> running, Hits hits) {
    var values = new LinkedHashMap<String, Function<RankFacts, String>>();
    var variables = new IdentityHashMap<RankFacts, Map<String, String>>();
    running.forEach(rank -> variables.put(rank, rank.variables()));
    variables.values().stream()
        .flatMap(set -> set.keySet().stream())
        .distinct()
        .sorted()
        .forEach(
            name ->
                values.put(
                    name,
                    rank -> variables.getOrDefault(rank, Map.of()).getOrDefault(name, "unset")));
    values.put("the image", rank -> rank.containers().getFirst().json().spec().image());
    if (running.stream()
            .map(rank -> rank.containers().getFirst().json().spec().image())
            .distinct()
            .count()
        == 1) {
      values.put(
          "the image's digest",
          rank ->
              rank.statuses()
                  .map(
                      status ->
                          status
                              .path("imageID")
                              .asText()
                              .replaceFirst(".*sha256:(\\w{0,12}).*", "$1"))
                  .findFirst()
                  .orElse(""));
    }
    values.put("the driver", rank -> rank.node().map(NodeFacts::driver).orElse(""));
    values.put("the kernel", rank -> rank.node().map(NodeFacts::kernel).orElse(""));
    values.put("the number of GPUs", rank -> String.valueOf(rank.gpus()));
    values.put("the machine", rank -> rank.topology().map(LinkSummary::shape).orElse("unknown"));
    values.forEach(
        (what, value) -> {
          // Leave out a rank whose value is not known, so that it does not count as different.
          var tally =
              Tally.of(
                  running.stream().filter(rank -> !value.apply(rank).isEmpty()).toList(), value);
          hits.about(
                  facts.subject(List.of(), tally.minority().stream().map(RankFacts::name).toList()))
              .addIf(
                  !tally.agrees(),
                  Variables.mustAgreeBetweenRanks(what) ? "ranks-differ" : "ranks-differ.allowed",
                  what,
                  tally.describe(RankFacts::name));
        });
  }
}
