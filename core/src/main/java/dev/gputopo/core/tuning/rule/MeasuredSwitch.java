package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.engine.EngineSpec;
import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.tuning.Slot;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * A feature of NCCL that is turned off on a node where the all-reduce probe passed only without it.
 */
record MeasuredSwitch(Slot slot, String feature, Predicate<NcclSetting> isOff) {
  Optional<String> atCreation(RuleContext container) {
    return !turnsItOffItself(container) && container.reach().any(this::isNeededOn)
        ? Optional.of("")
        : Optional.empty();
  }

  Setting onNode(TargetNode node) {
    return isNeededOn(node)
        ? new Setting("0", "the node's all-reduce probe passed only without " + feature)
        : new Setting("", "only other nodes need " + feature + " off");
  }

  void report(RuleContext container, TargetNode node, Map<Slot, String> values, Remarks remarks) {
    if (!isNeededOn(node) || container.user().holds(slot) || turnsItOffItself(container)) {
      return;
    }
    String cause = "the node's all-reduce probe passed only without " + feature;
    if ("0".equals(values.get(slot))) {
      remarks.notes().add(cause);
    } else {
      remarks
          .unreached()
          .add(
              container.spansNodes()
                  ? "%s, and one rank cannot turn that off alone; set %s=0 on every rank, or keep the job off that node"
                      .formatted(cause, slot.variable())
                  : "%s, which was not known when the pod was created; recreate the pod"
                      .formatted(cause));
    }
  }

  private boolean isNeededOn(TargetNode node) {
    return node.tuning().measured().filter(isOff).isPresent();
  }

  /**
   * Whether the engine sets the variable to 0 when it is unset. An empty slot would stop the engine
   * from doing so.
   */
  private static boolean turnsItOffItself(RuleContext container) {
    return container.launch().recognised()
        && container.launch().engine().filter(EngineSpec::turnsOffNvlsAndCuMem).isPresent();
  }
}
