package dev.gputopo.operator.reconciler;

import dev.gputopo.operator.cache.ApiErrors;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Objects;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Raises Kubernetes Events in the background, and retries while the API server is away. */
public final class EventRecorder implements AutoCloseable {
  /**
   * An Event to raise.
   *
   * @param key a word that forms the Event's name together with the object's UID. Replicas that use
   *     the same key therefore raise one Event between them
   */
  record Request(
      ObjectReference object, String key, boolean warning, String reason, String message) {
    Request {
      message = message.substring(0, Math.min(message.length(), MAX_MESSAGE_LENGTH));
    }
  }

  private static final int MAX_MESSAGE_LENGTH = 1024;

  private static final Logger LOG = LoggerFactory.getLogger(EventRecorder.class);
  private static final int TOO_MANY_REQUESTS = 429;

  private final KubernetesClient client;
  private final WorkQueue<Request> queue = new WorkQueue<>("create Events", this::create);

  public EventRecorder(KubernetesClient client) {
    this.client = client;
  }

  public void start() {
    queue.start();
  }

  void record(Request request) {
    queue.add(request);
  }

  @Override
  public void close() {
    queue.close();
  }

  private void create(Request request) {
    try {
      client.resource(event(request)).create();
    } catch (KubernetesClientException e) {
      if (e.getStatus() == null || e.getCode() >= TOO_MANY_REQUESTS) {
        throw e;
      }
      // A conflict means that another replica, or an earlier run, has raised it.
      if (e.getCode() != HttpURLConnection.HTTP_CONFLICT) {
        LOG.warn(
            "the Event {} on {} was refused: {}",
            request.reason(),
            request.object().getName(),
            ApiErrors.describe(e));
      }
    }
  }

  private static Event event(Request request) {
    String now = Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
    ObjectReference object = request.object();
    return new EventBuilder()
        .withNewMetadata()
        .withName("gputopo-" + request.key() + "." + object.getUid())
        // Kubernetes keeps the Events of cluster-scoped objects in "default".
        .withNamespace(Objects.requireNonNullElse(object.getNamespace(), "default"))
        .endMetadata()
        .withInvolvedObject(object)
        .withType(request.warning() ? "Warning" : "Normal")
        .withReason(request.reason())
        .withMessage(request.message())
        .withNewSource("gputopo-operator", null)
        .withFirstTimestamp(now)
        .withLastTimestamp(now)
        .withCount(1)
        .build();
  }
}
