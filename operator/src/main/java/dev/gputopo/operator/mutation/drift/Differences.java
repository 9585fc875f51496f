package dev.gputopo.operator.mutation.drift;

import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.rule.ConfFileRule;
import dev.gputopo.core.tuning.rule.ContainerTuner;
import dev.gputopo.operator.model.AppliedTuning;
import dev.gputopo.operator.mutation.plan.ContainerPlan;
import dev.gputopo.operator.mutation.plan.Plan;
import dev.gputopo.operator.mutation.pod.SharedMemory;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Compares what a pod has with a plan. A value that has no effect counts as none. */
final class Differences {
  private Differences() {}

  static List<Difference> between(AppliedTuning has, Optional<Plan> plan) {
    var differences = new ArrayList<Difference>();
    var containers = new LinkedHashSet<>(has.values().keySet());
    plan.ifPresent(
        found -> found.containers().forEach(container -> containers.add(container.name())));
    for (String name : containers) {
      Optional<ContainerPlan> planned = plan.flatMap(found -> found.container(name));
      Map<Slot, String> values = planned.map(ContainerPlan::values).orElse(Map.of());
      Map<String, String> now = inEffect(has.valuesOf(name));
      // A pod that missed its binding shows no difference if its starting values suffice for its
      // node.
      Map<String, String> wanted =
          !has.isSettled() && ContainerTuner.suffice(has.valuesOf(name), values)
              ? now
              : inEffect(values);
      Stream.concat(now.keySet().stream(), wanted.keySet().stream())
          .distinct()
          .filter(variable -> !Objects.equals(now.get(variable), wanted.get(variable)))
          .forEach(
              variable ->
                  differences.add(
                      new Difference(name, variable, now.get(variable), wanted.get(variable))));
      if (!has.shmMounted()
          && planned.filter(container -> container.container().hasDefaultShm()).isPresent()) {
        plan.flatMap(Plan::shm)
            .ifPresent(
                shm -> differences.add(new Difference(name, SharedMemory.PATH, "64M", shm.size())));
      }
    }
    return differences;
  }

  /**
   * Returns the values that have an effect, keyed by variable name. NCCL treats a value in its file
   * like one in the environment.
   */
  private static Map<String, String> inEffect(Map<Slot, String> values) {
    var byName = new LinkedHashMap<String, String>();
    values.forEach(
        (slot, value) -> {
          if (slot.isInEffect(value)
              && !(slot.equals(Slot.CONF_FILE) && value.startsWith(ConfFileRule.DIRECTORY))) {
            byName.put(slot.variable(), value);
          }
        });
    return byName;
  }
}
