package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.tuning.Slot;
import java.util.Map;
import java.util.Optional;

/** {@code NCCL_IB_HCA}: the node's compute RDMA ports, under {@code ibHca: ActivePorts}. */
record IbHcaRule() implements EnvRule {
  @Override
  public Slot slot() {
    return Slot.IB_HCA;
  }

  @Override
  public Optional<String> atCreation(RuleContext container) {
    return container.policy().activePorts() ? Optional.of("") : Optional.empty();
  }

  @Override
  public Setting onNode(RuleContext container, TargetNode node, Map<Slot, String> created) {
    if (!container.policy().activePorts()) {
      return new Setting("", "the policy leaves it at NCCL's default");
    }
    return new Setting(
        node.hcas(),
        node.whyNoHcas().isEmpty()
            ? "the node's active compute RDMA ports, by exact name"
            : node.whyNoHcas());
  }

  /**
   * Starts with no ports, because nodes of one kind may differ in their ports and the reach has
   * only one node of each kind.
   */
  @Override
  public String startingValue(RuleContext container, String value) {
    return container.policy().activePorts() ? "" : value;
  }

  @Override
  public void report(
      RuleContext container, TargetNode node, Map<Slot, String> values, Remarks remarks) {
    if (container.policy().activePorts()
        && "".equals(values.get(slot()))
        && !node.whyNoHcas().isEmpty()) {
      remarks.notes().add("NCCL_IB_HCA is left at NCCL's default, because " + node.whyNoHcas());
    }
  }
}
