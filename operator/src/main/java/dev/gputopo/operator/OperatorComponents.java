package dev.gputopo.operator;

import dev.gputopo.operator.cache.ClusterCache;
import dev.gputopo.operator.cache.Informers;
import dev.gputopo.operator.certificate.ReloadableKeyManager;
import dev.gputopo.operator.certificate.ServingCertificate;
import dev.gputopo.operator.installation.Leadership;
import dev.gputopo.operator.metrics.OperatorMetrics;
import dev.gputopo.operator.reconciler.EventRecorder;
import dev.gputopo.operator.reconciler.GpuCliqueCreator;
import dev.gputopo.operator.reconciler.GpuCliqueReconciler;
import dev.gputopo.operator.reconciler.LeaderController;
import dev.gputopo.operator.reconciler.MissedPodDetector;
import dev.gputopo.operator.reconciler.PodEventReporter;
import dev.gputopo.operator.reconciler.PolicyStatusReconciler;
import dev.gputopo.operator.webhook.AdmissionHandler;
import dev.gputopo.operator.webhook.WarmUp;
import dev.gputopo.operator.webhook.WebhookServer;
import dev.gputopo.operator.webhook.WebhookUrl;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** The parts that an operator has both in a pod and outside a cluster, and their start-up steps. */
final class OperatorComponents {
  /**
   * This is below the binding webhook's time-out of one second, so that the webhook still answers
   * after a slow read.
   */
  private static final Duration LIVE_READ_TIMEOUT = Duration.ofMillis(800);

  /**
   * The key of the process's own certificate never leaves the process, so that certificate need not
   * be renewed.
   */
  private static final Duration OWN_CERTIFICATE_VALIDITY = Duration.ofDays(3650);

  final KubernetesClient client;
  final Informers informers;
  final ClusterCache cluster;
  final Leadership leadership = new Leadership();
  final ReloadableKeyManager tls;
  final OperatorMetrics metrics;
  final WebhookServer server;

  private final CloseableStack parts;
  private final WebhookUrl url;
  private final MissedPodDetector missedPods;
  private volatile List<LeaderController<?>> controllers = List.of();

  /**
   * Opens the webhook's port, and does not call the API server yet.
   *
   * @param url where this process reaches that port
   * @param maxCacheAge past this age of its caches, the operator tunes no pod
   */
  OperatorComponents(
      CloseableStack parts,
      Config config,
      InetSocketAddress address,
      WebhookUrl url,
      String webhooksName,
      Duration maxCacheAge) {
    this.parts = parts;
    this.url = url;
    // Over HTTP/2 every retry would use the same dead connection.
    client =
        parts.own(
            new KubernetesClientBuilder()
                .withConfig(new ConfigBuilder(config).withHttp2Disable(true).build())
                .build());
    informers = parts.own(new Informers(config));
    cluster = new ClusterCache(informers, clientWithoutRetries(LIVE_READ_TIMEOUT), maxCacheAge);
    missedPods = parts.own(new MissedPodDetector(client, cluster, webhooksName));
    tls =
        new ReloadableKeyManager(
            ServingCertificate.selfSigned(url.host(), Instant.now(), OWN_CERTIFICATE_VALIDITY));
    metrics = new OperatorMetrics(cluster, informers, leadership, tls);
    server =
        parts.own(
            new WebhookServer(
                address,
                tls.context(),
                new AdmissionHandler(cluster, cluster, metrics),
                cluster::whyStale));
    server.start();
  }

  /** Returns a client that does not retry. It shares the main client's open connections. */
  KubernetesClient clientWithoutRetries(Duration timeout) {
    Config config =
        new ConfigBuilder(client.getConfiguration())
            .withRequestTimeout((int) timeout.toMillis())
            .withRequestRetryBackoffLimit(0)
            .build();
    return client.newClient(config.getRequestConfig()).adapt(KubernetesClient.class);
  }

  /**
   * The warm-up trusts only the process's own certificate, so it must run before another
   * certificate is served.
   */
  void warmUp() throws InterruptedException {
    WarmUp.run(client, url, tls.context());
  }

  /** Call this after the caches have synced, and before this replica can lead. */
  void startReconcilers() {
    EventRecorder recorder = parts.own(new EventRecorder(client));
    recorder.start();
    new PodEventReporter(cluster, missedPods, recorder).start();
    parts.own(new GpuCliqueCreator(client, cluster, leadership)).start();
    controllers =
        List.of(
            new LeaderController<>(
                client,
                leadership,
                cluster.storedPolicies,
                new PolicyStatusReconciler(cluster, missedPods)),
            new LeaderController<>(
                client, leadership, cluster.cliques, new GpuCliqueReconciler(cluster, recorder)));
    controllers.forEach(controller -> parts.own(controller).start());
    leadership.onGain(missedPods::start);
  }

  /** Names a part that has stopped working, and that a restart would bring back. */
  Optional<String> whyNotAlive() {
    if (!server.isRunning()) {
      return Optional.of("the webhook server has stopped");
    }
    if (controllers.stream().anyMatch(LeaderController::hasDied)) {
      return Optional.of("a reconciler has stopped");
    }
    return informers.whyNotAlive();
  }
}
