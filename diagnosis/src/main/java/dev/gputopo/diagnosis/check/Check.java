package dev.gputopo.diagnosis.check;

import dev.gputopo.diagnosis.facts.JobFacts;
import java.util.Set;

/** Judges the facts of a job. The words of its findings are in the catalogue. */
public interface Check {
  /**
   * Returns the inputs that the check needs to do all its work. Each missing one is listed as not
   * checked.
   */
  default Set<Input> needs() {
    return Set.of();
  }

  void run(JobFacts facts, Hits hits);
}
