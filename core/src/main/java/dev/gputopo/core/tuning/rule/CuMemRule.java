package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Variables;
import java.util.Map;
import java.util.Optional;

/**
 * {@code NCCL_CUMEM_ENABLE}: 1 for a rank that uses multi-node NVLink, and 0 for a single-node pod
 * where the all-reduce probe needed that.
 */
record CuMemRule() implements EnvRule {
  private static final MeasuredSwitch MEASURED =
      new MeasuredSwitch(Slot.CUMEM, "cuMem", NcclSetting::cuMemOff);

  @Override
  public Slot slot() {
    return Slot.CUMEM;
  }

  @Override
  public Optional<String> atCreation(RuleContext container) {
    if (!container.spansNodes()) {
      return MEASURED.atCreation(container);
    }
    // Without a channel, cuMem would make NCCL try multi-node NVLink and fail.
    boolean wantsMnnvl =
        switch (container.policy().mnnvl()) {
          case DISABLED -> false;
          case ENABLED -> true;
          case AUTO ->
              MnnvlRule.mayUseFabric(container)
                  && (container.channel() == RuleContext.ImexChannel.SHOWN
                      || container.user().holds(Slot.MNNVL));
        };
    return wantsMnnvl && container.mayUseNvidia() && !container.user().sets(Variables.MNNVL, "0")
        ? Optional.of("1")
        : Optional.empty();
  }

  @Override
  public Setting onNode(RuleContext container, TargetNode node, Map<Slot, String> created) {
    String value = created.getOrDefault(slot(), "");
    if (!container.spansNodes()) {
      return MEASURED.onNode(node);
    }
    return new Setting(
        value,
        value.equals("1")
            ? "multi-node NVLink needs cuMem, which engines turn off unless it is set"
            : "another rank of the group has this value, and ranks must agree");
  }

  @Override
  public void report(
      RuleContext container, TargetNode node, Map<Slot, String> values, Remarks remarks) {
    MEASURED.report(container, node, values, remarks);
  }
}
