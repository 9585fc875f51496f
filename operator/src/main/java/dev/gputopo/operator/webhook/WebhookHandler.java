package dev.gputopo.operator.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gputopo.operator.mutation.pod.PodJson;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpHeaderValue;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.jspecify.annotations.Nullable;

/**
 * Turns HTTP requests into reviews. When it answers with an HTTP error, the webhooks' failure
 * policy admits the pod unchanged.
 */
final class WebhookHandler extends Handler.Abstract {
  /** The time-out for a new connection's first request, and for the body of any request. */
  static final Duration REQUEST_TIMEOUT = Duration.ofSeconds(10);

  /**
   * This is longer than the 90 s for which the API server keeps an idle connection, so that it
   * never posts to a connection that is closing.
   */
  private static final Duration KEEP_ALIVE = Duration.ofMinutes(2);

  /** The API server sends the time for which it will wait, in whole seconds. */
  private static final Pattern TIMEOUT = Pattern.compile("(?:^|&)timeout=(\\d{1,2})s(?:&|$)");

  private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(3);

  /** The time that is reserved for the answer to reach the API server. */
  private static final Duration MARGIN = Duration.ofMillis(100);

  private static final String TEXT = "text/plain";

  private static final ObjectMapper JSON =
      new ObjectMapper(
          JsonFactory.builder()
              // Jackson's symbol table would keep a caller's long field names for good.
              .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
              .streamReadConstraints(
                  StreamReadConstraints.builder()
                      .maxNestingDepth(PodJson.MAX_DEPTH)
                      .maxNameLength(WebhookServer.MAX_BODY_BYTES)
                      .maxTokenCount(PodJson.MAX_TOKENS)
                      .build())
              .build());

  private record Answer(int status, String type, ByteBuffer body) {
    static Answer text(int status, @Nullable String text) {
      return new Answer(status, TEXT, UTF_8.encode(String.valueOf(text)));
    }
  }

  private final RequestBudget budget = new RequestBudget();
  private final AdmissionHandler admission;
  private final Supplier<Optional<String>> whyNotTuning;
  private volatile boolean keepsConnections = true;

  WebhookHandler(AdmissionHandler admission, Supplier<Optional<String>> whyNotTuning) {
    this.admission = admission;
    this.whyNotTuning = whyNotTuning;
  }

  /** How long the caller will wait, from the query of its request. */
  static Duration timeoutIn(@Nullable String query) {
    Matcher seconds = TIMEOUT.matcher(query == null ? "" : query);
    return seconds.find() ? Duration.ofSeconds(Long.parseLong(seconds.group(1))) : DEFAULT_TIMEOUT;
  }

  void endConnectionsAfterEachCall() {
    keepsConnections = false;
  }

  @Override
  public boolean handle(Request request, Response response, Callback callback) {
    EndPoint connection = request.getConnectionMetaData().getConnection().getEndPoint();
    connection.setIdleTimeout(REQUEST_TIMEOUT.toMillis());
    Answer answer;
    try {
      answer = answer(request);
    } catch (RefusedException e) {
      answer = Answer.text(e.status, e.getMessage());
    } catch (IOException e) {
      answer = Answer.text(408, "the request's body did not arrive");
    }
    if (keepsConnections && answer.status() == 200) {
      connection.setIdleTimeout(KEEP_ALIVE.toMillis());
    } else {
      // After a refusal, the API server's next connection may reach a replica that can answer.
      response.getHeaders().put(HttpHeader.CONNECTION, HttpHeaderValue.CLOSE);
    }
    response.setStatus(answer.status());
    response.getHeaders().put(HttpHeader.CONTENT_TYPE, answer.type());
    response.write(true, answer.body(), callback);
    return true;
  }

  private Answer answer(Request request) throws IOException, RefusedException {
    return switch (request.getMethod() + " " + request.getHttpURI().getPath()) {
      case "POST " + WebhookServer.ADMIT_PATH -> review(request);
      case "GET " + WebhookServer.HEALTH_PATH -> Answer.text(200, "ok");
      default ->
          Answer.text(
              404, "try POST " + WebhookServer.ADMIT_PATH + " or GET " + WebhookServer.HEALTH_PATH);
    };
  }

  private Answer review(Request request) throws IOException, RefusedException {
    long start = request.getBeginNanoTime();
    long deadline = start + timeoutIn(request.getHttpURI().getQuery()).minus(MARGIN).toNanos();
    try (RequestBudget.Share share = budget.open()) {
      byte[] body =
          share.read(
              Request.asInputStream(request),
              WebhookServer.MAX_BODY_BYTES,
              start + REQUEST_TIMEOUT.toNanos());
      Optional<String> stale = whyNotTuning.get();
      if (stale.isPresent()) {
        throw new RefusedException(503, stale.get());
      }
      share.awaitTurn(deadline);
      JsonNode review =
          admission.review(requestIn(body), Duration.ofNanos(deadline - System.nanoTime()));
      return new Answer(200, "application/json", ByteBuffer.wrap(JSON.writeValueAsBytes(review)));
    }
  }

  private static JsonNode requestIn(byte[] body) throws RefusedException {
    JsonNode request;
    try {
      request = JSON.readTree(body).path("request");
    } catch (IOException e) {
      throw new RefusedException(
          400, "the request is not JSON, is nested more than 200 deep, or has over 100,000 tokens");
    }
    if (!request.path("uid").isTextual()) {
      throw new RefusedException(400, "the request is not an AdmissionReview");
    }
    return request;
  }
}
