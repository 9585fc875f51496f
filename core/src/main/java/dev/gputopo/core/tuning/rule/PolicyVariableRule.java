package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Slot;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A variable of the policy's own. The node's pool wins over {@code spec.env}.
 *
 * @param builtIn the rule that gives the value outside the pools, where {@code spec.env} has none
 */
record PolicyVariableRule(PolicyVariable variable, Optional<EnvRule> builtIn) implements EnvRule {
  @Override
  public Slot slot() {
    return variable.slot();
  }

  @Override
  public Optional<String> atCreation(RuleContext container) {
    if (!variable.byProfile().isEmpty()) {
      return Optional.of(variable.byProfile().getOrDefault(Profile.UNKNOWN, ""));
    }
    return container.pools().stream().anyMatch(variable.byPool()::containsKey)
        ? Optional.of("")
        : builtIn.flatMap(rule -> rule.atCreation(container));
  }

  @Override
  public Setting onNode(RuleContext container, TargetNode node, Map<Slot, String> created) {
    String ofPool = variable.byPool().get(node.pool());
    if (ofPool != null) {
      return new Setting(ofPool, "the env of the policy's node pool " + node.pool());
    }
    Profile profile = node.tuning().profile();
    String ofProfile = variable.byProfile().get(profile);
    if (ofProfile != null) {
      return new Setting(ofProfile, "the policy's env for profile " + profile.text());
    }
    return builtIn
        .filter(rule -> !(rule instanceof IbHcaRule) || container.policy().activePorts())
        .map(rule -> rule.onNode(container, node, created))
        .orElseGet(
            () ->
                new Setting("", "the node is in no pool that sets it, so NCCL's default applies"));
  }

  @Override
  public void warn(RuleContext container, Map<Slot, String> created, Remarks remarks) {
    if (!container.spansNodes()
        || !slot().mustAgreeBetweenRanks()
        || !created.containsKey(slot())) {
      return;
    }
    List<String> values =
        container.reach().nodes().stream()
            .map(node -> Excerpt.of(onNode(container, node, created).value()))
            .distinct()
            .sorted()
            .toList();
    if (values.size() > 1) {
      remarks
          .warnings()
          .add(
              "ranks must agree on %s, but the policy gives the nodes in this job's reach different values (%s), so all ranks get the value of the first one's node; give the job a node selector"
                  .formatted(slot().variable(), Excerpt.few(values)));
    }
  }
}
