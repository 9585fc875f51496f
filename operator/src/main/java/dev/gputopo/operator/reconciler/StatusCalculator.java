package dev.gputopo.operator.reconciler;

import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.api.v1alpha1.PolicySpec;
import dev.gputopo.operator.api.v1alpha1.PolicyStatus;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.NodeGroups;
import io.fabric8.kubernetes.api.model.Condition;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Works out a policy's status from the GPU nodes. */
final class StatusCalculator {
  private final GpuTopologyPolicy stored;
  private final Policy policy;
  private final NodeGroups fleet;
  private final Conditions conditions;

  StatusCalculator(GpuTopologyPolicy stored, NodeGroups fleet) {
    this.stored = stored;
    this.policy = Policy.of(stored);
    // Nodes can change during the calculation, and the counts and the conditions must describe the
    // same nodes.
    this.fleet = fleet.snapshot();
    conditions =
        new Conditions(
            stored.getStatus() == null ? null : stored.getStatus().conditions(),
            stored.getMetadata().getGeneration());
  }

  PolicyStatus status(PolicyStatus.Pods pods, Collection<Policy> policies) {
    var counts = new LinkedHashMap<String, Integer>();
    for (Profile profile : Profile.values()) {
      counts.put(
          profile.text(), fleet.countWhoseKind(node -> isOurs(node) && profile(node) == profile));
    }
    var all =
        new ArrayList<>(
            List.of(
                ready(),
                topologyKnown(
                    fleet
                        .whoseKind(node -> isOurs(node) && profile(node) == Profile.UNKNOWN)
                        .toList()),
                p2pWithheld(),
                placement(),
                shadowed(policies)));
    unknownFields().ifPresent(all::add);
    policy
        .takesPodsToAudit(policies)
        .ifPresent(
            message -> all.add(conditions.of("TakesEnforcedPods", true, "AuditOutranks", message)));
    Map<String, Integer> byPool = null;
    if (!policy.pools().isEmpty()) {
      var pools = new NodePoolStatus(policy, fleet, conditions);
      byPool = pools.nodesByPool();
      all.add(pools.poolsMatched(byPool));
      all.add(pools.poolsAgree(byPool));
    }
    return new PolicyStatus(stored.getMetadata().getGeneration(), counts, byPool, pods, all);
  }

  private boolean isOurs(NodeInfo node) {
    return policy.isForGpusOf(node.shape());
  }

  /** Returns a condition only while the policy holds something that this release does not know. */
  private Optional<Condition> unknownFields() {
    List<String> unknown = stored.unknownFields();
    if (unknown.isEmpty()) {
      return Optional.empty();
    }
    int shown = Math.min(unknown.size(), 20);
    return Optional.of(
        conditions.of(
            "UnknownFields",
            true,
            "NewerThanOperator",
            "This operator does not know %s%s. The rest of the policy applies. Upgrade the operator."
                .formatted(
                    String.join(", ", unknown.subList(0, shown)),
                    shown < unknown.size() ? " and " + (unknown.size() - shown) + " more" : "")));
  }

  private Condition ready() {
    return policy.audits()
        ? conditions.of("Ready", true, "Auditing", "New pods are annotated with what would change.")
        : conditions.of("Ready", true, "Injecting", "New pods get the settings for their node.");
  }

  private Condition topologyKnown(List<NodeInfo> unknown) {
    String type = "TopologyKnown";
    if (fleet.countWhoseKind(this::isOurs) == 0) {
      return conditions.of(
          type, false, "NoGpuNodes", "No node offers GPUs or has a published topology.");
    }
    return unknown.isEmpty()
        ? conditions.of(type, true, "AllNodesKnown", "Every GPU node has a profile.")
        : conditions.of(
            type,
            false,
            "UnknownNodes",
            "Pods run on NCCL's defaults on "
                + Conditions.named(unknown)
                + ": no usable topology, or GPUs that are shared.");
  }

  private Condition p2pWithheld() {
    List<NodeInfo> losing =
        fleet
            .whoseKind(
                node ->
                    policy.modeOn(node.override()).mode() == Mode.AUTO
                        && shape(node).losesUnverifiedP2p(policy.spec().pcieP2P()))
            .toList();
    return losing.isEmpty()
        ? conditions.of(
            "PcieP2PWithheld", false, "NoneWithheld", "No node loses PCIe P2P for want of proof.")
        : conditions.of(
            "PcieP2PWithheld",
            true,
            "Unverified",
            "PCIe P2P is advertised but unverified on %s, and such P2P can hang; %s."
                .formatted(Conditions.named(losing), Policy.TRUST_HINT));
  }

  private Condition placement() {
    boolean needsCliques = policy.spec().placement().sameClique() != PolicySpec.Strength.NONE;
    return needsCliques && !fleet.hasCliques()
        ? conditions.of(
            "PlacementSupported",
            false,
            "NoCliques",
            "placement.sameClique is set, but no node is in a multi-node clique.")
        : conditions.of(
            "PlacementSupported", true, "Supported", "Every placement setting is acted on.");
  }

  private Condition shadowed(Collection<Policy> policies) {
    return policies.stream()
        .filter(other -> !other.name().equals(policy.name()) && other.shadows(policy))
        .min(Policy.PRECEDENCE)
        .map(
            winner ->
                conditions.of(
                    "Shadowed",
                    true,
                    "Outranked",
                    "No pod gets this policy: %s selects all of its pods, and wins by %s."
                        .formatted(
                            winner.name(),
                            winner.spec().priority() > policy.spec().priority()
                                ? "priority"
                                : "name")))
        .orElseGet(
            () ->
                conditions.of(
                    "Shadowed",
                    false,
                    "NotOutranked",
                    "No one policy takes all of this one's pods."));
  }

  private Profile profile(NodeInfo node) {
    return policy.profileOn(shape(node), node.override());
  }

  private NodeShape shape(NodeInfo node) {
    return node.shape().seenBy(policy.vendors());
  }
}
