package dev.gputopo.operator.policy;

import dev.gputopo.core.tuning.TuningRules;
import java.util.Collection;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** A valid policy with its defaults filled in. */
public record Policy(String name, PolicySpec spec) {
  public static final String TRUST_HINT = "set pcieP2P: Reported in the policy to use it";
  private static final Comparator<Policy> PRECEDENCE =
      Comparator.comparingInt((Policy policy) -> policy.spec().priority())
          .reversed()
          .thenComparing(Policy::name);

  public static Policy of(GpuTopologyPolicy stored) {
    return new Policy(stored.getMetadata().getName(), stored.getSpec());
  }

  /** The highest priority wins, then the first by name. */
  public static Optional<Policy> pick(
      Collection<Policy> policies,
      Map<String, String> podLabels,
      Supplier<Map<String, String>> namespaceLabels) {
    return policies.stream()
        .filter(policy -> policy.selects(podLabels, namespaceLabels))
        .min(PRECEDENCE);
  }

  /** The namespace is looked up only for a policy that asks about it. */
  public boolean selects(
      Map<String, String> podLabels, Supplier<Map<String, String>> namespaceLabels) {
    Selector namespaces = spec.namespaceSelector();
    return spec.podSelector().matches(podLabels)
        && (namespaces.keys().findAny().isEmpty() || namespaces.matches(namespaceLabels.get()));
  }

  public TuningRules rules() {
    return new TuningRules(spec.pcieP2P(), spec.p2pLevel(), TRUST_HINT);
  }

  public boolean audits() {
    return spec.action() == PolicySpec.Action.AUDIT;
  }
}
