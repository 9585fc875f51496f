package dev.gputopo.operator.mutation.apply;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.Keys;
import dev.gputopo.core.engine.Launch;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.operator.model.AppliedTuning;
import dev.gputopo.operator.mutation.plan.ContainerPlan;
import dev.gputopo.operator.mutation.plan.Plan;
import dev.gputopo.operator.mutation.pod.ConfFileVolume;
import dev.gputopo.operator.mutation.pod.PodSlots;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The annotations that carry a plan's values, and that tell people what was decided. */
public final class PodAnnotations {
  static final int MAX_TEXT_LENGTH = 2048;

  private PodAnnotations() {}

  /**
   * Returns the plan's annotations. At binding, the API server copies them from the Binding to the
   * pod.
   */
  public static Map<String, String> of(Plan plan) {
    var annotations = new LinkedHashMap<String, String>();
    AppliedTuning applied = plan.applied();
    applied
        .values()
        .forEach(
            (container, values) -> {
              values.forEach(
                  (slot, value) ->
                      annotations.put(PodSlots.annotationKey(container, slot.key()), value));
              if (values.containsKey(Slot.CONF_FILE)) {
                annotations.put(
                    PodSlots.annotationKey(container, Slot.FILE_KEY), ConfFileVolume.text(values));
              }
            });
    if (applied.gated()) {
      annotations.put(Keys.GATED, "true");
    }
    if (applied.ownTopology()) {
      annotations.put(Keys.OWN_TOPOLOGY, "true");
    }
    applied.groupFlag().ifPresent(flag -> annotations.put(Keys.GROUP_FLAG, flag.toString()));
    if (!applied.clique().isEmpty()) {
      annotations.put(Keys.BOUND_CLIQUE, applied.clique());
    }
    annotations.put(Keys.PROFILE, plan.profile().text());
    annotations.put(Keys.REASON, shortened(plan.reason()));
    if (plan.audit()) {
      annotations.put(
          Keys.AUDIT, shortened(plan.perContainer(PodAnnotations::assignments)) + beyondEnv(plan));
    }
    if (applied.isSettled()) {
      annotations.put(Keys.SETTLED, "true");
    }
    return annotations;
  }

  public static String shortened(String text) {
    return text.length() <= MAX_TEXT_LENGTH ? text : text.substring(0, MAX_TEXT_LENGTH - 3) + "...";
  }

  private static String assignments(ContainerPlan container) {
    return container.values().entrySet().stream()
        .map(entry -> entry.getKey().variable() + "=" + entry.getValue())
        .collect(joining(" "));
  }

  private static String beyondEnv(Plan plan) {
    var parts = new ArrayList<String>();
    List<Launch.ScriptEdit> edits =
        plan.containers().stream().flatMap(container -> container.scriptEdit().stream()).toList();
    if (edits.stream().anyMatch(Launch.ScriptEdit::inCommand)) {
      parts.add("command");
    }
    if (edits.stream().anyMatch(edit -> !edit.inCommand())
        || plan.containers().stream().anyMatch(ContainerPlan::appendsArgument)) {
      parts.add("args");
    }
    if (plan.shm().isPresent() || plan.containers().stream().anyMatch(plan::mountsConfFile)) {
      parts.add("volumeMounts");
    }
    if (!plan.placement().isEmpty()) {
      parts.add("affinity");
    }
    return parts.isEmpty() ? "" : "; would also change: " + String.join(", ", parts);
  }
}
