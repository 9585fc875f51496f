package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Tuning;
import java.util.Map;
import java.util.Optional;

/** {@code NCCL_P2P_LEVEL}: how far apart two GPUs may be and still use P2P. */
record P2pLevelRule() implements EnvRule {
  @Override
  public Slot slot() {
    return Slot.P2P_LEVEL;
  }

  @Override
  public Optional<String> atCreation(RuleContext container) {
    return Optional.of("");
  }

  @Override
  public Setting onNode(RuleContext container, TargetNode node, Map<Slot, String> created) {
    return Setting.byProfile(node.tuning().p2pLevel(), node.tuning());
  }

  /**
   * Keeps only the NVLink levels, because they only restrict P2P. A wider level could hang on
   * another node.
   */
  @Override
  public String startingValue(RuleContext container, String value) {
    return Tuning.NVLINK_LEVELS.contains(value) ? value : "";
  }
}
