package dev.gputopo.agent.publish;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.topology.Fabric;
import dev.gputopo.core.topology.NodeTopology;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the Node's {@code GpuLinksDegraded} condition. It writes only on a change. */
final class DegradedCondition {
  private static final Logger LOG = LoggerFactory.getLogger(DegradedCondition.class);
  private static final int MAX_REASONS = 5;

  private record State(String status, String reason, String message) {}

  private final NodeClient client;
  private boolean refusalLogged;

  DegradedCondition(NodeClient client) {
    this.client = client;
  }

  /** Updates the condition, given the Node as it was just read. Returns whether it wrote. */
  boolean publish(JsonNode node, NodeTopology topology) {
    State wanted = stateOf(topology);
    JsonNode current = find(node);
    String status = current.path("status").asText();
    if (wanted.equals(
        new State(status, current.path("reason").asText(), current.path("message").asText()))) {
      return false;
    }
    String now = Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
    return patch(
        JsonNodeFactory.instance
            .objectNode()
            .put("status", wanted.status())
            .put("reason", wanted.reason())
            .put("message", wanted.message())
            .put("lastHeartbeatTime", now)
            .put(
                "lastTransitionTime",
                status.equals(wanted.status())
                    ? current.path("lastTransitionTime").asText(now)
                    : now));
  }

  boolean remove(JsonNode node) {
    return !find(node).isMissingNode()
        && patch(JsonNodeFactory.instance.objectNode().put("$patch", "delete"));
  }

  private static State stateOf(NodeTopology topology) {
    List<String> reasons = topology.degradedReasons();
    if (!reasons.isEmpty()) {
      String more =
          reasons.size() > MAX_REASONS
              ? "; and %d more".formatted(reasons.size() - MAX_REASONS)
              : "";
      return new State(
          "True",
          "FaultFound",
          reasons.stream().limit(MAX_REASONS).collect(joining("; ", "", more)));
    }
    Fabric fabric = topology.fabric();
    if (fabric != null && fabric.state() == Fabric.State.PENDING) {
      return new State("Unknown", "FabricPending", "A GPU has not joined the NVLink fabric yet");
    }
    return topology.links() == null
        ? new State("Unknown", "LinksUnknown", "The links between the GPUs could not be read")
        : new State("False", "NoFaultFound", "The scan found no link that is down or slow");
  }

  private static JsonNode find(JsonNode node) {
    return node.at("/status/conditions")
        .valueStream()
        .filter(condition -> condition.path("type").asText().equals(NodeLabel.DEGRADED_CONDITION))
        .findFirst()
        .orElse(MissingNode.getInstance());
  }

  /** A strategic merge matches conditions by type, and leaves the kubelet's conditions alone. */
  private boolean patch(ObjectNode condition) {
    ObjectNode patch = JsonNodeFactory.instance.objectNode();
    patch
        .putObject("status")
        .putArray("conditions")
        .add(condition.put("type", NodeLabel.DEGRADED_CONDITION));
    try {
      client.patchStatus(patch);
      return true;
    } catch (KubernetesClientException e) {
      if (e.getCode() != HttpURLConnection.HTTP_FORBIDDEN) {
        throw e;
      }
      // A missing permission is only logged, as for Events: the labels and the removal of the taint
      // do not depend on it.
      if (!refusalLogged) {
        LOG.atWarn().addKeyValue("error", e.getMessage()).log("cannot write the Node's condition");
      }
      refusalLogged = true;
      return false;
    }
  }
}
