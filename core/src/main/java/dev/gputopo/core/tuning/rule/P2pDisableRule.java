package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.tuning.Slot;
import java.util.Map;
import java.util.Optional;

/** {@code NCCL_P2P_DISABLE}: 1 where no P2P can be trusted. */
record P2pDisableRule() implements EnvRule {
  @Override
  public Slot slot() {
    return Slot.P2P_DISABLE;
  }

  @Override
  public Optional<String> atCreation(RuleContext container) {
    return Optional.of("0");
  }

  @Override
  public Setting onNode(RuleContext container, TargetNode node, Map<Slot, String> created) {
    return Setting.byProfile(node.tuning().p2pDisabled() ? "1" : "0", node.tuning());
  }

  @Override
  public void report(
      RuleContext container, TargetNode node, Map<Slot, String> values, Remarks remarks) {
    if (!values.containsKey(slot())) {
      remarks.notes().add("the NCCL_P2P variables are left to the user");
    }
  }
}
