package dev.gputopo.operator;

import dev.gputopo.operator.certificate.CertificateRotator;
import dev.gputopo.operator.installation.Installation;
import dev.gputopo.operator.webhook.WebhookUrl;
import io.fabric8.kubernetes.client.Config;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One replica of the operator in a cluster. Every replica admits pods, and one of them leads. */
public final class InClusterOperator implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(InClusterOperator.class);

  /**
   * By default, a replica stops tuning pods after this long without contact with the API server.
   */
  public static final int MAX_CACHE_AGE_SECONDS = 120;

  /** A Lease request times out early enough for a second attempt before the renewal deadline. */
  private static final Duration LEASE_TIMEOUT = Duration.ofSeconds(5);

  private final CloseableStack parts = new CloseableStack();
  private final OperatorComponents components;
  private final CertificateRotator certificates;
  private final LeaderElection election;
  private volatile boolean started;
  private volatile boolean stopping;

  /** Opens the webhook's port on every address. */
  public InClusterOperator(
      Config config, Installation installation, String podName, int port, Duration maxCacheAge) {
    components =
        new OperatorComponents(
            parts,
            config,
            new InetSocketAddress(port),
            new WebhookUrl("127.0.0.1", port),
            installation.name(),
            maxCacheAge);
    certificates =
        parts.own(
            new CertificateRotator(
                components.client, components.informers, installation, components.tls));
    election =
        parts.own(
            new LeaderElection(
                components.clientWithoutRetries(LEASE_TIMEOUT),
                installation,
                podName,
                components.leadership));
  }

  public void start() throws InterruptedException {
    components.warmUp();
    components.cluster.start();
    certificates.start();
    components.cluster.awaitSync();
    components.startReconcilers();
    started = true;
    LOG.info("the caches are filled");
    // A policy must not show Ready before the API server can call the webhook.
    while (certificates.whyNotReady().isPresent() && !stopping) {
      Thread.sleep(100);
    }
    if (!stopping) {
      election.start();
    }
  }

  public Optional<String> whyNotReady() {
    if (stopping) {
      return Optional.of("stopping");
    }
    return components
        .cluster
        .whyNotSynced()
        .or(() -> started ? Optional.empty() : Optional.of("starting"))
        .or(certificates::whyNotReady)
        .or(components.cluster::whyStale);
  }

  /**
   * Names a part that has stopped, and that a restart would bring back. An unreachable API server
   * does not count, because a restart would not help.
   */
  public Optional<String> whyNotAlive() {
    if (stopping) {
      return Optional.empty();
    }
    if (election.hasDied()) {
      return Optional.of("the leader election has stopped");
    }
    return certificates.hasDied()
        ? Optional.of("certificate rotation has stopped")
        : components.whyNotAlive();
  }

  public PrometheusRegistry metrics() {
    return components.metrics.registry();
  }

  /**
   * Reports this replica as not ready, gives up the Lease, and keeps answering for the given time.
   * Calls keep arriving until every proxy has dropped this pod, and a refused call would leave a
   * pod untuned.
   */
  public void drain(Duration time) throws InterruptedException {
    boolean wasReady = whyNotReady().isEmpty();
    stopping = true;
    components.server.endConnectionsAfterEachCall();
    election.close();
    if (wasReady) {
      LOG.info("stopping in {} s", time.toSeconds());
      Thread.sleep(time);
    }
  }

  @Override
  public void close() {
    stopping = true;
    // The server stops first, while the caches can still answer its last calls.
    components.server.close();
    parts.close();
  }
}
