package dev.gputopo.operator.mutation.pod;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.operator.model.AppliedTuning;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Reads and removes what gputopo has put on a pod. */
public final class TuningMarks {
  /** The value of the group annotation on a pod that has the group label and is no rank. */
  public static final String NO_GROUP = "none";

  private static final List<String> LABELS = List.of(Keys.POLICY, Keys.GROUP, Keys.AUDITED);

  private static final Set<String> ANNOTATIONS =
      Set.of(
          Keys.PROFILE,
          Keys.REASON,
          Keys.SETTLED,
          Keys.AUDIT,
          Keys.GROUP_FLAG,
          Keys.CLAIMED,
          Keys.POLICY,
          Keys.GROUP,
          Keys.GROUP_OWNER,
          Keys.BOUND_CLIQUE,
          Keys.JOINS_CLIQUE,
          Keys.GATED,
          Keys.OWN_TOPOLOGY);

  private TuningMarks() {}

  /**
   * Returns the pod's labels without gputopo's own. If a policy's selector saw those, it could
   * match at creation and not at binding, or the reverse.
   */
  public static Map<String, String> authorsLabels(PodJson pod) {
    var labels = new HashMap<String, String>();
    pod.json()
        .at("/metadata/labels")
        .forEachEntry((key, value) -> labels.put(key.intern(), value.asText("")));
    LABELS.forEach(labels::remove);
    return Map.copyOf(labels);
  }

  static AppliedTuning read(PodJson pod) {
    var values = new LinkedHashMap<String, Map<Slot, String>>();
    for (ContainerJson container : pod.containers()) {
      Map<Slot, String> slots = PodSlots.values(pod, container);
      if (!slots.isEmpty()) {
        values.put(container.name(), slots);
      }
    }
    AppliedTuning.Step step =
        pod.hasAnnotation(Keys.SETTLED)
            ? AppliedTuning.Step.BINDING
            : pod.hasAnnotation(Keys.PROFILE)
                ? AppliedTuning.Step.CREATION
                : AppliedTuning.Step.NONE;
    boolean audited = pod.hasAnnotation(Keys.AUDIT) && values.isEmpty();
    String group = labelOrAnnotation(pod, Keys.GROUP);
    return new AppliedTuning(
        step,
        audited,
        labelOrAnnotation(pod, Keys.POLICY),
        step == AppliedTuning.Step.NONE || audited || group.equals(NO_GROUP) ? "" : group,
        pod.hasAnnotation(Keys.GROUP_FLAG)
            ? Optional.of(Boolean.parseBoolean(pod.annotation(Keys.GROUP_FLAG)))
            : Optional.empty(),
        Optional.of(pod.annotation(Keys.BOUND_CLIQUE))
            .filter(name -> name.matches("[0-9a-f.-]{37,47}"))
            .orElse(""),
        values,
        SharedMemory.isMounted(pod),
        pod.hasAnnotation(Keys.GATED),
        pod.hasAnnotation(Keys.OWN_TOPOLOGY));
  }

  /** Whether gputopo writes this annotation. */
  public static boolean isOurAnnotation(String key) {
    return ANNOTATIONS.contains(key)
        || (key.startsWith(Keys.PREFIX) && isContainerKey(key.substring(key.lastIndexOf('.') + 1)));
  }

  /**
   * Returns a copy of the pod as its author wrote it. The {@code ${GPUTOPO_ALL_REDUCE_FLAG:+...}}
   * that was added to a script stays, and expands to nothing.
   */
  public static PodJson removedFrom(PodJson mutated) {
    PodJson pod = mutated.copy();
    boolean addedArgument =
        pod.json()
            .at("/metadata/annotations")
            .propertyStream()
            .anyMatch(
                entry ->
                    entry.getKey().startsWith(Keys.PREFIX)
                        && entry.getKey().endsWith("." + Slot.ENGINE_FLAG.key()));
    pod.containers().forEach(container -> PodSlots.remove(container, addedArgument));
    if (pod.hasAnnotation(Keys.PROFILE)) {
      SharedMemory.remove(pod);
      ConfFileVolume.remove(pod);
    }
    removeCliqueAffinity(pod);
    pod.removeMetadata("labels", key -> LABELS.contains(key) && !mayBeSelectedOn(mutated, key));
    pod.removeMetadata("annotations", TuningMarks::isOurAnnotation);
    return pod;
  }

  /**
   * A label from a controller's template may be in its selector. If that label changed, the
   * controller would lose the pod and make another, without end.
   */
  private static boolean mayBeSelectedOn(PodJson pod, String label) {
    return pod.controllerUid()
        .filter(uid -> !(label.equals(Keys.GROUP) && uid.equals(pod.annotation(Keys.GROUP_OWNER))))
        .isPresent();
  }

  /** Prefers the annotation, which carries gputopo's value if the label could not be changed. */
  private static String labelOrAnnotation(PodJson pod, String key) {
    return pod.hasAnnotation(key)
        ? pod.annotation(key)
        : pod.json().at("/metadata/labels").path(key).asText("");
  }

  private static boolean isContainerKey(String key) {
    return Slot.isKey(key) || key.equals(RecordedReferences.KEY);
  }

  /**
   * Removes the affinity that gputopo added for a clique, because a copy of a pod may be in another
   * group or in none.
   */
  private static void removeCliqueAffinity(PodJson pod) {
    if (!pod.json().path("spec").has("affinity")) {
      return;
    }
    pod.removeItems(AffinityPaths.REQUIRED_POD_TERMS, term -> isOurs(pod, term));
    pod.removeItems(
        AffinityPaths.PREFERRED_POD_TERMS,
        weighted -> isOurs(pod, weighted.path("podAffinityTerm")));
    String clique = pod.annotation(Keys.JOINS_CLIQUE);
    for (JsonNode term : pod.json().at(AffinityPaths.REQUIRED_NODE_TERMS)) {
      if (term instanceof ObjectNode object && !clique.isEmpty()) {
        PodJson.removeItems(
            object,
            "matchExpressions",
            one ->
                one.path("key").asText().equals(NodeLabel.CLIQUE.key())
                    && PodJson.textList(one.path("values")).equals(List.of(clique)));
      }
    }
  }

  /**
   * Whether gputopo added this pod affinity term. Such a term selects the group label or, if that
   * label could not be changed, the controller's own labels.
   */
  private static boolean isOurs(PodJson pod, JsonNode term) {
    return term.path("topologyKey").asText().equals(NodeLabel.CLIQUE.key())
        && (term.at("/labelSelector/matchLabels").has(Keys.GROUP)
            || (pod.hasAnnotation(Keys.GROUP)
                && term.at("/labelSelector/matchExpressions/0/key").asText().equals(Keys.GROUP)));
  }
}
