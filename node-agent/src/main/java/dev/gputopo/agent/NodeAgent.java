package dev.gputopo.agent;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.agent.health.AgentMetrics;
import dev.gputopo.agent.health.Health;
import dev.gputopo.agent.kubelet.GpuInventory;
import dev.gputopo.agent.kubelet.InventoryListener;
import dev.gputopo.agent.publish.DriverUpgrade;
import dev.gputopo.agent.scan.ProbeStep;
import dev.gputopo.agent.scan.Scan;
import dev.gputopo.agent.scan.ScanSchedule;
import dev.gputopo.agent.scan.TopologySource;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The agent's loop. No error ends it, and stopping leaves the labels in place. */
public final class NodeAgent implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NodeAgent.class);

  private final DriverUpgrade upgrade;
  private final TopologySource source;
  private final ProbeStep probes;
  private final TopologyReconciler reconciler;
  private final Consumer<Scan> faults;
  private final List<InventoryListener> listeners;
  private final AgentMetrics metrics;
  private final Health health;
  private Optional<String> lastWriteError = Optional.empty();

  /** Creates an agent that only scans and publishes. */
  public NodeAgent(
      TopologySource source, TopologyReconciler reconciler, AgentMetrics metrics, Health health) {
    this(
        new DriverUpgrade(Optional.empty(), System::nanoTime),
        source,
        ProbeStep.NONE,
        reconciler,
        _ -> {},
        List.of(),
        metrics,
        health);
  }

  /** Closing the agent closes the listeners. */
  public NodeAgent(
      DriverUpgrade upgrade,
      TopologySource source,
      ProbeStep probes,
      TopologyReconciler reconciler,
      Consumer<Scan> faults,
      List<InventoryListener> listeners,
      AgentMetrics metrics,
      Health health) {
    this.upgrade = upgrade;
    this.source = source;
    this.probes = probes;
    this.reconciler = reconciler;
    this.faults = faults;
    this.listeners = listeners;
    this.metrics = metrics;
    this.health = health;
  }

  /** Scans and publishes once. Throws if the scan fails, and then leaves the labels unchanged. */
  public void publishOnce() throws InterruptedException {
    reconciler.reconcileOnce(probes.probeIfDue(source.scan()));
  }

  /** Runs until interrupted. */
  public void run(Duration interval) throws InterruptedException {
    var schedule = new ScanSchedule(interval, new Random());
    while (true) {
      Thread.sleep(schedule.after(round()));
    }
  }

  public ScanSchedule.Outcome round() throws InterruptedException {
    Optional<String> pause = upgrade.inProgress();
    metrics.paused(pause.isPresent());
    if (pause.isPresent()) {
      publish(() -> reconciler.paused(pause.get()));
      notifyListeners(Optional.empty());
      return ScanSchedule.Outcome.NO_DRIVER_YET;
    }
    Scan scan = probe(scan());
    boolean published = publish(() -> reconciler.reconcile(scan));
    notifyListeners(GpuInventory.of(scan));
    faults.accept(scan);
    if (!published) {
      return ScanSchedule.Outcome.CANNOT_PUBLISH;
    }
    return scan.awaitsDriver() ? ScanSchedule.Outcome.NO_DRIVER_YET : ScanSchedule.Outcome.DONE;
  }

  @Override
  public void close() {
    listeners.forEach(InventoryListener::close);
  }

  private Scan scan() throws InterruptedException {
    long start = System.nanoTime();
    try {
      Scan scan = source.scan();
      metrics.scanned(
          Duration.ofNanos(System.nanoTime() - start), scan.sourcesUp(), scan.failedCalls().size());
      return scan;
    } catch (RuntimeException e) {
      return Scan.failed(
          e instanceof BadInputException ? String.valueOf(e.getMessage()) : e.toString());
    }
  }

  private Scan probe(Scan scan) throws InterruptedException {
    try {
      return probes.probeIfDue(scan);
    } catch (RuntimeException e) {
      LOG.atWarn().addKeyValue("error", e.toString()).log("the probes failed");
      return scan;
    }
  }

  /** Returns whether the write succeeded. A repeated error is logged once. */
  private boolean publish(Runnable write) {
    Optional<String> error = Optional.empty();
    try {
      write.run();
    } catch (RuntimeException e) {
      error = Optional.of(Excerpt.line(requireNonNullElse(e.getMessage(), e.toString())));
      metrics.writeFailed();
      if (!error.equals(lastWriteError)) {
        LOG.atWarn()
            .addKeyValue("error", error.get())
            .log("cannot publish; labels left as they are");
      }
    }
    lastWriteError = error;
    health.roundEnded(error);
    return error.isEmpty();
  }

  private void notifyListeners(Optional<GpuInventory> found) {
    listeners.forEach(listener -> listener.scanned(found));
  }
}
