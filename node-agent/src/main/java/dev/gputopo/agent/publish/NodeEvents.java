package dev.gputopo.agent.publish;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Raises Events on the Node. An Event that cannot be raised is logged, and stops nothing. */
public record NodeEvents(NodeClient client) {
  private static final Logger LOG = LoggerFactory.getLogger(NodeEvents.class);
  private static final int MAX_MESSAGE_LENGTH = 1024;

  /** The reasons, which people filter and alert on. */
  public enum Reason {
    SCAN_FAILED("GpuScanFailed", "Warning"),
    WITHDRAWN("GpuTopologyWithdrawn", "Warning"),
    TAINT_EXPIRED("GpuStartupTaintExpired", "Warning"),
    PLUGIN_REFUSED("GpuPluginRefused", "Warning"),
    DEVICE_UNHEALTHY("GpuDeviceUnhealthy", "Warning"),
    PROBE_PASSED("GpuProbePassed", "Normal"),
    PROBE_FAILED("GpuProbeFailed", "Warning"),
    PROBE_DEFERRED("GpuProbeDeferred", "Normal"),
    RECOVERED("GpuScanRecovered", "Normal"),
    STRADDLE(Keys.STRADDLE_REASON, "Warning");

    public final String text;
    private final String type;

    Reason(String text, String type) {
      this.text = text;
      this.type = type;
    }
  }

  /** Raises an Event, and returns whether the API server accepted it. */
  public boolean raise(Reason reason, String message) {
    try {
      create(event(reason, message));
      return true;
    } catch (KubernetesClientException e) {
      LOG.atWarn()
          .addKeyValue("reason", reason.text)
          .addKeyValue("error", e.getMessage())
          .log("cannot raise an Event");
      return false;
    }
  }

  /** Returns an Event on the agent's own Node, the only object that it may raise one on. */
  public ObjectNode event(Reason reason, String message) {
    String now = Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
    ObjectNode event =
        JsonNodeFactory.instance
            .objectNode()
            .put("apiVersion", "v1")
            .put("kind", "Event")
            .put("type", reason.type)
            .put("reason", reason.text)
            .put("message", message.substring(0, Math.min(message.length(), MAX_MESSAGE_LENGTH)))
            .put("firstTimestamp", now)
            .put("lastTimestamp", now)
            .put("count", 1);
    event.putObject("source").put("component", "gputopo-agent").put("host", client.name());
    // The Events of cluster-scoped objects live in the default namespace.
    event.putObject("metadata").put("generateName", "gputopo-agent-").put("namespace", "default");
    event
        .putObject("involvedObject")
        .put("apiVersion", "v1")
        .put("kind", "Node")
        .put("name", client.name())
        .put("uid", client.get().at("/metadata/uid").asText());
    return event;
  }

  public void create(ObjectNode event) {
    client.server().create("/api/v1/namespaces/default/events", event);
  }
}
