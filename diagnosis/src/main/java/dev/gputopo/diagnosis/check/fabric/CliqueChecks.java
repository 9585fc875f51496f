package dev.gputopo.diagnosis.check.fabric;

import dev.gputopo.core.tuning.Variables;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.check.Tally;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.read.log.LineKind;
import java.util.Map;

/** Judges the cliques that NCCL's log gives for the job's hosts. */
public final class CliqueChecks implements Check {
  @Override
  public void run(JobFacts facts, Hits hits) {
    Map<String, String> byHost = facts.logs().nccl().cliqueByHost;
    var cliques = Tally.of(byHost.keySet(), host -> byHost.getOrDefault(host, ""));
    hits.addIf(
        !cliques.agrees() && facts.ranks().isEmpty(),
        "split-cliques.log",
        cliques.members().size(),
        cliques.describe(host -> host));
    // If a variable turns multi-node NVLink off, the check of that variable reports it instead.
    facts
        .logs()
        .lines(LineKind.MNNVL_OFF)
        .filter(
            _ ->
                byHost.size() > 1
                    && cliques.agrees()
                    && facts.spansNodes()
                    && facts
                        .environment()
                        .firstOf(Variables.CUMEM + "=0")
                        .or(facts.environment()::p2pOff)
                        .isEmpty())
        .ifPresent(lines -> hits.add("mnnvl-unused").shownBy(lines).withoutSubject());
  }
}
