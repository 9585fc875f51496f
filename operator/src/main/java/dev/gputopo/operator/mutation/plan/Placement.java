package dev.gputopo.operator.mutation.plan;

import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.operator.api.v1alpha1.PolicySpec;
import dev.gputopo.operator.model.LabelRequirement;
import java.util.List;
import java.util.Optional;

/**
 * The affinity that a pod gets.
 *
 * @param sameClique how firmly it asks to be in one clique with the other ranks of its group
 * @param joinsClique the clique of its running peers, where it is required to join them
 */
public record Placement(
    List<NodeTerm> nodeTerms,
    PolicySpec.Strength sameClique,
    Optional<String> joinsClique,
    List<String> warnings) {
  static final Placement NONE =
      new Placement(List.of(), PolicySpec.Strength.NONE, Optional.empty(), List.of());

  /** One demand on the node's labels, and the field of {@code placement} that makes it. */
  public record NodeTerm(
      LabelRequirement requirement, PolicySpec.Strength strength, String field) {}

  public boolean isEmpty() {
    return nodeTerms.isEmpty();
  }

  /**
   * Returns the requirements that narrow the nodes that the pod can land on. The one on the
   * degraded label is left out, because a degraded node may recover.
   */
  List<LabelRequirement> required() {
    return nodeTerms.stream()
        .filter(term -> term.strength() == PolicySpec.Strength.REQUIRED)
        .map(NodeTerm::requirement)
        .filter(requirement -> !requirement.key().equals(NodeLabel.DEGRADED.key()))
        .toList();
  }
}
