package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.tuning.Slot;
import java.util.Map;
import java.util.Optional;

/** {@code NCCL_NVLS_ENABLE}: 0 for a single-node pod where the all-reduce probe needed that. */
record NvlsRule() implements EnvRule {
  private static final MeasuredSwitch MEASURED =
      new MeasuredSwitch(Slot.of(NcclSetting.NVLS_ENABLE), "NVLS", NcclSetting::nvlsOff);

  @Override
  public Slot slot() {
    return MEASURED.slot();
  }

  @Override
  public Optional<String> atCreation(RuleContext container) {
    return container.spansNodes() ? Optional.empty() : MEASURED.atCreation(container);
  }

  @Override
  public Setting onNode(RuleContext container, TargetNode node, Map<Slot, String> created) {
    return container.spansNodes()
        ? new Setting(created.getOrDefault(slot(), ""), "the group's living ranks have this value")
        : MEASURED.onNode(node);
  }

  @Override
  public void report(
      RuleContext container, TargetNode node, Map<Slot, String> values, Remarks remarks) {
    MEASURED.report(container, node, values, remarks);
  }
}
