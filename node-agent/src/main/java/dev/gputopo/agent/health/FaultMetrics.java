package dev.gputopo.agent.health;

import dev.gputopo.agent.source.FaultCounter;
import dev.gputopo.core.hardware.RecentFaults;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Gauge;

/**
 * The metrics of throttling and link errors. A series appears with its first rise, so a healthy
 * node has none.
 */
public final class FaultMetrics {
  private final Counter throttled;
  private final Counter linkErrors;
  private final Gauge lastFault;

  FaultMetrics(AgentMetrics metrics) {
    throttled =
        metrics.counter(
            "throttled_seconds_total",
            "How long a GPU was throttled by heat or a power brake.",
            "device",
            "kind");
    linkErrors =
        metrics.counter(
            "link_errors_total",
            "Errors of a GPU's NVLinks or PCIe link, or of an RDMA port.",
            "device",
            "kind");
    lastFault =
        metrics.gauge(
            "last_fault_timestamp_seconds",
            "When throttling or link errors last passed their limit.",
            "device",
            "kind");
  }

  public void rose(FaultCounter counter, long rise) {
    if (counter.kind().isThrottling()) {
      throttled.labelValues(counter.device(), counter.kind().text()).inc(rise / 1000.0);
    } else {
      linkErrors.labelValues(counter.device(), counter.kind().text()).inc(rise);
    }
  }

  public void found(RecentFaults.Fault fault) {
    lastFault
        .labelValues(fault.device(), fault.kind().text())
        .set((double) fault.last().getEpochSecond());
  }
}
