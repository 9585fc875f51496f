package dev.gputopo.cli.pods;

import dev.gputopo.core.tuning.Slot;
import dev.gputopo.operator.mutation.drift.Difference;
import dev.gputopo.operator.mutation.drift.PodDrift;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One GPU pod. What does not apply is null.
 *
 * @param policy the policy that tuned the pod, or else the one that would select it today
 * @param profile the profile that the pod has, or else the one that it would get
 * @param changes what a restart would change; for an audited pod, what enforcing the policy would
 * @param shape the kind of its node
 * @param unreached each setting that it needs and may not have
 * @param disagreements the settings that the ranks of its job must share, and do not
 */
public record PodRow(
    String namespace,
    String name,
    String node,
    String shape,
    PodDrift.State state,
    @Nullable String policy,
    @Nullable String profile,
    @Nullable String pool,
    String reason,
    List<Difference> changes,
    List<String> unreached,
    List<String> disagreements) {

  /** Whether a restart would turn the engine's own all-reduce kernel off. */
  boolean losesCustomAllReduce() {
    return changes.stream()
        .anyMatch(
            change ->
                change.afterRestart() != null
                    && Stream.of(Slot.ENGINE_FLAG, Slot.SCRIPT_FLAG)
                        .anyMatch(flag -> flag.variable().equals(change.name())));
  }
}
