package dev.gputopo.operator.report;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.ModeChoice;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.operator.cluster.KnownNode;
import dev.gputopo.operator.policy.GpuTopologyPolicy;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.policy.PolicySpec;
import dev.gputopo.operator.policy.PolicyStatus;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Works out a policy's status from the GPU nodes. */
final class StatusCalculator {
  private static final int MAX_NAMED_NODES = 3;

  private final GpuTopologyPolicy stored;
  private final Policy policy;
  private final List<KnownNode> nodes;

  StatusCalculator(GpuTopologyPolicy stored, List<KnownNode> nodes) {
    this.stored = stored;
    this.policy = Policy.of(stored);
    this.nodes = nodes;
  }

  PolicyStatus status() {
    Map<Profile, List<KnownNode>> byProfile =
        nodes.stream().collect(Collectors.groupingBy(this::profile));
    var counts = new LinkedHashMap<String, Integer>();
    for (Profile profile : Profile.values()) {
      counts.put(profile.text(), byProfile.getOrDefault(profile, List.of()).size());
    }
    return new PolicyStatus(
        stored.getMetadata().getGeneration(),
        counts,
        List.of(
            ready(),
            topologyKnown(byProfile.getOrDefault(Profile.UNKNOWN, List.of())),
            p2pWithheld(),
            placement()));
  }

  private Condition ready() {
    return policy.audits()
        ? condition("Ready", true, "Auditing", "New pods are annotated with what would change.")
        : condition("Ready", true, "Injecting", "New pods get the settings for their node.");
  }

  private Condition topologyKnown(List<KnownNode> unknown) {
    String type = "TopologyKnown";
    if (nodes.isEmpty()) {
      return condition(
          type, false, "NoGpuNodes", "No node offers GPUs or has a published topology.");
    }
    return unknown.isEmpty()
        ? condition(type, true, "AllNodesKnown", "Every GPU node has a profile.")
        : condition(
            type,
            false,
            "UnknownNodes",
            "Pods run on NCCL's defaults on "
                + named(unknown)
                + ": no usable topology, or GPUs that are shared or not NVIDIA's.");
  }

  private Condition p2pWithheld() {
    List<KnownNode> losing =
        nodes.stream()
            .filter(
                node ->
                    mode(node).mode() == Mode.AUTO
                        && node.shape().losesUnverifiedP2p(policy.spec().pcieP2P()))
            .toList();
    return losing.isEmpty()
        ? condition(
            "PcieP2PWithheld", false, "NoneWithheld", "No node loses PCIe P2P for want of proof.")
        : condition(
            "PcieP2PWithheld",
            true,
            "Unverified",
            "PCIe P2P is advertised but unverified on %s, and such P2P can hang; %s."
                .formatted(named(losing), Policy.TRUST_HINT));
  }

  private Condition placement() {
    return policy.spec().placement().sameClique() == PolicySpec.Strength.NONE
        ? condition("PlacementSupported", true, "Supported", "Every placement setting is acted on.")
        : condition(
            "PlacementSupported",
            false,
            "SameCliqueIgnored",
            "This release does not act on placement.sameClique.");
  }

  private Profile profile(KnownNode node) {
    return policy.rules().decide(node.shape(), policy.spec().minGpus(), mode(node)).profile();
  }

  private ModeChoice mode(KnownNode node) {
    return ModeChoice.among(node.override(), Mode.AUTO, Mode.AUTO, policy.spec().mode());
  }

  private Condition condition(String type, boolean holds, String reason, String message) {
    String status = holds ? "True" : "False";
    String since =
        Optional.ofNullable(stored.getStatus())
            .map(PolicyStatus::conditions)
            .orElse(List.of())
            .stream()
            .filter(
                previous -> type.equals(previous.getType()) && status.equals(previous.getStatus()))
            .flatMap(previous -> Stream.ofNullable(previous.getLastTransitionTime()))
            .findAny()
            .orElseGet(() -> Instant.now().truncatedTo(ChronoUnit.SECONDS).toString());
    return new Condition(
        since, message, stored.getMetadata().getGeneration(), reason, status, type);
  }

  private static String named(List<KnownNode> nodes) {
    String names =
        nodes.stream().map(KnownNode::name).sorted().limit(MAX_NAMED_NODES).collect(joining(", "));
    return nodes.size() > MAX_NAMED_NODES
        ? names + " and " + (nodes.size() - MAX_NAMED_NODES) + " more"
        : names;
  }
}
