package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.tuning.Slot;
import java.util.Map;
import java.util.Optional;

/**
 * One variable: its slot, its value and the reason for it. To add a variable, implement this and
 * add a line to {@link EnvRules}. A rule is not asked about a variable that the user has set.
 */
public interface EnvRule {
  Slot slot();

  /**
   * Returns the value that suits the pod on any node, or empty if the container does not get this
   * variable.
   */
  Optional<String> atCreation(RuleContext container);

  /**
   * The value once the node is known.
   *
   * @param created the container's slots, with the values that they were created with
   */
  Setting onNode(RuleContext container, TargetNode node, Map<Slot, String> created);

  /**
   * Adds the remarks for this node. It is also called when the container does not have this slot.
   *
   * @param values all that the container gets on this node
   */
  default void report(
      RuleContext container, TargetNode node, Map<Slot, String> values, Remarks remarks) {}

  /**
   * Returns the part of a node's value that a pod may have before its node is known. If its binding
   * is then missed, the pod may be on a node that was not in its reach, so the value must be safe
   * anywhere.
   */
  default String startingValue(RuleContext container, String value) {
    return value;
  }

  /** Adds the warnings that hold on every node. */
  default void warn(RuleContext container, Map<Slot, String> created, Remarks remarks) {}

  /** Whether a rank with this command takes part in the group's decision on the variable. */
  default boolean concerns(LaunchSummary launch) {
    return true;
  }
}
