package dev.gputopo.diagnosis.check.hang;

import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.check.Input;
import dev.gputopo.diagnosis.facts.JobFacts;
import java.util.Set;

/** Judges the samples of NCCL's RAS service. */
public final class RasChecks implements Check {
  @Override
  public Set<Input> needs() {
    return Set.of(Input.RAS);
  }

  @Override
  public void run(JobFacts facts, Hits hits) {
    if (!facts.rasSamples().isEmpty()) {
      new RasVerdict(facts, hits).report();
      hits.notChecked("ras-limits");
    }
  }
}
