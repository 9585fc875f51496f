package dev.gputopo.operator.mutation.plan;

import java.util.List;
import java.util.Optional;

/** The result of planning a pod: a plan, or the reason why admission leaves the pod alone. */
public sealed interface PlanResult permits Plan, Skipped {
  /** Returns why the pod gets its settings, or why it is left alone. */
  String reason();

  /** Returns the warnings for the person who creates the pod. */
  List<String> warnings();

  default Optional<Plan> plan() {
    return this instanceof Plan plan ? Optional.of(plan) : Optional.empty();
  }
}
