package dev.gputopo.cli.doctor;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.Vendor;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.api.v1alpha1.PolicyStatus;
import dev.gputopo.operator.policy.Policy;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The cluster's policies, and what is wrong with them. */
final class PolicyChecks {
  private static final Map<String, String> BY_CONDITION =
      Map.of(
          "Shadowed=True",
          "policy-shadowed",
          "PlacementSupported=False",
          "policy-placement",
          "NodePoolsMatched=False",
          "policy-pools",
          "NodePoolsAgree=False",
          "policy-pools.disagree",
          "TakesEnforcedPods=True",
          "policy-audit-takeover",
          "UnknownFields=True",
          "policy-unknown-fields");

  private PolicyChecks() {}

  /** Returns the cluster's policies, or empty if their CRD is not installed. */
  static Optional<List<GpuTopologyPolicy>> stored(KubernetesClient client) {
    try {
      return Optional.of(client.resources(GpuTopologyPolicy.class).list().getItems());
    } catch (KubernetesClientException e) {
      if (e.getCode() != HttpURLConnection.HTTP_NOT_FOUND) {
        throw e;
      }
      return Optional.empty();
    }
  }

  /** Checks one policy. {@code namespaces} has the labels of each namespace, by its name. */
  static void run(
      GpuTopologyPolicy stored,
      Map<String, Map<String, String>> namespaces,
      Optional<List<PodSummary>> pods,
      Hits all) {
    Policy policy = Policy.of(stored);
    Hits hits = all.about("policy " + policy.name());
    int before = all.all().size();
    if (namespaces.values().stream().noneMatch(policy.spec().namespaceSelector()::matches)) {
      hits.add("policy-unmatched");
    } else {
      hits.addIf(
          !policy.selectsEveryPod()
              && pods.filter(
                      running ->
                          running.stream()
                              .noneMatch(
                                  pod ->
                                      pod.mayAskForGpus()
                                          && policy.selects(
                                              pod.labels(),
                                              () ->
                                                  namespaces.getOrDefault(
                                                      pod.namespace(), Map.of()))))
                  .isPresent(),
          "policy-unmatched.pods");
    }
    PolicyStatus status = stored.getStatus();
    if (status == null || status.observedGeneration() != stored.getMetadata().getGeneration()) {
      hits.add("policy-status");
    } else {
      fromStatus(status, hits);
    }
    hits.addIf(all.all().size() == before, policy.audits() ? "policy.audits" : "policy.ok");
  }

  /** Names the nodes whose GPUs no policy counts. That needs action once pods use them. */
  static void uncoveredVendors(
      Collection<Policy> policies, List<GpuNode> nodes, List<PodSummary> pods, Hits hits) {
    Set<String> busy =
        pods.stream()
            .filter(pod -> pod.gpus() > 1)
            .map(PodSummary::node)
            .collect(Collectors.toSet());
    for (Vendor vendor : Vendor.values()) {
      List<String> names =
          nodes.stream()
              .filter(
                  node -> node.topology().filter(machine -> machine.vendor() == vendor).isPresent())
              .map(GpuNode::name)
              .toList();
      if (!names.isEmpty()
          && policies.stream().noneMatch(policy -> policy.vendors().contains(vendor))) {
        hits.about(Excerpt.few(names))
            .add("policy-vendor", vendor.text() + ".com/gpu")
            .problemIf(names.stream().anyMatch(busy::contains));
      }
    }
  }

  private static void fromStatus(PolicyStatus status, Hits hits) {
    for (Condition condition : requireNonNullElse(status.conditions(), List.<Condition>of())) {
      Optional.ofNullable(BY_CONDITION.get(condition.getType() + "=" + condition.getStatus()))
          .ifPresent(key -> hits.add(key, condition.getMessage()));
    }
    PolicyStatus.Pods pods = status.pods();
    if (pods != null) {
      hits.addIf(
          pods.missed() > 0,
          "pods-missed",
          Plural.of(pods.missed(), "pod runs without its", "pods run without their"));
      hits.addIf(pods.outdated() > 0, "pods-outdated", Plural.of(pods.outdated(), "pod"));
    }
  }
}
