package dev.gputopo.operator.webhook;

import dev.gputopo.core.Keys;
import dev.gputopo.operator.cache.ServerSideApply;
import dev.gputopo.operator.certificate.ServingCertificate;
import dev.gputopo.operator.kube.Namespaces;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookBuilder;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfiguration;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfigurationBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The MutatingWebhookConfiguration of an operator outside the cluster. For an operator in a pod,
 * the chart provides it.
 */
public final class WebhookRegistration implements AutoCloseable {
  public static final String NAME = "gputopo";
  public static final String FOR_PODS = "pods.gputopo.dev";
  private static final Logger LOG = LoggerFactory.getLogger(WebhookRegistration.class);

  /** Matches any extended resource or claim, because the policies decide which of them are GPUs. */
  private static final String ASKS_FOR_GPUS =
      """
      has(object.metadata.annotations) && ['gputopo.dev/gpus', 'gputopo.dev/profile'].exists(key, key in object.metadata.annotations) || \
      has(object.spec.containers) && object.spec.containers.exists(c, has(c.resources) && \
      (has(c.resources.claims) || has(c.resources.limits) && c.resources.limits.exists(name, name.contains('/'))))\
      """;

  /**
   * Matches only an update of a tuned pod that drops one of its values, or changes a list that
   * admission may have edited.
   */
  private static final String UNDOES_TUNING =
      """
      has(oldObject.metadata.annotations) && 'gputopo.dev/profile' in oldObject.metadata.annotations && ( \
      oldObject.metadata.annotations.exists(key, key.matches('^gputopo[.]dev/(profile|settled|.+[.].+)$') && \
      !object.metadata.?annotations[?key].hasValue()) || \
      object.spec.?affinity != oldObject.spec.?affinity || \
      object.spec.containers.map(c, [c.?command, c.?args]) != oldObject.spec.containers.map(c, [c.?command, c.?args]))\
      """;

  private final KubernetesClient client;
  private final WebhookUrl url;
  private final String caBundle;

  public WebhookRegistration(
      KubernetesClient client, WebhookUrl url, ServingCertificate certificate) {
    this.client = client;
    this.url = url;
    this.caBundle = certificate.caBundle();
  }

  public void register() {
    var configuration =
        new MutatingWebhookConfigurationBuilder()
            .withNewMetadata()
            .withName(NAME)
            .endMetadata()
            .addToWebhooks(
                webhook(FOR_PODS, 3, "CREATE", "pods")
                    // A later webhook may add the user's own variables, or another GPU container.
                    .withReinvocationPolicy("IfNeeded")
                    .addNewMatchCondition(ASKS_FOR_GPUS, "asks-for-gpus")
                    .build(),
                // Bindings cannot be filtered by their pod. While the operator hangs, every
                // binding in the cluster waits this long.
                webhook("bindings.gputopo.dev", 1, "CREATE", "pods/binding", "bindings").build(),
                webhook("updates.gputopo.dev", 3, "UPDATE", "pods")
                    .withNewObjectSelector()
                    .addNewMatchExpression()
                    .withKey(Keys.POLICY)
                    .withOperator("Exists")
                    .endMatchExpression()
                    .endObjectSelector()
                    .addNewMatchCondition(UNDOES_TUNING, "undoes-tuning")
                    .build())
            .build();
    client
        .resource(configuration)
        .fieldManager(ServerSideApply.FIELD_MANAGER)
        .forceConflicts()
        .serverSideApply();
  }

  /** Removes the configuration, unless another operator has taken it over. */
  @Override
  public void close() {
    try {
      var resource = client.resources(MutatingWebhookConfiguration.class).withName(NAME);
      MutatingWebhookConfiguration current = resource.get();
      if (current != null
          && current.getWebhooks().stream()
              .anyMatch(webhook -> caBundle.equals(webhook.getClientConfig().getCaBundle()))) {
        resource.delete();
      }
    } catch (KubernetesClientException e) {
      LOG.warn("could not remove the webhooks, which fail open: {}", e.getMessage());
    }
  }

  private MutatingWebhookBuilder webhook(
      String name, int timeoutSeconds, String operation, String... resources) {
    return new MutatingWebhookBuilder()
        .withName(name)
        .withAdmissionReviewVersions("v1")
        .withSideEffects("None")
        .withFailurePolicy("Ignore")
        .withTimeoutSeconds(timeoutSeconds)
        .withNewClientConfig()
        .withUrl(url.resolve(WebhookServer.ADMIT_PATH).toString())
        .withCaBundle(caBundle)
        .endClientConfig()
        .addNewRule()
        .withApiGroups("")
        .withApiVersions("v1")
        .withOperations(operation)
        .withScope("Namespaced")
        .withResources(resources)
        .endRule()
        .withNewNamespaceSelector()
        .addNewMatchExpression()
        .withKey(Namespaces.NAME_LABEL)
        .withOperator("NotIn")
        .withValues(Namespaces.EXCLUDED)
        .endMatchExpression()
        .endNamespaceSelector();
  }
}
