package dev.gputopo.agent;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.agent.health.AgentMetrics;
import dev.gputopo.agent.health.AgentMetrics.Result;
import dev.gputopo.agent.publish.NodeEvents.Reason;
import dev.gputopo.agent.publish.Publishers;
import dev.gputopo.agent.scan.Scan;
import dev.gputopo.agent.source.NoGpuRuntimeException;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.NodeTopology;
import java.time.Duration;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides, scan by scan, whether to publish, to keep the last good labels, to withdraw them, or to
 * idle.
 */
public final class TopologyReconciler {
  private static final Logger LOG = LoggerFactory.getLogger(TopologyReconciler.class);

  private static final int CALLS_NAMED = 3;

  private final Publishers publishers;
  private final AgentMetrics metrics;
  private final Duration withdrawAfter;
  private final LongSupplier nanoTime;

  private @Nullable Scan lastGood;

  /** When the scans stopped giving a topology to publish; null while they give one. */
  private @Nullable Long failingSince;

  private boolean failureReported;
  private String loggedCause = "";

  /** The labels stay through failed scans for the grace period {@code withdrawAfter}. */
  public TopologyReconciler(
      Publishers publishers, AgentMetrics metrics, Duration withdrawAfter, LongSupplier nanoTime) {
    this.publishers = publishers;
    this.metrics = metrics;
    this.withdrawAfter = withdrawAfter;
    this.nanoTime = nanoTime;
  }

  void reconcile(Scan scan) {
    NoGpuRuntimeException failure = scan.failure();
    if (failure == null) {
      found(scan);
    } else {
      foundNothing(failure);
    }
  }

  /**
   * Publishes the scan. Throws and changes nothing if the scan failed, or if NVML calls failed and
   * a topology is already published.
   */
  void reconcileOnce(Scan scan) {
    var _ = scan.capture();
    if (!scan.failedCalls().isEmpty() && publishers.holdsTopology()) {
      throw new NoGpuRuntimeException(
          NoGpuRuntimeException.Kind.FAILED,
          "the labels are left as they are, because " + Excerpt.few(scan.failedCalls()));
    }
    accept(scan);
  }

  /**
   * Handles a round that made no scan because of a driver upgrade. The labels stay for the whole
   * pause.
   */
  void paused(String why) {
    if (isNewCause(why)) {
      LOG.atInfo().addKeyValue("cause", why).log("not scanning; labels left as they are");
    }
    keepLabels();
    if (lastGood == null && !publishers.holdsTopology() && gracePeriodIsOver()) {
      expireTaint(why);
    }
  }

  private void found(Scan scan) {
    List<String> missing = missingSinceLastGood(scan);
    if (!missing.isEmpty() && !gracePeriodIsOver()) {
      failed(String.join("; ", missing));
    } else {
      accept(scan);
    }
  }

  /**
   * Returns what this scan could not read but the published topology may have. Publishing such a
   * scan would make the labels flap.
   */
  private List<String> missingSinceLastGood(Scan scan) {
    Scan before = lastGood;
    if (before != null) {
      return scan.gaps().size() > before.gaps().size() ? scan.gaps() : List.of();
    }
    // After a restart there is no earlier reading that could stand in for a failed call.
    List<String> missing =
        Stream.concat(scan.gaps().stream(), scan.failedCalls().stream().limit(CALLS_NAMED))
            .toList();
    return missing.isEmpty() || publishers.holdsTopology() ? missing : List.of();
  }

  private void accept(Scan scan) {
    Capture capture = scan.capture();
    metrics.succeeded(capture);
    if (lastGood == null || !capture.warnings().equals(lastGood.capture().warnings())) {
      capture.warnings().forEach(LOG::warn);
    }
    lastGood = scan;
    failingSince = null;
    publish(capture.topology());
    if (publishers.removeTaint()) {
      LOG.info("removed the start-up taint");
    }
    if (!scan.failedCalls().isEmpty()) {
      reportFailure(Excerpt.few(scan.failedCalls()), "NVML calls failed");
      return;
    }
    loggedCause = "";
    if (failureReported && scan.gaps().isEmpty()) {
      publishers.raise(
          Reason.RECOVERED, "The GPUs can be scanned again, and the labels are current.");
    }
    failureReported = false;
  }

  /**
   * Handles a scan that found no GPU. On a node that has never had labels, a missing GPU or driver
   * is not a failure: there is nothing to do yet.
   */
  private void foundNothing(NoGpuRuntimeException absence) {
    String why = absence.reason();
    if (absence.kind() == NoGpuRuntimeException.Kind.FAILED
        || lastGood != null
        || failureReported
        || publishers.holdsTopology()) {
      failed(why);
      return;
    }
    boolean noGpu = absence.kind() == NoGpuRuntimeException.Kind.NO_GPU;
    metrics.count(noGpu ? Result.NO_GPU : Result.NO_DRIVER);
    if (isNewCause(why)) {
      LOG.atInfo()
          .addKeyValue("cause", why)
          .log(noGpu ? "idle: there is no GPU to label" : "waiting for the GPU driver");
    }
    if (gracePeriodIsOver()) {
      expireTaint(why);
    }
  }

  private void failed(String why) {
    metrics.count(Result.FAILED);
    boolean expired = gracePeriodIsOver();
    reportFailure(why, expired ? "the scan failed" : "the scan failed; labels left as they are");
    if (expired) {
      withdraw(why);
      expireTaint(why);
    } else {
      keepLabels();
    }
  }

  /** Logs each new cause, and raises one Event until the scans recover. */
  private void reportFailure(String why, String logMessage) {
    if (isNewCause(why)) {
      LOG.atWarn().addKeyValue("cause", why).log(logMessage);
    }
    if (!failureReported) {
      failureReported =
          publishers.raise(
              Reason.SCAN_FAILED,
              "The GPU scan failed: %s. Any labels are kept for %d s."
                  .formatted(why, withdrawAfter.toSeconds()));
    }
  }

  private void keepLabels() {
    if (lastGood != null) {
      publish(lastGood.capture().topology());
    } else {
      metrics.reconciled(false, publishers.holdsTopology());
    }
  }

  private void publish(NodeTopology topology) {
    boolean wrote = publishers.publish(topology);
    metrics.reconciled(wrote, true);
    if (wrote) {
      LOG.atInfo().addKeyValue("labels", NodeLabel.of(topology)).log("published");
    }
  }

  private void withdraw(String why) {
    boolean wrote = publishers.withdraw();
    lastGood = null;
    metrics.withdrawn();
    metrics.reconciled(wrote, false);
    if (wrote) {
      LOG.atWarn().addKeyValue("cause", why).log("withdrew the labels");
      publishers.raise(
          Reason.WITHDRAWN,
          "The topology is withdrawn, so new pods keep NCCL's defaults: %s.".formatted(why));
    }
  }

  /** Removes the start-up taint without a topology, so that pods are not blocked for ever. */
  private void expireTaint(String why) {
    if (publishers.removeTaint()) {
      LOG.atWarn().addKeyValue("cause", why).log("removed the start-up taint without a topology");
      publishers.raise(
          Reason.TAINT_EXPIRED,
          "The start-up taint is removed, though no topology is known: %s.".formatted(why));
    }
  }

  /** Returns whether the grace period has passed. The first call after a good scan starts it. */
  private boolean gracePeriodIsOver() {
    long now = nanoTime.getAsLong();
    failingSince = requireNonNullElse(failingSince, now);
    return now - failingSince >= withdrawAfter.toNanos();
  }

  private boolean isNewCause(String cause) {
    boolean isNew = !cause.equals(loggedCause);
    loggedCause = cause;
    return isNew;
  }
}
