package dev.gputopo.agent.deviceplugin;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gputopo.agent.health.AllocationMetrics;
import dev.gputopo.agent.publish.NodeEvents;
import dev.gputopo.core.text.Excerpt;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The plugin's logs, Events and metrics. Each change is reported once. */
public final class PluginReporter {
  private static final Logger LOG = LoggerFactory.getLogger(PluginReporter.class);

  private final NodeEvents events;
  private final AllocationMetrics metrics;
  private final Map<String, Map<String, String>> unhealthyByResource = new HashMap<>();
  private Optional<String> lastRefusal = Optional.empty();
  private String lastProblem = "";

  public PluginReporter(NodeEvents events, AllocationMetrics metrics) {
    this.events = events;
    this.metrics = metrics;
  }

  void registered(String resource) {
    lastProblem = "";
    LOG.atInfo().addKeyValue("resource", resource).log("registered with the kubelet");
  }

  void withdrew(String resource) {
    metrics.advertised(resource, 0, 0);
  }

  void cannotReachKubelet(Exception failure) {
    String problem =
        Excerpt.line(
            Stream.<Throwable>iterate(failure, Objects::nonNull, cause -> cause.getCause())
                .map(Throwable::getMessage)
                .distinct()
                .collect(joining(": ")));
    if (!problem.equals(lastProblem)) {
      LOG.atWarn()
          .addKeyValue("error", problem)
          .log("the device plugin is waiting for the kubelet");
    }
    lastProblem = problem;
  }

  void refuses(Optional<String> why) {
    metrics.refused(why.isPresent());
    if (why.isPresent() && !why.equals(lastRefusal)) {
      raise(
          NodeEvents.Reason.PLUGIN_REFUSED,
          "gputopo advertises no GPU here, because " + why.get() + ".");
    }
    lastRefusal = why;
  }

  void advertises(String resource, int devices, Map<String, String> unhealthy) {
    metrics.advertised(resource, devices - unhealthy.size(), unhealthy.size());
    Map<String, String> before =
        requireNonNullElse(unhealthyByResource.put(resource, unhealthy), Map.of());
    unhealthy.forEach(
        (id, why) -> {
          if (!why.equals(before.get(id))) {
            raise(
                NodeEvents.Reason.DEVICE_UNHEALTHY,
                "The %s device %s is not handed out: %s.".formatted(resource, id, why));
          }
        });
    before.keySet().stream()
        .filter(id -> !unhealthy.containsKey(id))
        .forEach(id -> LOG.atInfo().addKeyValue("device", id).log("healthy again"));
  }

  /**
   * Logs the message and raises the Event in the background, as the kubelet must hear of a fault
   * even while the API server is unreachable.
   */
  private void raise(NodeEvents.Reason reason, String message) {
    LOG.warn(message);
    Thread.startVirtualThread(() -> events.raise(reason, message));
  }
}
