package dev.gputopo.core.probe;

import java.util.List;

/**
 * One run of the all-reduce probe.
 *
 * @param answered a digest of the request that the agent ran it for; empty if a person ran it
 * @param complete false if it stopped early for a reason of its own, such as too little memory
 */
public record NcclRun(Library library, String answered, List<NcclTrial> trials, boolean complete) {
  /**
   * The NCCL that was loaded.
   *
   * @param path empty in a capture, as it may hold a user's name
   * @param fingerprint a digest that changes when the file does
   */
  public record Library(String path, String version, String fingerprint) {}

  public NcclRun answering(String request) {
    return new NcclRun(library, request, trials, complete);
  }

  /**
   * Whether the run passed a trial and completed, or found a fault. A fault counts even if the
   * probe then stopped early.
   */
  public boolean isConclusive() {
    return !broken().isEmpty()
        || (complete && trials.stream().anyMatch(trial -> trial.verdict() == Verdict.VERIFIED));
  }

  /** The worst result, leaving out the candidates that were skipped. */
  public Verdict verdict() {
    return trials.stream()
        .map(NcclTrial::verdict)
        .filter(verdict -> verdict != Verdict.NOT_TESTED || !complete)
        .max(Verdict::compareTo)
        .orElse(Verdict.NOT_TESTED);
  }

  public List<NcclTrial> broken() {
    return trials.stream().filter(trial -> trial.verdict() == Verdict.BROKEN).toList();
  }
}
