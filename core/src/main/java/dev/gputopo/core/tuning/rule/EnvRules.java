package dev.gputopo.core.tuning.rule;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toUnmodifiableSet;

import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Variables;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Every variable that gputopo sets by itself, in the order in which a container gets them. */
public final class EnvRules {
  private static final List<EnvRule> BUILT_IN =
      Stream.<List<? extends EnvRule>>of(
              List.of(new P2pDisableRule()),
              List.of(new P2pLevelRule()),
              List.of(new AllocatorRule()),
              FlagRule.forEachRoute(),
              List.of(new MnnvlRule()),
              List.of(new CuMemRule()),
              List.of(new NvlsRule()),
              VllmSwitchRule.forEachSwitch(),
              List.of(new VllmP2pCheckRule()),
              List.of(new IbHcaRule()),
              List.of(new ConfFileRule()))
          .<EnvRule>flatMap(List::stream)
          .toList();

  private static final Map<Slot, EnvRule> BY_SLOT =
      Collections.unmodifiableMap(
          BUILT_IN.stream()
              .collect(
                  toMap(EnvRule::slot, rule -> rule, (first, _) -> first, LinkedHashMap::new)));
  private static final Set<String> READ =
      Stream.concat(
              BUILT_IN.stream().flatMap(rule -> rule.slot().names().stream()),
              Stream.of(Variables.NVLINK_MODE, Variables.IMEX_CHANNELS))
          .collect(toUnmodifiableSet());

  private EnvRules() {}

  /** Whether some rule depends on the user's value of this variable. */
  public static boolean reads(String variable) {
    return READ.contains(variable);
  }

  /**
   * The built-in rules, and one for each of the policy's variables, which replaces a built-in one.
   */
  public static Map<Slot, EnvRule> under(TuningOptions policy) {
    if (policy.variables().isEmpty()) {
      return BY_SLOT;
    }
    var rules = new LinkedHashMap<>(BY_SLOT);
    for (PolicyVariable variable : policy.variables()) {
      rules.put(
          variable.slot(),
          new PolicyVariableRule(variable, Optional.ofNullable(rules.get(variable.slot()))));
    }
    return rules;
  }

  /** Whether a rank with this command takes part in its group's decision on the variable. */
  public static boolean concerns(Slot slot, LaunchSummary launch) {
    return BUILT_IN.stream().noneMatch(rule -> rule.slot().equals(slot) && !rule.concerns(launch));
  }
}
