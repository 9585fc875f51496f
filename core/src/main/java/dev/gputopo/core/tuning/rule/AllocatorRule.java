package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.tuning.AllocatorConf;
import dev.gputopo.core.tuning.ExpandableSegments;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Variables;
import java.util.Map;
import java.util.Optional;

/**
 * {@code PYTORCH_CUDA_ALLOC_CONF}. A container that could get no value gets no slot, because even
 * an empty variable hides a program's own default.
 */
record AllocatorRule() implements EnvRule {
  @Override
  public Slot slot() {
    return Slot.ALLOCATOR;
  }

  @Override
  public Optional<String> atCreation(RuleContext container) {
    boolean mayGetValue =
        splitLimit(container) > 0
            || (wantsExpandable(container)
                && container
                    .reach()
                    .any(
                        node ->
                            node.shape().supportsExpandableSegments()
                                || node.tuning().profile() == Profile.UNKNOWN));
    return mayGetValue && !container.engineManagesAllReduce() ? Optional.of("") : Optional.empty();
  }

  @Override
  public Setting onNode(RuleContext container, TargetNode node, Map<Slot, String> created) {
    if (node.tuning().profile() == Profile.UNKNOWN) {
      return Setting.byProfile("", node.tuning());
    }
    boolean expandable =
        wantsExpandable(container)
            && node.shape().supportsExpandableSegments()
            && (!isEngine(container) || FlagRule.isProvablyOff(container, node, created));
    return new Setting(
        AllocatorConf.of(expandable, splitLimit(container)),
        expandable
            ? "less fragmentation; no custom all-reduce runs that expandable segments would crash"
            : "less fragmentation; expandable segments are not known to be safe here");
  }

  @Override
  public String startingValue(RuleContext container, String value) {
    return AllocatorConf.withoutExpandable(value);
  }

  @Override
  public void report(
      RuleContext container, TargetNode node, Map<Slot, String> values, Remarks remarks) {
    if (container.engineManagesAllReduce()) {
      remarks
          .notes()
          .add(
              "multi-node %s keeps its own allocator and all-reduce"
                  .formatted(container.launch().engine().orElseThrow().displayName()));
    } else if (container.user().holds(slot())) {
      remarks.notes().add("the allocator is left to the user");
    }
  }

  @Override
  public void warn(RuleContext container, Map<Slot, String> created, Remarks remarks) {
    String option = container.launch().kvTransferOption();
    if (container.user().hasExpandableSegments() && !option.isEmpty()) {
      remarks
          .warnings()
          .add(
              "its own expandable_segments:True clashes with %s: vLLM refuses to start with a KV connector, and disaggregation cannot register such memory; remove that item from the allocator's variable"
                  .formatted(option));
    }
  }

  private static boolean isEngine(RuleContext container) {
    return container.launch().recognised() || container.user().has(Variables.NVLINK_MODE);
  }

  private static int splitLimit(RuleContext container) {
    return container.policy().allocator().splitLimit(isEngine(container));
  }

  /** Ray's actors share tensors by CUDA IPC, which expandable segments break in a container. */
  private static boolean wantsExpandable(RuleContext container) {
    ExpandableSegments choice = container.policy().allocator().expandable();
    if (choice == ExpandableSegments.NEVER || !container.mayUseNvidia()) {
      return false;
    }
    return isEngine(container)
        ? container.launch().toleratesExpandableSegments()
        : choice == ExpandableSegments.TRAINING
            && container.launch().kind() == LaunchSummary.Kind.OTHER
            && container.launch().engine().isEmpty()
            && !container.inRayCluster()
            && !container.launch().startsRay();
  }
}
