package dev.gputopo.core.tuning.rule;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.core.tuning.Slot;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The switches of vLLM's symmetric-memory and FlashInfer all-reduce. Both use P2P, and the flag
 * does not stop them. An empty value is fatal and the default differs by release, so a pod gets
 * them only where every node in its reach needs them.
 */
record VllmSwitchRule(Slot slot) implements EnvRule {
  private static final List<Slot> SWITCHES =
      List.of(Slot.of("VLLM_ALLREDUCE_USE_SYMM_MEM"), Slot.of("VLLM_ALLREDUCE_USE_FLASHINFER"));

  static List<VllmSwitchRule> forEachSwitch() {
    return SWITCHES.stream().map(VllmSwitchRule::new).toList();
  }

  @Override
  public boolean concerns(LaunchSummary launch) {
    return launch.readsVllmVariables();
  }

  @Override
  public Optional<String> atCreation(RuleContext container) {
    return concerns(container.launch())
            && container.mayUseNvidia()
            && container.reach().all(node -> node.tuning().lacksTrustedP2p())
        ? Optional.of("0")
        : Optional.empty();
  }

  @Override
  public Setting onNode(RuleContext container, TargetNode node, Map<Slot, String> created) {
    return new Setting(
        created.getOrDefault(slot, "0"),
        "this all-reduce uses P2P, and no node that the pod could land on has P2P that is trusted");
  }

  @Override
  public void report(
      RuleContext container, TargetNode node, Map<Slot, String> values, Remarks remarks) {
    if (!concerns(container.launch())
        || container.gpus() < 2
        || !node.tuning().lacksTrustedP2p()
        || !node.shape().has(NodeShape.Trait.HOPPER_OR_BLACKWELL)) {
      return;
    }
    // Both rules give the same sentence, and the set keeps one.
    String missing =
        SWITCHES.stream()
            .filter(one -> !values.containsKey(one) && !container.user().holds(one))
            .map(one -> one.variable() + "=0")
            .collect(joining(" and "));
    if (!missing.isEmpty()) {
      remarks
          .unreached()
          .add(
              "vLLM's symmetric-memory and FlashInfer all-reduce stay on where P2P is not trusted,"
                  + " because the pod could also land elsewhere; give it a node selector, or set "
                  + missing);
    }
  }
}
