package dev.gputopo.operator.reconciler;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.Keys;
import dev.gputopo.operator.api.v1alpha1.Selector;
import dev.gputopo.operator.cache.ClusterCache;
import dev.gputopo.operator.cache.NamespaceQuota;
import dev.gputopo.operator.cache.ResourceCache;
import dev.gputopo.operator.cache.ResourceQuery;
import dev.gputopo.operator.mutation.PodMutator;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.PolicyOverrideClusterView;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfiguration;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the pods whose creation the webhook missed. Nothing marks them, so every bound pod without
 * our label is looked at, once. Only the leader does that.
 */
public final class MissedPodDetector implements AutoCloseable {
  private static final ResourceQuery UNLABELLED =
      ResourceQuery.ACTIVE_PODS.withLabels("!" + Keys.POLICY).withFields("spec.nodeName!=");

  private record Verdict(String uid, Optional<MissedPod> missed) {}

  private final KubernetesClient client;
  private final ClusterCache cluster;
  private final String webhooksName;
  private final ResourceCache<Verdict> verdicts;

  public MissedPodDetector(KubernetesClient client, ClusterCache cluster, String webhooksName) {
    this.client = client;
    this.cluster = cluster;
    this.webhooksName = webhooksName;
    verdicts =
        cluster.newPodCache(
            "unlabelled-pods",
            UNLABELLED,
            this::judge,
            new NamespaceQuota<>(_ -> List.of(), verdict -> verdict));
  }

  /** Call this after the other caches have synced. */
  public void start() {
    verdicts.start();
  }

  Stream<MissedPod> missed() {
    return verdicts.values().stream().flatMap(verdict -> verdict.missed().stream());
  }

  void onMissed(Consumer<MissedPod> appears, Consumer<MissedPod> goes) {
    verdicts.onChange(
        (before, after) -> {
          Optional.ofNullable(before).flatMap(Verdict::missed).ifPresent(goes);
          Optional.ofNullable(after).flatMap(Verdict::missed).ifPresent(appears);
        });
  }

  @Override
  public void close() {
    verdicts.close();
  }

  private @Nullable Verdict judge(ObjectNode json, @Nullable Verdict before) {
    var pod = new PodJson(json);
    if (!pod.mayAskForGpus() || pod.isCutShort() || pod.annotations().containsKey(Keys.PROFILE)) {
      return null;
    }
    String uid = json.at("/metadata/uid").asText();
    if (before != null && before.uid().equals(uid)) {
      return before;
    }
    String namespace = json.at("/metadata/namespace").asText();
    return new Verdict(
        uid,
        policyThatWouldTune(json, namespace)
            .filter(_ -> isSentToTheWebhook(pod, namespace))
            .map(
                policy ->
                    new MissedPod(namespace, json.at("/metadata/name").asText(), uid, policy)));
  }

  /** A pod that is older than a policy has not been missed by it. */
  private Optional<String> policyThatWouldTune(ObjectNode pod, String namespace) {
    Instant created = Instant.parse(pod.at("/metadata/creationTimestamp").asText());
    List<Policy> older =
        cluster.storedPolicies.values().stream()
            .filter(
                policy ->
                    Instant.parse(policy.getMetadata().getCreationTimestamp()).isBefore(created))
            .map(Policy::of)
            .toList();
    try {
      return new PodMutator(new PolicyOverrideClusterView(cluster, older))
          .atCreation(pod, namespace)
          .result()
          .plan()
          .filter(plan -> !plan.audit())
          .map(plan -> plan.policy().name());
    } catch (BadInputException e) {
      // The pod exceeds a limit of admission, and its author got a warning about that.
      return Optional.empty();
    }
  }

  /**
   * Whether the pod webhook's selectors match the pod. The configuration is listed, because the
   * chart's RBAC does not allow a get.
   */
  private boolean isSentToTheWebhook(PodJson pod, String namespace) {
    return client
        .resources(MutatingWebhookConfiguration.class)
        .withField("metadata.name", webhooksName)
        .list()
        .getItems()
        .stream()
        .flatMap(configuration -> configuration.getWebhooks().stream().limit(1))
        .allMatch(
            webhook ->
                Selector.of(client, webhook.getNamespaceSelector())
                        .matches(cluster.namespaceLabels(namespace))
                    && Selector.of(client, webhook.getObjectSelector()).matches(pod.labels()));
  }
}
