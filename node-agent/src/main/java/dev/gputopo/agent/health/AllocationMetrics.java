package dev.gputopo.agent.health;

import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Gauge;

/** The metrics of the allocation check and the device plugin. */
public final class AllocationMetrics {
  private final Gauge straddling;
  private final Counter reported;
  private final Gauge devices;
  private final Gauge refused;

  AllocationMetrics(AgentMetrics agent) {
    straddling =
        agent.gauge(
            "straddling_containers",
            "Containers whose GPUs straddle meshes although one could hold them.");
    reported = agent.counter("straddles_reported_total", "Events raised for such containers.");
    devices =
        agent.gauge("plugin_devices", "Devices that the plugin advertises.", "resource", "health");
    refused = agent.gauge("plugin_refused", "Whether the plugin refuses to register.");
  }

  public void straddling(int containers) {
    straddling.set(containers);
  }

  public void reportedOne() {
    reported.inc();
  }

  public void advertised(String resource, long healthy, long unhealthy) {
    devices.labelValues(resource, "healthy").set((double) healthy);
    devices.labelValues(resource, "unhealthy").set((double) unhealthy);
  }

  public void refused(boolean refuses) {
    refused.set(refuses ? 1 : 0);
  }
}
