package dev.gputopo.cli.doctor;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.Keys;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.check.Hit;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.operator.api.v1alpha1.Selector;
import dev.gputopo.operator.certificate.Pem;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.webhook.WebhookRegistration;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhook;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfiguration;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Checks that the webhook is registered, that its certificate is valid, and that it changes a pod.
 */
record WebhookChecks(KubernetesClient client, MutatingWebhook webhook) {
  private static final String TRIAL_POD =
      """
      {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "gputopo-doctor-"},
       "spec": {"securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [{"name": "trial", "image": "trial", "resources": {},
         "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}]}}
      """;

  /** Finds the webhook for pods, whatever its configuration is named. */
  static Optional<WebhookChecks> find(KubernetesClient client) {
    return client.resources(MutatingWebhookConfiguration.class).list().getItems().stream()
        .flatMap(configuration -> configuration.getWebhooks().stream())
        .filter(found -> found.getName().equals(WebhookRegistration.FOR_PODS))
        .findFirst()
        .map(found -> new WebhookChecks(client, found));
  }

  boolean runsInTheCluster() {
    return webhook.getClientConfig().getService() != null;
  }

  boolean covers(Map<String, String> namespaceLabels) {
    return Selector.of(client, webhook.getNamespaceSelector()).matches(namespaceLabels);
  }

  /**
   * Judges the bundle that the API server trusts, so that no Secret is read. Only an answer to a
   * dry run proves that the certificate which the operator serves chains to it.
   */
  Hit certificate(Instant now, boolean answered, Hits hits) {
    List<X509Certificate> bundle;
    try {
      bundle =
          Pem.certificates(
              "the webhook's caBundle",
              requireNonNullElse(webhook.getClientConfig().getCaBundle(), ""));
    } catch (BadInputException e) {
      return hits.add("certificate.unreadable", String.valueOf(e.getMessage()));
    }
    if (bundle.isEmpty()) {
      return hits.add("certificate.missing");
    }
    Optional<X509Certificate> latest =
        bundle.stream()
            .filter(one -> answered || !one.getNotBefore().toInstant().isAfter(now))
            .max(Comparator.comparing(one -> one.getNotAfter().toInstant()));
    if (latest.isEmpty()) {
      return hits.add("certificate.early", bundle.getFirst().getNotBefore().toInstant());
    }
    Instant expiry = latest.get().getNotAfter().toInstant();
    // A certificate is renewed with a third of its life left. One in its last tenth shows that
    // renewal has failed.
    Instant overdue =
        expiry.minus(
            Duration.between(latest.get().getNotBefore().toInstant(), expiry).dividedBy(10));
    if (!now.isBefore(overdue)) {
      return hits.add("certificate", now.isBefore(expiry) ? "expires" : "expired", expiry);
    }
    return hits.add(answered ? "certificate.ok" : "certificate.untried", expiry);
  }

  /**
   * Creates a pod that a policy selects in a dry run, in the preferred namespace if a policy
   * applies there. Returns whether the webhook changed it.
   */
  boolean trial(
      List<Policy> policies,
      Map<String, Map<String, String>> namespaces,
      String preferred,
      Hits hits) {
    for (var namespace :
        namespaces.entrySet().stream()
            .filter(entry -> covers(entry.getValue()))
            .sorted(
                Comparator.comparing(
                        (Map.Entry<String, Map<String, String>> entry) ->
                            !entry.getKey().equals(preferred))
                    .thenComparing(Map.Entry::getKey))
            .toList()) {
      for (Policy policy : policies.stream().sorted(Policy.PRECEDENCE).toList()) {
        Map<String, String> labels = policy.spec().podSelector().example();
        if (!policy.resourceNames().isEmpty() && policy.selects(labels, namespace::getValue)) {
          return trial(
              namespace.getKey(),
              labels,
              policy.resourceNames().getFirst(),
              policies.stream().mapToInt(any -> any.spec().minGpus()).max().orElseThrow(),
              hits);
        }
      }
    }
    hits.add("webhook.no-trial");
    return false;
  }

  private boolean trial(
      String namespace, Map<String, String> labels, String resource, int gpus, Hits hits) {
    Pod pod = client.getKubernetesSerialization().unmarshal(TRIAL_POD, Pod.class);
    pod.getMetadata().setLabels(labels);
    pod.getSpec()
        .getContainers()
        .getFirst()
        .getResources()
        .setLimits(Map.of(resource, new Quantity(String.valueOf(gpus))));
    String policy;
    try {
      policy =
          client
              .resource(pod)
              .inNamespace(namespace)
              .dryRun()
              .create()
              .getMetadata()
              .getLabels()
              .get(Keys.POLICY);
    } catch (KubernetesClientException e) {
      if (e.getStatus() == null) {
        throw e;
      }
      hits.notChecked("webhook", Excerpt.line(e.getStatus().getMessage()));
      return false;
    }
    hits.add(
        policy == null ? "webhook.unchanged" : "webhook.ok", namespace, String.valueOf(policy));
    return policy != null;
  }
}
