package dev.gputopo.diagnosis.check;

import dev.gputopo.diagnosis.facts.JobFacts;
import java.util.Set;

/** Judges the facts of a job. The words of its findings are in the catalogue. */
public interface Check {
  /** What it cannot do its whole work without. Whatever is missing is listed as not checked. */
  default Set<Input> needs() {
    return Set.of();
  }

  void run(JobFacts facts, Hits hits);
}
