package dev.gputopo.operator.reconciler;

import dev.gputopo.core.Backoff;
import dev.gputopo.operator.cache.FailureLog;
import dev.gputopo.operator.cache.ResourceCache;
import dev.gputopo.operator.cache.ServerSideApply;
import dev.gputopo.operator.installation.Leadership;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.config.Cloner;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.processing.Controller;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.retry.GenericRetry;
import java.time.Duration;
import java.util.Collections;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs one reconciler while this replica leads, in a new SDK {@link Operator} for each term. The
 * SDK's own election is not used, because it ends the process when the Lease is lost, and this
 * process must go on admitting.
 *
 * <p>The SDK watches the primary resource itself, with no watchdog. So its {@code Operator} is also
 * replaced when the shared cache has had to list again, or keeps holding changes that the SDK's
 * informer has not seen.
 */
public final class LeaderController<P extends HasMetadata> implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LeaderController.class);
  private static final Duration TICK = Duration.ofMillis(200);
  private static final int TICKS_BETWEEN_COMPARISONS = 25;

  /** The reconcilers do not modify their argument, and a copy would lose its unknown fields. */
  private static final Cloner NO_COPY =
      new Cloner() {
        @Override
        public <R extends HasMetadata> R clone(R object) {
          return object;
        }
      };

  private final KubernetesClient client;
  private final Leadership leadership;
  private final ResourceCache<P> primaries;
  private final Reconciler<P> reconciler;
  private final FailureLog failures;
  private final Thread thread;

  /**
   * Creates a controller that is not started yet.
   *
   * @param primaries the shared cache of the reconciler's resource
   */
  public LeaderController(
      KubernetesClient client,
      Leadership leadership,
      ResourceCache<P> primaries,
      Reconciler<P> reconciler) {
    this.client = client;
    this.leadership = leadership;
    this.primaries = primaries;
    this.reconciler = reconciler;
    failures = new FailureLog(LOG, "reconcile " + primaries.name());
    thread = Thread.ofVirtual().name("reconcile " + primaries.name()).unstarted(this::run);
  }

  public void start() {
    thread.start();
  }

  public boolean hasDied() {
    return thread.getState() == Thread.State.TERMINATED;
  }

  @Override
  public void close() {
    thread.interrupt();
    try {
      if (thread.isAlive()) {
        thread.join(Duration.ofSeconds(2));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void run() {
    var backoff = new Backoff(Duration.ofMillis(500), Duration.ofSeconds(10), new Random());
    try {
      while (true) {
        Thread.sleep(TICK);
        try {
          if (leadership.isHeld() && primaries.hasSynced()) {
            runTerm();
            backoff.reset();
          }
        } catch (RuntimeException e) {
          if (!thread.isInterrupted()) {
            failures.failed(e);
          }
          Thread.sleep(backoff.next());
        }
      }
    } catch (InterruptedException e) {
      LOG.debug("stopped");
    }
  }

  private void runTerm() throws InterruptedException {
    int lists = primaries.lists();
    var informerStopped = new AtomicBoolean();
    var limiter = new DebounceRateLimiter(System::nanoTime);
    var operator =
        new Operator(
            settings ->
                settings
                    .withKubernetesClient(client)
                    .withCloseClientOnStop(false)
                    .withConcurrentReconciliationThreads(1)
                    .withCacheSyncTimeout(Duration.ofSeconds(30))
                    .withResourceCloner(NO_COPY)
                    .withMetrics(limiter)
                    // The default handler ends the process.
                    .withInformerStoppedHandler((_, _) -> informerStopped.set(true)));
    var controller =
        (Controller<P>)
            operator.register(
                reconciler,
                settings ->
                    settings
                        .withFieldManager(ServerSideApply.FIELD_MANAGER)
                        .withRateLimiter(limiter)
                        .withRetry(
                            new GenericRetry()
                                .setInitialInterval(500)
                                .setMaxInterval(10_000)
                                .withoutMaxAttempts()));
    try {
      operator.start();
      failures.succeeded();
      Set<String> unseen = Set.of();
      for (int tick = 1;
          leadership.isHeld() && primaries.lists() == lists && !informerStopped.get();
          tick++) {
        Thread.sleep(TICK);
        if (tick % TICKS_BETWEEN_COMPARISONS == 0) {
          Set<String> stillUnseen = unseenBy(controller);
          if (!Collections.disjoint(unseen, stillUnseen)) {
            LOG.info("restarting the reconciler of {}, whose watch is behind", primaries.name());
            return;
          }
          unseen = stillUnseen;
        }
      }
    } finally {
      // An interrupted thread could not wait for the SDK's threads to end.
      boolean interrupted = Thread.interrupted();
      operator.stop();
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** The objects and generations that the shared cache has, and the SDK's informer has not. */
  private Set<String> unseenBy(Controller<P> controller) {
    var seen = controller.getEventSourceManager().getControllerEventSource();
    return primaries.values().stream()
        .filter(
            primary ->
                seen.get(ResourceID.fromResource(primary))
                    .filter(known -> identity(known).equals(identity(primary)))
                    .isEmpty())
        .map(LeaderController::identity)
        .collect(Collectors.toSet());
  }

  private static String identity(HasMetadata object) {
    return object.getMetadata().getUid() + "/" + object.getMetadata().getGeneration();
  }
}
