package dev.gputopo.operator.helmhook;

import dev.gputopo.core.text.Plural;
import dev.gputopo.operator.cache.LiveClusterView;
import dev.gputopo.operator.kube.Names;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.reconciler.Conditions;
import dev.gputopo.operator.view.NodeGroups;
import dev.gputopo.operator.webhook.AdmissionHandler;
import io.fabric8.kubernetes.api.model.Binding;
import io.fabric8.kubernetes.api.model.BindingBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.fabric8.kubernetes.client.utils.URLUtils;
import java.net.HttpURLConnection;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;

/**
 * Checks for the two faults that go unnoticed because the webhooks fail open: an unreachable
 * webhook, and GPU nodes without a topology. It changes nothing.
 */
public record SelfTest(KubernetesClient client) {
  /** One check's outcome. */
  public record Result(boolean passed, String text) {}

  public List<Result> run(String namespace) throws InterruptedException {
    return List.of(webhook(namespace), nodes());
  }

  /**
   * Binds a pod in a dry run. A Binding is used because RBAC can restrict its creation to one pod
   * name, which RBAC cannot do for the creation of a pod.
   */
  private Result webhook(String namespace) throws InterruptedException {
    Binding binding =
        new BindingBuilder()
            .withNewMetadata()
            .withName(AdmissionHandler.SELF_TEST_POD)
            .endMetadata()
            .withNewTarget()
            .withKind("Node")
            .withName("none")
            .endTarget()
            .build();
    HttpClient http = client.getHttpClient();
    String url =
        URLUtils.join(
                client.getMasterUrl().toString(),
                "api/v1/namespaces",
                Names.namespace(namespace),
                "pods",
                AdmissionHandler.SELF_TEST_POD,
                "binding")
            + "?dryRun=All";
    HttpResponse<String> answer;
    try {
      answer =
          http.sendAsync(
                  http.newHttpRequestBuilder()
                      .uri(url)
                      .timeout(30, TimeUnit.SECONDS)
                      .post("application/json", client.getKubernetesSerialization().asJson(binding))
                      .build(),
                  String.class)
              .get();
    } catch (ExecutionException e) {
      throw new KubernetesClientException("the trial binding failed", e.getCause());
    }
    if (answer.headers("Warning").stream()
        .anyMatch(warning -> warning.contains(AdmissionHandler.SELF_TEST_ANSWER))) {
      return new Result(true, "the API server reaches the webhook");
    }
    if (answer.code() == HttpURLConnection.HTTP_FORBIDDEN
        || answer.code() == HttpURLConnection.HTTP_UNAUTHORIZED) {
      return new Result(
          false, "this account may not create pods/binding in the namespace " + namespace);
    }
    return new Result(
        false,
        "the API server does not reach the webhook, so no pod is tuned. Check that the operator is ready, that no firewall keeps the API server from its port, and that the namespace %s exists and is not excluded"
            .formatted(namespace));
  }

  private Result nodes() {
    NodeGroups fleet = new LiveClusterView(client).fleet();
    List<NodeInfo> unknown =
        fleet.whoseKind(node -> !node.isLabelled()).filter(NodeInfo::ready).toList();
    return unknown.isEmpty()
        ? new Result(
            true,
            Plural.of(fleet.countWhoseKind(NodeInfo::isLabelled), "node has", "nodes have")
                + " a topology, and no other ready node offers GPUs")
        : new Result(
            false,
            "GPUs but no topology on %s. See whether an agent runs there, and read its log"
                .formatted(Conditions.named(unknown)));
  }
}
