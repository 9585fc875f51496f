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
 * @param required the node selector, which must hold in addition to one of the terms
 * @param terms the terms of the required node affinity; empty if the pod has no such affinity
 */
public record NodeConstraints(
    List<LabelRequirement> required,
    List<Term> terms,
    List<Toleration> tolerations,
    Set<Trait> traits) {
  private static final String HOSTNAME = "kubernetes.io/hostname";

  /** Other facts about how the pod is scheduled. */
  public enum Trait {
    /** The pod waits under a scheduling gate, where a queue may still add to its constraints. */
    GATED,
    /** Kueue picks the pod's nodes from the job's template, which lacks what a webhook adds. */
    QUEUED,
    /** The pod has a required pod affinity term that does not select the pod itself. */
    REQUIRES_OTHER_PODS,
    /** The pod or its gang has its own constraint on how it is spread over racks or cliques. */
    OWN_TOPOLOGY
  }

  /** One of the alternatives of a node affinity. */
  public record Term(List<LabelRequirement> labels, List<LabelRequirement> fields) {}

  /** A toleration. An empty key, an empty effect or a missing value matches anything. */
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

  /**
   * Like {@link #allow}, but ignores requirements on labels other than gputopo's, because a machine
   * from a file has no other labels.
   */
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
   * Returns the constraints of the pod's whole job, by dropping those on the host and on the
   * degraded label. A rank that is pinned to a host still has peers on other hosts, and a node that
   * is degraded now may have been healthy when an earlier rank was placed.
   */
  public NodeConstraints onAnyHost() {
    return keeping(
        requirement ->
            !requirement.key().equals(HOSTNAME)
                && !requirement.key().equals(NodeLabel.DEGRADED.key()));
  }

  /**
   * Returns the weakest constraints that a gated pod can have had at its creation. All node
   * requirements are dropped, because those that its queue added cannot be told from the author's.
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
