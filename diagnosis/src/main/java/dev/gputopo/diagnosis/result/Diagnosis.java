package dev.gputopo.diagnosis.result;

import java.util.List;

/** What the checks found, with the most urgent first, and what they could not judge. */
public record Diagnosis(List<Finding> findings, List<NotChecked> notChecked) {
  public boolean needsAction() {
    return findings.stream().anyMatch(Finding::needsAction);
  }
}
