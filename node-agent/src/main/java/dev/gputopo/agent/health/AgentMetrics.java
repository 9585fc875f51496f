package dev.gputopo.agent.health;

import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.probe.AllReducePeers;
import dev.gputopo.core.topology.AllReduce;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.LowerCaseNamed;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Gauge;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The agent's metrics. */
public final class AgentMetrics {
  /** How a scan ended. */
  public enum Result implements LowerCaseNamed {
    OK,
    FAILED,
    NO_GPU,
    NO_DRIVER
  }

  /** How a run of the probes ended. */
  public enum ProbeResult implements LowerCaseNamed {
    PASSED,
    FAILED,
    DEFERRED
  }

  private final PrometheusRegistry registry = new PrometheusRegistry();

  private final Counter scans = counter("scans_total", "Scans, by how they ended.", "result");
  private final Counter probes =
      counter("probes_total", "Runs of the probes, by how they ended.", "result");
  private final Counter writes =
      counter("writes_total", "Rounds that changed the labels or the annotation.");
  private final Counter writeErrors =
      counter(
          "write_errors_total",
          "Rounds in which the Node or the feature file could not be read or written.");
  private final Gauge duration = gauge("scan_duration_seconds", "How long the last scan took.");
  private final Gauge lastSuccess =
      gauge("last_success_timestamp_seconds", "When a scan last succeeded; 0 for never.");
  private final Gauge sourceUp =
      gauge("source_up", "Whether a source that the last scan asked worked.", "source");
  private final Gauge published = gauge("published", "Whether a topology is published.");
  private final Gauge gpus = gauge("gpus", "GPUs in the last good scan.");
  private final Gauge degradedGpus =
      gauge("degraded_gpus", "GPUs in the last good scan that are degraded or lost.");
  private final Gauge degraded = gauge("degraded", "Whether the node has the degraded label.");
  private final Gauge fabricState =
      gauge("fabric_state", "1 for the state of the node's NVLink fabric, if it has one.", "state");
  private final Gauge failedCalls =
      gauge(
          "failed_nvml_calls",
          "NVML functions that failed in the last scan, counted for each GPU.");
  private final Gauge paused = gauge("paused", "Whether scans wait for a driver upgrade.");
  private final Gauge warnings = gauge("warnings", "Warnings of the last good scan.");
  private final Gauge allReduceGbytes =
      gauge(
          "allreduce_gbytes",
          "Measured bus bandwidth over all GPUs, in GB/s, under the chosen setting.",
          "shape");
  private final Gauge allReduceRuledOut =
      gauge(
          "allreduce_ruled_out",
          "NCCL settings that hung, crashed or gave wrong values in the probe.",
          "shape");

  private final AllocationMetrics allocation = new AllocationMetrics(this);
  private final FaultMetrics faults = new FaultMetrics(this);

  public AgentMetrics() {
    // The series start at 0, as increase() would miss the first failure of a series that appears
    // with it.
    Stream.of(Result.values()).forEach(result -> scans.initLabelValues(result.text()));
    Stream.of(ProbeResult.values()).forEach(result -> probes.initLabelValues(result.text()));
  }

  public PrometheusRegistry registry() {
    return registry;
  }

  public AllocationMetrics allocation() {
    return allocation;
  }

  public FaultMetrics faults() {
    return faults;
  }

  public void scanned(Duration took, Map<String, Boolean> sources, int failedNvmlCalls) {
    failedCalls.set(failedNvmlCalls);
    duration.set(took.toMillis() / 1000.0);
    sourceUp.clear();
    sources.forEach((source, up) -> sourceUp.labelValues(source).set(up ? 1 : 0));
  }

  public void count(Result result) {
    scans.labelValues(result.text()).inc();
  }

  public void succeeded(Capture capture) {
    count(Result.OK);
    lastSuccess.set((double) Instant.now().getEpochSecond());
    gpus.set(capture.topology().gpus().size());
    degradedGpus.set((double) capture.topology().gpus().stream().filter(Gpu::degraded).count());
    warnings.set(capture.warnings().size());
    degraded.set(capture.topology().degraded() ? 1 : 0);
    fabricState.clear();
    Optional.ofNullable(capture.topology().fabric())
        .ifPresent(fabric -> fabricState.labelValues(fabric.state().text()).set(1));
    allReduceGbytes.clear();
    allReduceRuledOut.clear();
    AllReduce measured = capture.topology().allReduce();
    if (measured != null) {
      String shape = AllReducePeers.shape(capture.topology());
      measured.gbytes().ifPresent(gbytes -> allReduceGbytes.labelValues(shape).set(gbytes));
      allReduceRuledOut.labelValues(shape).set(measured.ruledOut().size());
    }
  }

  public void withdrawn() {
    degraded.set(0);
    fabricState.clear();
  }

  public void paused(boolean isPaused) {
    paused.set(isPaused ? 1 : 0);
  }

  public void reconciled(boolean wrote, boolean holdsTopology) {
    writes.inc(wrote ? 1 : 0);
    published.set(holdsTopology ? 1 : 0);
  }

  public void probed(ProbeResult result) {
    probes.labelValues(result.text()).inc();
  }

  public void writeFailed() {
    writeErrors.inc();
  }

  Counter counter(String name, String help, String... labels) {
    return Counter.builder()
        .name("gputopo_agent_" + name)
        .help(help)
        .labelNames(labels)
        .withoutExemplars()
        .register(registry);
  }

  Gauge gauge(String name, String help, String... labels) {
    return Gauge.builder()
        .name("gputopo_agent_" + name)
        .help(help)
        .labelNames(labels)
        .withoutExemplars()
        .register(registry);
  }
}
