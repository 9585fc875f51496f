package dev.gputopo.operator.mutation.apply;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.operator.api.v1alpha1.PolicySpec;
import dev.gputopo.operator.api.v1alpha1.Selector;
import dev.gputopo.operator.model.LabelRequirement;
import dev.gputopo.operator.mutation.plan.Group;
import dev.gputopo.operator.mutation.plan.Placement;
import dev.gputopo.operator.mutation.plan.Plan;
import dev.gputopo.operator.mutation.pod.AffinityPaths;
import dev.gputopo.operator.mutation.pod.PodJson;
import java.util.List;
import java.util.Map;

/** Adds a plan's affinity to a pod. A term that the pod already has is not added again. */
final class AffinityWriter {
  private static final int MAX_WEIGHT = 100;

  private final PodJson pod;
  private final List<Change> changes;

  private AffinityWriter(PodJson pod, List<Change> changes) {
    this.pod = pod;
    this.changes = changes;
  }

  static void write(Plan plan, PodJson pod, boolean keepsGroupLabel, List<Change> changes) {
    Placement placement = plan.placement();
    var writer = new AffinityWriter(pod, changes);
    placement.nodeTerms().forEach(writer::addNodeTerm);
    if (placement.sameClique() != PolicySpec.Strength.NONE) {
      writer.addPodTerm(plan.group().orElseThrow(), keepsGroupLabel, placement.sameClique());
    }
    placement.joinsClique().ifPresent(clique -> pod.annotate(Map.of(Keys.JOINS_CLIQUE, clique)));
  }

  private void addNodeTerm(Placement.NodeTerm term) {
    LabelRequirement requirement = term.requirement();
    ObjectNode expression =
        pod.json()
            .objectNode()
            .put("key", requirement.key())
            .put("operator", requirement.operator());
    requirement.values().forEach(value -> expression.withArrayProperty("values").add(value));
    ObjectNode alone = pod.json().objectNode();
    alone.putArray("matchExpressions").add(expression);
    if (term.strength() == PolicySpec.Strength.PREFERRED) {
      add(AffinityPaths.PREFERRED_NODE_TERMS, "", weighted("preference", alone), term.field());
      return;
    }
    // Node selector terms are alternatives, so the requirement is added to each of them.
    JsonNode terms = pod.json().at(AffinityPaths.REQUIRED_NODE_TERMS);
    for (int index = 0; index < Math.max(1, terms.size()); index++) {
      if (terms.isEmpty() || !AffinityPaths.isEmptyTerm(terms.get(index))) {
        add(
            AffinityPaths.REQUIRED_NODE_TERMS,
            "/" + index + "/matchExpressions",
            expression,
            term.field());
      }
    }
  }

  /**
   * Adds pod affinity to the clique of the group's other ranks. The first rank may go to any
   * clique.
   */
  private void addPodTerm(Group group, boolean keepsGroupLabel, PolicySpec.Strength strength) {
    ObjectNode term = pod.json().objectNode();
    ObjectNode selector = term.putObject("labelSelector");
    Map<String, String> labels = pod.labels();
    if (keepsGroupLabel
        && !group.id().equals(labels.get(Keys.GROUP))
        && Selector.hasAll(labels, group.identity())) {
      // The group label came from the template, so other groups have the same value. The term
      // selects the labels that identify this group instead.
      group.identity().forEach(selector.putObject("matchLabels")::put);
      selector
          .putArray("matchExpressions")
          .addObject()
          .put("key", Keys.GROUP)
          .put("operator", "Exists");
    } else {
      selector
          .putObject("matchLabels")
          .put(Keys.GROUP, labels.getOrDefault(Keys.GROUP, group.id()));
    }
    term.put("topologyKey", NodeLabel.CLIQUE.key());
    if (strength == PolicySpec.Strength.REQUIRED) {
      add(AffinityPaths.REQUIRED_POD_TERMS, "", term, "sameClique");
    } else {
      add(AffinityPaths.PREFERRED_POD_TERMS, "", weighted("podAffinityTerm", term), "sameClique");
    }
  }

  private ObjectNode weighted(String field, ObjectNode term) {
    return pod.json().objectNode().put("weight", MAX_WEIGHT).set(field, term);
  }

  private void add(String list, String below, ObjectNode item, String placementField) {
    ArrayNode items = pod.json().withArray(list + below);
    if (items.valueStream().noneMatch(item::equals)) {
      items.add(item);
      changes.add(
          new Change(
              (list + below).substring(1).replaceAll("/(\\d+)", "[$1]").replace('/', '.'),
              null,
              item.toString(),
              "the policy's placement." + placementField));
    }
  }
}
