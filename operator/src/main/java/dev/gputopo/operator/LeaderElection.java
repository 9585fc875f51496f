package dev.gputopo.operator;

import dev.gputopo.operator.installation.Installation;
import dev.gputopo.operator.installation.Leadership;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.extended.leaderelection.LeaderCallbacks;
import io.fabric8.kubernetes.client.extended.leaderelection.LeaderElectionConfig;
import io.fabric8.kubernetes.client.extended.leaderelection.LeaderElectionConfigBuilder;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Competes for the Lease until it is closed, and again after each loss. */
public final class LeaderElection implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LeaderElection.class);
  private static final Duration LEASE = Duration.ofSeconds(15);
  private static final Duration RETRY = Duration.ofSeconds(2);

  private final KubernetesClient client;
  private final Leadership leadership;
  private final LeaderElectionConfig config;
  private final Thread thread = Thread.ofVirtual().name("election").unstarted(this::run);

  public LeaderElection(
      KubernetesClient client, Installation installation, String podName, Leadership leadership) {
    this.client = client;
    this.leadership = leadership;
    config =
        new LeaderElectionConfigBuilder()
            .withName(installation.name())
            .withLock(
                new LenientLeaseLock(
                    installation.namespace(),
                    installation.name(),
                    podName + "_" + UUID.randomUUID(),
                    LEASE))
            .withLeaseDuration(LEASE)
            .withRenewDeadline(Duration.ofSeconds(10))
            .withRetryPeriod(RETRY)
            .withReleaseOnCancel()
            .withLeaderCallbacks(
                new LeaderCallbacks(
                    () -> {
                      LOG.info("leading");
                      leadership.gain();
                    },
                    leadership::lose,
                    _ -> {}))
            .build();
  }

  public void start() {
    thread.start();
  }

  public boolean hasDied() {
    return thread.getState() == Thread.State.TERMINATED;
  }

  /** Gives the Lease up, so that another replica leads at once. */
  @Override
  public void close() {
    thread.interrupt();
    try {
      thread.join(RETRY.toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void run() {
    while (true) {
      CompletableFuture<?> term = client.leaderElector().withConfig(config).build().start();
      try {
        try {
          term.get();
        } catch (ExecutionException e) {
          LOG.warn("the election failed, and starts again", e);
        }
        leadership.lose();
        LOG.info("no longer leading, and still admitting");
        Thread.sleep(RETRY);
      } catch (InterruptedException e) {
        leadership.lose();
        term.cancel(true);
        return;
      }
    }
  }
}
