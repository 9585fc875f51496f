package dev.gputopo.operator.mutation.drift;

import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.rule.EnvRules;
import dev.gputopo.operator.crd.PolicySchema;
import dev.gputopo.operator.model.ContainerModel;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.mutation.plan.Group;
import dev.gputopo.operator.mutation.plan.Groups;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Finds the settings that the ranks of a group must share, but that differ. That happens if their
 * templates differ, or if the policy changed while they were being created.
 */
public final class RankAgreement {
  private RankAgreement() {}

  /**
   * Returns the names of the settings on which this rank differs from another rank that is not
   * terminating.
   */
  public static List<String> disagreements(PodInfo pod, ClusterView cluster) {
    PodModel own = pod.model().orElse(null);
    if (own == null || pod.terminating()) {
      return List.of();
    }
    var names = new TreeSet<String>();
    Policy policy = cluster.policy(pod.policy()).orElseGet(PolicySchema::defaultPolicy);
    for (PodInfo rank : Groups.of(pod, cluster).map(Group::distinctOthers).orElse(List.of())) {
      PodModel other = rank.model().orElseThrow();
      Optional<Boolean> ownFlag = own.applied().groupFlag();
      Optional<Boolean> otherFlag = other.applied().groupFlag();
      if (ownFlag.isPresent()
          && otherFlag.isPresent()
          && !ownFlag.equals(otherFlag)
          && startsEngine(own)
          && startsEngine(other)) {
        names.add(AllReduceFlag.OPTION);
      }
      if (!pod.node().isEmpty() && !rank.node().isEmpty()) {
        Predicate<ContainerModel> shares = container -> !Group.worksAlone(container, policy);
        tuned(own)
            .filter(shares)
            .forEach(
                a -> tuned(other).filter(shares).forEach(b -> compare(own, a, other, b, names)));
      }
    }
    return List.copyOf(names);
  }

  private static void compare(
      PodModel own, ContainerModel a, PodModel other, ContainerModel b, Set<String> names) {
    Map<Slot, String> ofA = own.applied().valuesOf(a.name());
    Map<Slot, String> ofB = other.applied().valuesOf(b.name());
    Stream.concat(ofA.keySet().stream(), ofB.keySet().stream())
        .filter(slot -> !valueOf(slot, ofA).equals(valueOf(slot, ofB)))
        .filter(Slot::mustAgreeBetweenRanks)
        .filter(slot -> !a.userVariables().holds(slot) && !b.userVariables().holds(slot))
        .filter(
            slot ->
                !own.options().leaveAlone().holds(slot)
                    && !other.options().leaveAlone().holds(slot))
        .filter(slot -> EnvRules.concerns(slot, a.launch()) && EnvRules.concerns(slot, b.launch()))
        .forEach(slot -> names.add(slot.variable()));
  }

  private static Stream<ContainerModel> tuned(PodModel pod) {
    return pod.containers().stream()
        .filter(container -> pod.applied().values().containsKey(container.name()));
  }

  private static boolean startsEngine(PodModel pod) {
    return tuned(pod).anyMatch(container -> container.launch().kind() != LaunchSummary.Kind.OTHER);
  }

  /** One rank may have a variable in its file, and another in its env. */
  private static String valueOf(Slot slot, Map<Slot, String> values) {
    return values.entrySet().stream()
        .filter(entry -> entry.getKey().variable().equals(slot.variable()))
        .map(Map.Entry::getValue)
        .findFirst()
        .orElse("");
  }
}
