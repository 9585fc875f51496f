package dev.gputopo.e2e.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.gputopo.e2e.support.BareControlPlane;
import dev.gputopo.operator.certificate.ReloadableKeyManager;
import dev.gputopo.operator.certificate.ServingCertificate;
import dev.gputopo.operator.kube.Namespaces;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfiguration;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfigurationBuilder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.stream.Stream;

/**
 * The references: an API server without gputopo, whose namespaces each have another kind of
 * admission.
 */
final class Baselines implements AutoCloseable {
  static final String NONE = "none";
  static final String POLICY = "policy";
  static final String WEBHOOK = "webhook";

  /** Every API server that is compared has these, so that they differ in nothing else. */
  static final String[] SERVER_OPTIONS = {
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true"
  };

  final BareControlPlane lab = new BareControlPlane(SERVER_OPTIONS);

  private final HttpsServer server =
      HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 512);

  static {
    System.setProperty("sun.net.httpserver.nodelay", "true");
  }

  /** Both peers get the operator's own condition, and the patch that it gives this pod. */
  Baselines(MutatingWebhookConfiguration ours, JsonNode patch)
      throws IOException, InterruptedException {
    Stream.of(NONE, POLICY, WEBHOOK).forEach(lab::addNamespace);
    addPolicy(ours.getWebhooks().getFirst().getMatchConditions().getFirst().getExpression(), patch);
    addWebhook(ours, patch);
  }

  @Override
  public void close() {
    server.stop(0);
    lab.close();
  }

  private void addPolicy(String condition, JsonNode patch) {
    String operations =
        patch
            .valueStream()
            .map(
                step ->
                    "JSONPatch{op: %s, path: %s, value: %s}"
                        .formatted(step.get("op"), step.get("path"), cel(step.get("value"))))
            .collect(joining(", ", "[", "]"));
    String group = "/apis/admissionregistration.k8s.io/v1beta1/";
    lab.rest.post(
        group + "mutatingadmissionpolicies",
        """
        {"metadata": {"name": "fixed"}, "spec": {"reinvocationPolicy": "IfNeeded", "failurePolicy": "Fail",
         "matchConstraints": {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "%s"}},
           "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]},
         "matchConditions": [{"name": "gpus", "expression": %s}],
         "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": %s}}]}}
        """
            .formatted(POLICY, TextNode.valueOf(condition), TextNode.valueOf(operations)));
    lab.rest.post(
        group + "mutatingadmissionpolicybindings",
        "{\"metadata\": {\"name\": \"fixed\"}, \"spec\": {\"policyName\": \"fixed\"}}");
  }

  /** CEL wants the values of a literal to have one type. */
  private static String cel(JsonNode value) {
    return value.isObject()
        ? value
            .propertyStream()
            .map(field -> TextNode.valueOf(field.getKey()) + ": dyn(" + cel(field.getValue()) + ")")
            .collect(joining(", ", "{", "}"))
        : value.isArray()
            ? value.valueStream().map(Baselines::cel).collect(joining(", ", "[", "]"))
            : value.toString();
  }

  private void addWebhook(MutatingWebhookConfiguration ours, JsonNode patch) {
    var certificate = ServingCertificate.selfSigned("127.0.0.1", Instant.now(), Duration.ofDays(1));
    server.setHttpsConfigurator(
        new HttpsConfigurator(new ReloadableKeyManager(certificate).context()));
    server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
    List<String> patches =
        List.of(
            patch.toString(),
            "[{\"op\":\"add\",\"path\":\"/metadata/annotations\",\"value\":{\"a\":\"b\"}}]");
    var builder =
        new MutatingWebhookConfigurationBuilder().withNewMetadata().withName("idle").endMetadata();
    for (int step = 0; step < patches.size(); step++) {
      String encoded = Base64.getEncoder().encodeToString(patches.get(step).getBytes(UTF_8));
      server.createContext("/" + step, exchange -> answer(exchange, encoded));
      builder
          .addNewWebhookLike(ours.getWebhooks().get(step))
          .withNewClientConfig()
          .withUrl("https://127.0.0.1:" + server.getAddress().getPort() + "/" + step)
          .withCaBundle(certificate.caBundle())
          .endClientConfig()
          .withNewNamespaceSelector()
          .addToMatchLabels(Namespaces.NAME_LABEL, WEBHOOK)
          .endNamespaceSelector()
          .endWebhook();
    }
    server.start();
    lab.client.resource(builder.build()).create();
  }

  /** Parses nothing: the request's UID is the first in the text. */
  private static void answer(HttpExchange exchange, String patch) throws IOException {
    try (exchange) {
      String request = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
      int uid = request.indexOf("\"uid\":\"") + "\"uid\":\"".length();
      byte[] review =
          ("{\"apiVersion\":\"admission.k8s.io/v1\",\"kind\":\"AdmissionReview\",\"response\":{\"uid\":\""
                  + request.substring(uid, request.indexOf('"', uid))
                  + "\",\"allowed\":true,\"patchType\":\"JSONPatch\",\"patch\":\""
                  + patch
                  + "\"}}")
              .getBytes(UTF_8);
      exchange.getResponseHeaders().set("Content-Type", "application/json");
      exchange.sendResponseHeaders(200, review.length);
      exchange.getResponseBody().write(review);
    }
  }
}
