package dev.gputopo.operator.model;

import dev.gputopo.core.Keys;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.operator.api.v1alpha1.Selector;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Which nodes a pod can land on. Free capacity changes, so it is ignored.
 *
 * @param required the node selector, which must hold besides one of the terms
 * @param terms of the required node affinity; none where the pod has none
 */
public record NodeConstraints(
    List<LabelRequirement> required,
    List<Term> terms,
    List<Toleration> tolerations,
    Set<Trait> traits) {
  private static final String HOSTNAME = "kubernetes.io/hostname";

  /** What else the pod shows of how it is placed. */
  public enum Trait {
    /** It waits under a scheduling gate, where a queue may still add to its constraints. */
    GATED,
    /** Kueue picks its nodes, from a template that does not have what a webhook adds. */
    QUEUED,
    /** It has required affinity to pods that are not like itself. */
    REQUIRES_OTHER_PODS,
    /** It or its gang says how it is spread over racks or cliques. */
    OWN_TOPOLOGY
  }

  /** One of the alternatives of a node affinity. */
  public record Term(List<LabelRequirement> labels, List<LabelRequirement> fields) {}

  /** An empty key or effect stands for any, and so does a missing value. */
  public record Toleration(String key, Optional<String> value, String effect) {
    boolean tolerates(Taint taint) {
      return (key.isEmpty() || key.equals(taint.key()))
          && (effect.isEmpty() || effect.equals(taint.effect()))
          && value.map(taint.value()::equals).orElse(true);
    }
  }

  public boolean has(Trait trait) {
    return traits.contains(trait);
  }

  public boolean allow(NodeInfo node) {
    return LabelRequirement.allMatch(required, node.labels())
        && (terms.isEmpty()
            || terms.stream()
                .anyMatch(
                    term ->
                        LabelRequirement.allMatch(term.labels(), node.labels())
                            && LabelRequirement.allMatch(
                                term.fields(), Map.of("metadata.name", node.name()))))
        && (has(Trait.GATED)
            || node.taints().isEmpty()
            || node.taints().stream()
                .allMatch(taint -> tolerations.stream().anyMatch(one -> one.tolerates(taint))));
  }

  /** For a machine from a file, which has gputopo's labels and no others. */
  public boolean allowByOurLabels(NodeInfo machine) {
    return keeping(requirement -> requirement.key().startsWith(Keys.PREFIX)).allow(machine);
  }

  /** Whether no node could match both the pod's constraints and this selector. */
  public boolean ruleOut(Selector selector) {
    return ruleOut(LabelRequirement.of(selector));
  }

  /** Whether every node that the pod's constraints allow matches this selector. */
  public boolean imply(Selector selector) {
    return LabelRequirement.of(selector).stream()
        .allMatch(requirement -> ruleOut(List.of(requirement.negated())));
  }

  public NodeConstraints and(List<LabelRequirement> more) {
    return more.isEmpty()
        ? this
        : new NodeConstraints(
            Stream.concat(required.stream(), more.stream()).toList(), terms, tolerations, traits);
  }

  public NodeConstraints with(Trait trait) {
    return new NodeConstraints(
        required,
        terms,
        tolerations,
        Stream.concat(traits.stream(), Stream.of(trait)).collect(Collectors.toUnmodifiableSet()));
  }

  /**
   * Returns the constraints of the pod's whole job. A rank that is pinned to a host still has peers
   * on others, and a node that is degraded now may have been sound when an earlier rank was placed.
   */
  public NodeConstraints onAnyHost() {
    return keeping(
        requirement ->
            !requirement.key().equals(HOSTNAME)
                && !requirement.key().equals(NodeLabel.DEGRADED.key()));
  }

  /**
   * Returns the least that a gated pod can have had at its creation. What its queue added cannot be
   * told from the rest.
   */
  public NodeConstraints beforeQueue() {
    return keeping(_ -> false).with(Trait.GATED);
  }

  private NodeConstraints keeping(Predicate<LabelRequirement> kept) {
    return new NodeConstraints(
        required.stream().filter(kept).toList(),
        terms.stream()
            .map(term -> new Term(term.labels().stream().filter(kept).toList(), List.of()))
            .toList(),
        tolerations,
        traits);
  }

  private boolean ruleOut(List<LabelRequirement> others) {
    List<LabelRequirement> both = Stream.concat(required.stream(), others.stream()).toList();
    return terms.isEmpty()
        ? !LabelRequirement.canAllMatch(both.stream())
        : terms.stream()
            .noneMatch(
                term ->
                    LabelRequirement.canAllMatch(
                        Stream.concat(both.stream(), term.labels().stream())));
  }
}
