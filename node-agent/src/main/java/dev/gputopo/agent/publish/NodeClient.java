package dev.gputopo.agent.publish;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.text.Excerpt;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import org.jspecify.annotations.Nullable;

/** The one Node that an agent looks after. */
public final class NodeClient {
  private final ApiClient server;
  private final String name;
  private @Nullable JsonNode prefetched;

  public NodeClient(ApiClient server, String name) {
    this.server = server;
    this.name = name;
  }

  public NodeClient(KubernetesClient client, String name) {
    this(ApiClient.of(client), name);
  }

  public ApiClient server() {
    return server;
  }

  public String name() {
    return name;
  }

  /** Reads the Node at the start of a round, and keeps it for {@link #prefetchedOrGet}. */
  JsonNode prefetch() {
    prefetched = null;
    prefetched = get();
    return prefetched;
  }

  /**
   * Returns the prefetched Node, or else reads it. This saves a second read in a round without
   * changes. The prefetched Node is used only once.
   */
  JsonNode prefetchedOrGet() {
    JsonNode node = prefetched;
    prefetched = null;
    return node == null ? get() : node;
  }

  public JsonNode get() {
    return server
        .get(path())
        .orElseThrow(
            () ->
                new KubernetesClientException(
                    "there is no Node " + Excerpt.of(name) + " in this cluster"));
  }

  JsonNode patch(PatchType type, JsonNode patch) {
    String options =
        "?fieldManager="
            + NodePublisher.FIELD_MANAGER
            + (type == PatchType.SERVER_SIDE_APPLY ? "&force=true" : "");
    return server.patch(path() + options, type, patch);
  }

  public void patchStatus(JsonNode patch) {
    server.patch(
        path() + "/status?fieldManager=" + NodePublisher.FIELD_MANAGER,
        PatchType.STRATEGIC_MERGE,
        patch);
  }

  private String path() {
    return "/api/v1/nodes/" + name;
  }
}
