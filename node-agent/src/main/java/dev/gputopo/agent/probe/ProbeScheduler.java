package dev.gputopo.agent.probe;

import dev.gputopo.agent.health.AgentMetrics;
import dev.gputopo.agent.probe.nccl.NcclRequest;
import dev.gputopo.agent.publish.NodeClient;
import dev.gputopo.agent.scan.LocalTopologySource;
import dev.gputopo.agent.scan.ProbeStep;
import dev.gputopo.agent.scan.Scan;
import dev.gputopo.agent.source.ProbeStore;
import dev.gputopo.core.Keys;
import dev.gputopo.core.capture.facts.ProbeRecord;
import dev.gputopo.core.probe.NcclRun;
import dev.gputopo.core.probe.Probe;
import dev.gputopo.core.probe.ProbeResult;
import dev.gputopo.core.probe.Verdict;
import dev.gputopo.core.text.Digest;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the probes when they are due: once for each boot, driver and NCCL, and on request. That
 * happens before a round publishes, so a start-up taint stays until the findings are in the labels.
 */
public final class ProbeScheduler implements ProbeStep {
  private static final Logger LOG = LoggerFactory.getLogger(ProbeScheduler.class);
  private static final Prober.Request COPY_PROBES =
      new Prober.Request(Probe.copies(), List.of(), false);

  /** Runs a probe, stores what it finds, and says how it went. */
  private interface Attempt {
    ProbeSummary run() throws InterruptedException, IOException;
  }

  private final LocalTopologySource machine;
  private final ProbeStore store;
  private final Prober prober;
  private final Optional<NcclRequest> nccl;
  private final NodeClient own;
  private final ProbeReporter reporter;
  private final RetrySchedule copyRetries;
  private final RetrySchedule ncclRetries;

  /** Without {@code nccl}, the all-reduce probe is off. */
  public ProbeScheduler(
      LocalTopologySource machine,
      Prober prober,
      Optional<NcclRequest> nccl,
      NodeClient own,
      AgentMetrics metrics,
      LongSupplier nanoTime) {
    this.machine = machine;
    this.prober = prober;
    this.nccl = nccl;
    this.own = own;
    store = machine.probeStore();
    reporter = new ProbeReporter(own, metrics);
    copyRetries = new RetrySchedule(nanoTime);
    ncclRetries = new RetrySchedule(nanoTime);
  }

  @Override
  public Scan probeIfDue(Scan scan) throws InterruptedException {
    Optional<String> annotation = scan.found() == null ? Optional.empty() : request();
    if (annotation.isEmpty()) {
      return scan;
    }
    boolean requested = !annotation.get().isEmpty();
    String request = Digest.of(annotation.get(), 16);
    String task = scan.stamp() + " " + request;
    ProbeRecord stored = store.read(scan.stamp());
    boolean changed = stored.nccl().isPresent() && !usedConfiguredLibrary(stored.nccl().get());
    if (changed) {
      stored = stored.withoutNccl();
      save(stored);
    }
    try {
      if (isDue(stored.answered(), request, requested) && copyRetries.allows(task)) {
        prober.refuseAllocated(scan);
        attempt(copyRetries, task, () -> runCopyProbes(request));
        changed = true;
      }
      if (nccl.isPresent() && isNcclDue(stored, request, requested) && ncclRetries.allows(task)) {
        prober.refuseAllocated(scan);
        attempt(ncclRetries, task, () -> runNccl(nccl.get(), request));
        changed = true;
      }
    } catch (GpuBusyException e) {
      reporter.deferred(String.valueOf(e.getMessage()), requested);
    }
    return changed ? machine.scan() : scan;
  }

  /**
   * Returns whether the probes have not run yet or have a new request. Removing the annotation does
   * not count as a request.
   */
  private static boolean isDue(String answered, String request, boolean requested) {
    return answered.isEmpty() || (requested && !request.equals(answered));
  }

  private boolean isNcclDue(ProbeRecord stored, String request, boolean requested) {
    return isDue(stored.nccl().map(NcclRun::answered).orElse(""), request, requested);
  }

  private boolean usedConfiguredLibrary(NcclRun run) {
    return nccl.flatMap(NcclRequest::library)
        .flatMap(ProbeStore::fingerprint)
        .map(run.library().fingerprint()::equals)
        .orElse(true);
  }

  private void save(ProbeRecord record) {
    try {
      store.write(record);
    } catch (IOException e) {
      LOG.atWarn().addKeyValue("cause", e.toString()).log("the findings cannot be saved");
    }
  }

  private void attempt(RetrySchedule retries, String task, Attempt attempt)
      throws InterruptedException {
    ProbeSummary summary;
    try {
      summary = attempt.run();
    } catch (GpuBusyException e) {
      throw e;
    } catch (IOException | RuntimeException e) {
      summary = ProbeSummary.notRun(String.valueOf(e.getMessage()));
    }
    if (summary.finished()) {
      retries.succeeded();
    }
    reporter.report(summary, summary.finished() || retries.failed(task, summary.message()));
  }

  private ProbeSummary runCopyProbes(String request) throws InterruptedException, IOException {
    Prober.Outcome outcome = prober.run(COPY_PROBES, (_, _) -> {});
    List<Verdict> verdicts = outcome.findings().stream().map(ProbeResult::verdict).toList();
    // A test that could not be set up is tried again, unless that would repeat a hang.
    boolean finished = !verdicts.contains(Verdict.ERROR) || verdicts.contains(Verdict.BROKEN);
    ProbeRecord record = store.read(outcome.scan().stamp()).with(outcome.findings());
    store.write(finished ? record.answering(request) : record);
    return ProbeSummary.of(outcome, finished);
  }

  private ProbeSummary runNccl(NcclRequest options, String request)
      throws InterruptedException, IOException {
    Prober.NcclOutcome outcome = prober.runNccl(options, (_, _) -> {});
    store.write(store.read(outcome.scan().stamp()).with(outcome.run().answering(request)));
    return ProbeSummary.of(outcome);
  }

  /**
   * Returns the value of the Node's probe annotation, or "" if it has none. Returns empty if the
   * Node cannot be read.
   */
  private Optional<String> request() {
    try {
      return Optional.of(own.get().at("/metadata/annotations").path(Keys.PROBE).asText());
    } catch (KubernetesClientException e) {
      return Optional.empty();
    }
  }
}
