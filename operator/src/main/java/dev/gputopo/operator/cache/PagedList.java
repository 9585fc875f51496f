package dev.gputopo.operator.cache;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Lists objects page by page, with only one object in memory at a time. fabric8's own list holds a
 * whole page, and a page of large pods does not fit in the heap.
 *
 * <p>Each object is complete except for {@code metadata.managedFields} and {@code status.images}.
 * Any failure is a {@link KubernetesClientException}. The client's request time-out applies.
 */
public final class PagedList {
  static final long PAGE_SIZE = 500;

  private static final Duration NO_TIMEOUT = Duration.ofDays(1);

  /** Where a page ended. {@code next} is empty on the last page. */
  record PageEnd(String resourceVersion, String next) {}

  private PagedList() {}

  public static <T> List<T> map(
      KubernetesClient client, ResourceQuery query, Function<ObjectNode, T> mapper) {
    var items = new ArrayList<T>();
    forEach(client, query, object -> items.add(mapper.apply(object)));
    return items;
  }

  public static void forEach(
      KubernetesClient client, ResourceQuery query, Consumer<ObjectNode> action) {
    Duration timeout = requestTimeout(client);
    String next = "";
    do {
      next = page(client, query, next, timeout, action).next();
    } while (!next.isEmpty());
  }

  static Duration requestTimeout(KubernetesClient client) {
    int millis = client.getConfiguration().getRequestTimeout();
    return millis > 0 ? Duration.ofMillis(millis) : NO_TIMEOUT;
  }

  static PageEnd page(
      KubernetesClient client,
      ResourceQuery query,
      String from,
      Duration timeout,
      Consumer<ObjectNode> action) {
    String url =
        "%s?labelSelector=%s&fieldSelector=%s&limit=%s&continue=%s"
            .formatted(
                query.path(),
                encode(query.labels()),
                encode(query.fields()),
                PAGE_SIZE,
                encode(from));
    try (ResponseStream body = ResponseStream.get(client, url, timeout);
        JsonParser parser = ResourceJson.MAPPER.createParser(body)) {
      PageEnd end = read(parser, action);
      // A connection is reused only if its response has been read to the end.
      parser.nextToken();
      return end;
    } catch (IOException e) {
      throw new KubernetesClientException("cannot list " + query.plural(), e);
    }
  }

  private static PageEnd read(JsonParser parser, Consumer<ObjectNode> action) throws IOException {
    JsonNode metadata = MissingNode.getInstance();
    parser.nextToken();
    for (String field = parser.nextFieldName(); field != null; field = parser.nextFieldName()) {
      parser.nextToken();
      if (field.equals("metadata")) {
        metadata = ResourceJson.tree(parser);
      } else if (field.equals("items") && parser.isExpectedStartArrayToken()) {
        while (parser.nextToken() == JsonToken.START_OBJECT) {
          action.accept(ResourceJson.read(parser));
        }
      } else {
        parser.skipChildren();
      }
    }
    if (!metadata.has("resourceVersion")) {
      throw new IOException("the response is not a Kubernetes list");
    }
    return new PageEnd(
        metadata.path("resourceVersion").asText(), metadata.path("continue").asText());
  }

  private static String encode(String text) {
    return URLEncoder.encode(text, UTF_8);
  }
}
