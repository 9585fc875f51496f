package dev.gputopo.cli.doctor;

import dev.gputopo.cli.ras.RasSampler;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.diagnosis.facts.Traces;
import java.util.List;

/**
 * How far {@code doctor} looks into a pod or a job.
 *
 * @param live whether it asks NCCL's RAS service
 * @param force whether it asks an NCCL that a query can crash
 */
public record Depth(boolean logs, boolean live, boolean force) {
  Traces traces(Examination run, List<RankFacts> group) throws InterruptedException {
    return live ? RasSampler.of(run.client, group, force, run.hits) : Traces.NONE;
  }
}
