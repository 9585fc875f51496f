package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.tuning.Slot;
import java.util.Map;
import java.util.Optional;

/**
 * {@code VLLM_SKIP_P2P_CHECK=0} makes vLLM test P2P before it uses custom all-reduce. An embedded
 * vLLM gets this variable if it can land on a node that needs the flag, because the flag may not
 * reach it.
 */
record VllmP2pCheckRule() implements EnvRule {
  private static final Slot SLOT = Slot.of("VLLM_SKIP_P2P_CHECK");

  @Override
  public Slot slot() {
    return SLOT;
  }

  @Override
  public Optional<String> atCreation(RuleContext container) {
    return container.launch().kind() == LaunchSummary.Kind.EMBEDDED
            && container.launch().readsVllmVariables()
            && container.reach().any(node -> !node.tuning().customAllReduce())
        ? Optional.of("0")
        : Optional.empty();
  }

  @Override
  public Setting onNode(RuleContext container, TargetNode node, Map<Slot, String> created) {
    return new Setting(
        "0", "the embedded vLLM tests P2P itself, as the pod could land on a node without it");
  }
}
