package dev.gputopo.agent.probe;

import dev.gputopo.agent.health.AgentMetrics;
import dev.gputopo.agent.health.AgentMetrics.ProbeResult;
import dev.gputopo.agent.publish.NodeClient;
import dev.gputopo.agent.publish.NodeEvents;
import dev.gputopo.agent.publish.NodeEvents.Reason;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reports the agent's probes in its metrics, its log and Events on its Node. */
final class ProbeReporter {
  private static final Logger LOG = LoggerFactory.getLogger(ProbeReporter.class);

  private final NodeEvents events;
  private final AgentMetrics metrics;

  /** Whether the wait that was last reported was for a request; empty while nothing waits. */
  private Optional<Boolean> waiting = Optional.empty();

  ProbeReporter(NodeClient own, AgentMetrics metrics) {
    events = new NodeEvents(own);
    this.metrics = metrics;
  }

  /** Reports a run. A retry that ends as the previous one did is only counted in the metrics. */
  void report(ProbeSummary summary, boolean isNews) {
    waiting = Optional.empty();
    metrics.probed(
        switch (summary.status()) {
          case PASSED -> ProbeResult.PASSED;
          case FAILED -> ProbeResult.FAILED;
          case NOT_TESTED -> ProbeResult.DEFERRED;
        });
    if (isNews) {
      LOG.info(summary.message());
      events.raise(
          switch (summary.status()) {
            case PASSED -> Reason.PROBE_PASSED;
            case FAILED -> Reason.PROBE_FAILED;
            case NOT_TESTED -> Reason.PROBE_DEFERRED;
          },
          summary.message());
    }
  }

  /** A busy node is the usual case, so there is an Event only if someone asked for the probes. */
  void deferred(String why, boolean requested) {
    metrics.probed(ProbeResult.DEFERRED);
    if (!waiting.equals(Optional.of(requested))) {
      LOG.atInfo().addKeyValue("cause", why).log("the probes wait for the node to be idle");
      if (requested) {
        events.raise(
            Reason.PROBE_DEFERRED, "The probes wait for the node to be idle: " + why + ".");
      }
    }
    waiting = Optional.of(requested);
  }
}
