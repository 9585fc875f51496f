package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.tuning.Mnnvl;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Variables;
import java.util.Map;
import java.util.Optional;

/**
 * {@code NCCL_MNNVL_ENABLE}. On a fabric node without an IMEX channel, NCCL fails at its start and
 * does not fall back. Ranks must agree, so the value is decided at creation.
 */
record MnnvlRule() implements EnvRule {
  private static final String NO_CHANNEL =
      "it asks for no IMEX channel (by a claim, NVIDIA_IMEX_CHANNELS, a mount or privilege)";

  @Override
  public Slot slot() {
    return Slot.MNNVL;
  }

  @Override
  public Optional<String> atCreation(RuleContext container) {
    if (!container.mayUseNvidia()) {
      return Optional.empty();
    }
    return switch (container.policy().mnnvl()) {
      case DISABLED -> Optional.of("0");
      // Without cuMem, NCCL 2.24 takes a forced MNNVL for a fatal error.
      case ENABLED ->
          Optional.of("1")
              .filter(_ -> container.spansNodes() && !container.user().sets(Variables.CUMEM, "0"));
      case AUTO ->
          Optional.of("0").filter(_ -> mayUseFabric(container) && willHaveNoChannel(container));
    };
  }

  @Override
  public Setting onNode(RuleContext container, TargetNode node, Map<Slot, String> created) {
    String value = created.getOrDefault(slot(), "");
    return new Setting(value, why(value));
  }

  @Override
  public void report(
      RuleContext container, TargetNode node, Map<Slot, String> values, Remarks remarks) {
    String value = values.get(slot());
    if (value != null) {
      remarks.notes().add(why(value));
    } else if (container.spansNodes()
        && node.shape().has(NodeShape.Trait.IN_CLIQUE)
        && container.channel() != RuleContext.ImexChannel.SHOWN
        && !container.user().holds(slot())) {
      if (node.shape().has(NodeShape.Trait.NO_IMEX_CHANNEL)) {
        remarks
            .unreached()
            .add(
                "NCCL may fail at its start, as "
                    + NO_CHANNEL
                    + " and the fabric node has none to add; claim a channel, or set mnnvl:"
                    + " Disabled in the policy");
      } else {
        remarks
            .notes()
            .add(
                "multi-node NVLink is left to NCCL, and needs the device plugin to add an IMEX"
                    + " channel");
      }
    }
  }

  @Override
  public void warn(RuleContext container, Map<Slot, String> created, Remarks remarks) {
    String value = created.getOrDefault(slot(), "");
    if (container.channel() == RuleContext.ImexChannel.SHOWN) {
      return;
    }
    if (value.equals("0")
        && container.policy().mnnvl() == Mnnvl.AUTO
        && mayUseFabric(container)
        && willHaveNoChannel(container)) {
      remarks
          .warnings()
          .add(
              "NCCL_MNNVL_ENABLE=0, or NCCL would fail on a fabric node: "
                  + NO_CHANNEL
                  + ", and no device plugin can add one");
    } else if (value.equals("1") && container.policy().mnnvl() == Mnnvl.ENABLED) {
      remarks.warnings().add("the policy enables MNNVL, but " + NO_CHANNEL);
    }
  }

  /** Whether the container spans nodes and can land on a node that is in a clique. */
  static boolean mayUseFabric(RuleContext container) {
    return container.spansNodes()
        && container.reach().any(node -> node.shape().has(NodeShape.Trait.IN_CLIQUE));
  }

  /**
   * Whether the container is sure to get no IMEX channel. A device plugin can add one at Allocate,
   * which admission cannot see.
   */
  private static boolean willHaveNoChannel(RuleContext container) {
    return switch (container.channel()) {
      case SHOWN -> false;
      case NONE -> true;
      case UP_TO_THE_PLUGIN ->
          container
              .reach()
              .all(
                  node ->
                      !node.shape().has(NodeShape.Trait.IN_CLIQUE)
                          || node.shape().has(NodeShape.Trait.NO_IMEX_CHANNEL));
    };
  }

  private static String why(String value) {
    return value.equals("0")
        ? "multi-node NVLink is off, by the policy or for want of an IMEX channel"
        : "multi-node NVLink is on by the policy";
  }
}
