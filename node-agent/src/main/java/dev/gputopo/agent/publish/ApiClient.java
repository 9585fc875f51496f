package dev.gputopo.agent.publish;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fabric8.kubernetes.api.model.StatusBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.fabric8.kubernetes.client.utils.HttpClientUtils;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;

/**
 * Plain JSON calls over fabric8's authenticated connection. Its typed client would load all of
 * Kubernetes' model classes, which costs memory on every node. A failure is thrown as {@link
 * KubernetesClientException}.
 */
public record ApiClient(HttpClient http, String url) implements AutoCloseable {
  private static final ObjectMapper JSON = new ObjectMapper();

  private static final int TIMEOUT_SECONDS = 10;

  public static ApiClient connect(Config config) {
    // Over HTTP/2 every retry would go down the same dead connection.
    config.setHttp2Disable(true);
    return new ApiClient(
        HttpClientUtils.getHttpClientFactory().newBuilder(config).build(), config.getMasterUrl());
  }

  /** Shares the client's connection. */
  public static ApiClient of(KubernetesClient client) {
    return new ApiClient(client.getHttpClient(), client.getMasterUrl().toString());
  }

  /** Returns empty if there is no such object. */
  public Optional<JsonNode> get(String path) {
    try {
      return Optional.of(send(request(path)));
    } catch (KubernetesClientException e) {
      if (e.getCode() == HttpURLConnection.HTTP_NOT_FOUND) {
        return Optional.empty();
      }
      throw e;
    }
  }

  public void create(String path, JsonNode object) {
    send(request(path).post("application/json", object.toString()));
  }

  /** Returns the patched object. */
  JsonNode patch(String path, PatchType type, JsonNode patch) {
    return send(request(path).patch(type.getContentType(), patch.toString()));
  }

  @Override
  public void close() {
    http.close();
  }

  private HttpRequest.Builder request(String path) {
    return http.newHttpRequestBuilder()
        .uri(url.replaceFirst("/$", "") + path)
        .timeout(TIMEOUT_SECONDS, TimeUnit.SECONDS);
  }

  private JsonNode send(HttpRequest.Builder request) {
    try {
      HttpResponse<byte[]> response = http.sendAsync(request.build(), byte[].class).get();
      byte[] body = requireNonNullElse(response.body(), new byte[0]);
      if (response.isSuccessful()) {
        return JSON.readTree(body);
      }
      String text = new String(body, UTF_8);
      throw new KubernetesClientException(
          new StatusBuilder()
              .withCode(response.code())
              .withMessage(
                  text.startsWith("{")
                      ? JSON.readTree(text).path("message").asText()
                      : "status " + response.code())
              .build());
    } catch (ExecutionException | IOException e) {
      Throwable cause = requireNonNullElse(e.getCause(), e);
      throw new KubernetesClientException("cannot reach the API server: " + cause, cause);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new KubernetesClientException("interrupted", e);
    }
  }
}
