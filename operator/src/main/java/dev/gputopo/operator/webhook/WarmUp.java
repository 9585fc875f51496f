package dev.gputopo.operator.webhook;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.operator.crd.PolicySchema;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.mutation.PodMutator;
import dev.gputopo.operator.mutation.pod.PodParser;
import dev.gputopo.operator.view.OfflineClusterView;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.SSLContext;

/**
 * Reviews a sample pod and its binding at start, so that the first real call need not load classes.
 */
public final class WarmUp {
  private static final String POD =
      """
      {"metadata":{"name":"warm-up","labels":{"ray.io/cluster":"a"}},"spec":{"containers":[{"name":"engine","command":["vllm","serve","model"],
      "env":[{"name":"A","value":"b"}],"resources":{"limits":{"nvidia.com/gpu":"2"}}},
      {"name":"script","command":["sh","-c","B=$(id); exec vllm serve $A \\"$B\\""],"resources":{"limits":{"nvidia.com/gpu":"2"}}}]}}
      """;
  private static final String TOPOLOGY =
      """
      {"version":1,"vendor":"nvidia","gpus":[{"index":0},{"index":1}],"links":[[],[0]]}
      """;

  /** This many reviews are enough for the JVM to compile the code that each review runs most. */
  private static final int REVIEWS = 20;

  private static final int CALLS = 10;

  private WarmUp() {}

  public static void run(KubernetesClient client, WebhookUrl url, SSLContext tls)
      throws InterruptedException {
    KubernetesSerialization json = client.getKubernetesSerialization();
    var cluster =
        new OfflineClusterView(
            List.of(PolicySchema.defaultPolicy()),
            NodeInfo.of("node", TopologyAnnotation.read(TOPOLOGY)));
    ObjectNode pod = json.convertValue(json.unmarshal(POD, Pod.class), ObjectNode.class);
    ObjectNode created = new PodMutator(cluster).atCreation(pod, "default").pod();
    var handler =
        new AdmissionHandler(cluster, (_, _, _, _) -> Optional.of(PodParser.info(created)));
    for (int round = 0; round < REVIEWS; round++) {
      handler.review(request("Pod", pod), Duration.ofMinutes(1));
      handler.review(request("Binding", pod), Duration.ofMinutes(1));
    }

    String review =
        pod.objectNode().set("request", request("Pod", pod).put("namespace", "default")).toString();
    try (HttpClient http =
        HttpClient.newBuilder().sslContext(tls).proxy(HttpClient.Builder.NO_PROXY).build()) {
      for (int call = 0; call < CALLS; call++) {
        http.send(
            HttpRequest.newBuilder(url.resolve(WebhookServer.ADMIT_PATH))
                .timeout(Duration.ofSeconds(20))
                .POST(HttpRequest.BodyPublishers.ofString(review))
                .build(),
            HttpResponse.BodyHandlers.discarding());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(
          "the webhook does not answer at " + url.resolve("") + ": " + e, e);
    }
  }

  private static ObjectNode request(String kind, ObjectNode object) {
    ObjectNode request =
        object.objectNode().put("uid", "warm-up").put("operation", "CREATE").put("dryRun", true);
    request.putObject("kind").put("kind", kind);
    return request.set("object", object);
  }
}
