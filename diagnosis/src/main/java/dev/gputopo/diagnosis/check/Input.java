package dev.gputopo.diagnosis.check;

import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.read.log.LineKind;

/**
 * Something that a command may not have gathered, with its id in the catalogue of what was not
 * checked.
 */
public enum Input {
  NCCL_LOG("transports"),
  KERNEL_LOG("kernel-log"),
  TOPOLOGY("topology"),
  ACS("acs"),
  IOMMU("iommu"),
  VARIABLES("variables"),
  RAS("progress");

  public final String id;

  Input(String id) {
    this.id = id;
  }

  public boolean isMissingFrom(JobFacts facts) {
    LogFacts logs = facts.logs();
    boolean noTopology = !facts.whyNoTopology().isEmpty();
    return switch (this) {
      case NCCL_LOG -> logs.wereRead() && !logs.nccl().any();
      case KERNEL_LOG -> !logs.has(LineKind.KERNEL_LOG);
      case RAS ->
          !facts.traces().asked()
              && facts.ranks().stream()
                  .anyMatch(
                      rank -> rank.isRunning() && (rank.gpus() > 1 || !rank.group().isEmpty()));
      case TOPOLOGY -> noTopology;
      case ACS -> noTopology && !logs.has(LineKind.ACS_STATE);
      case IOMMU -> noTopology && !logs.has(LineKind.IOMMU_STATE, LineKind.IOMMU_TRANSLATES);
      case VARIABLES ->
          (logs.wereRead() || !facts.ranks().isEmpty()) && !logs.has(LineKind.VARIABLE_LIST);
    };
  }
}
