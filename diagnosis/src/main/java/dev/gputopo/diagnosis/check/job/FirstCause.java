package dev.gputopo.diagnosis.check.job;

import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.check.Input;
import dev.gputopo.diagnosis.facts.JobFacts;
import java.util.Set;

/** Turns the matched signatures into findings, with the first cause first. */
public final class FirstCause implements Check {
  @Override
  public Set<Input> needs() {
    return Set.of(Input.KERNEL_LOG);
  }

  @Override
  public void run(JobFacts facts, Hits hits) {
    new CauseOrder(facts).report(hits);
  }
}
