package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Variables;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A variable of the policy's own. It is an entry of {@code env} if it has a value wherever the
 * pod's selector lets it land, or is harmless when empty. Otherwise {@link ConfFileRule} delivers
 * it.
 *
 * @param builtIn the rule that gives the value where the policy has none
 */
record PolicyVariableRule(PolicyVariable variable, Optional<EnvRule> builtIn) implements EnvRule {
  @Override
  public Slot slot() {
    return variable.slot();
  }

  @Override
  public Optional<String> atCreation(RuleContext container) {
    if (variable.byProfile().isEmpty()
        && container.pools().stream().noneMatch(variable.byPool()::containsKey)) {
      return builtIn.flatMap(rule -> rule.atCreation(container));
    }
    return mayBeEmpty() || !possibleValues(container).contains("")
        ? Optional.of(fallback(container))
        : Optional.empty();
  }

  /** Whether it has a value on some nodes that the pod may land on, and must be unset on others. */
  boolean needsFile(RuleContext container) {
    Set<String> possible = possibleValues(container);
    return !mayBeEmpty() && possible.size() > 1 && possible.contains("");
  }

  @Override
  public Setting onNode(RuleContext container, TargetNode node, Map<Slot, String> created) {
    Setting setting =
        isShared(container) ? forAllRanks(container, created) : ofNode(container, node, created);
    return setting.value().isEmpty() && !mayBeEmpty() && created.containsKey(slot())
        ? new Setting(
            created.getOrDefault(slot(), ""), "the policy had this value when the pod was created")
        : setting;
  }

  @Override
  public String startingValue(RuleContext container, String value) {
    return builtIn.map(rule -> rule.startingValue(container, value)).orElse(value);
  }

  @Override
  public void report(
      RuleContext container, TargetNode node, Map<Slot, String> values, Remarks remarks) {
    String name = slot().variable();
    String wanted = variable.valueIn(node.pool(), node.tuning().profile());
    String given = values.getOrDefault(slot(), values.getOrDefault(Slot.inFile(name), ""));
    if (wanted.isEmpty() || wanted.equals(given) || container.user().holds(slot())) {
      return;
    }
    Optional<String> obstacle =
        needsFile(container) && !values.containsKey(slot())
            ? ConfFileRule.obstacle(container)
            : Optional.empty();
    if (obstacle.isPresent()) {
      remarks
          .unreached()
          .add(
              "the policy's %s for this node comes in a file, but %s; give the pod a node selector for the pool, or set the variable yourself"
                  .formatted(name, obstacle.get()));
    } else if (isShared(container)
        && possibleValues(container).size() > 1
        && given.equals(fallback(container))) {
      remarks
          .unreached()
          .add(
              "ranks must agree on %s, and the nodes in this job's reach differ, so no rank gets this node's value, %s; give the job a node selector"
                  .formatted(name, Excerpt.of(wanted)));
    }
  }

  private Setting ofNode(RuleContext container, TargetNode node, Map<Slot, String> created) {
    Profile profile = node.tuning().profile();
    String value = variable.valueIn(node.pool(), profile);
    if (variable.byPool().containsKey(node.pool())) {
      return new Setting(value, "the env of the policy's node pool " + node.pool());
    }
    if (!variable.byProfile().isEmpty()) {
      return new Setting(value, "the policy's env for profile " + profile.text());
    }
    return builtIn
        .map(rule -> rule.onNode(container, node, created))
        .orElseGet(
            () ->
                new Setting("", "the node is in no pool that sets it, so NCCL's default applies"));
  }

  /**
   * Returns the value for all ranks. It ignores the rank's own node, so that all ranks of one
   * template get the same value.
   */
  private Setting forAllRanks(RuleContext container, Map<Slot, String> created) {
    List<Setting> inReach =
        container.reach().nodes().stream().map(node -> ofNode(container, node, created)).toList();
    boolean alike = inReach.stream().map(Setting::value).distinct().count() == 1;
    if (alike
        && (possibleValues(container).size() > 1
            || inReach.getFirst().value().equals(fallback(container)))) {
      return inReach.getFirst();
    }
    return new Setting(
        fallback(container),
        "ranks must agree, so this is the policy's value for a node that is not known");
  }

  /** Returns the value to use when only the pod's node selector is known. */
  private String fallback(RuleContext container) {
    return variable.valueIn(container.pools().getLast(), Profile.UNKNOWN);
  }

  private Set<String> possibleValues(RuleContext container) {
    return variable.valuesIn(container.pools());
  }

  private boolean isShared(RuleContext container) {
    return container.spansNodes() && slot().mustAgreeBetweenRanks();
  }

  boolean mayBeEmpty() {
    return Variables.mayBeEmpty(slot().variable());
  }
}
