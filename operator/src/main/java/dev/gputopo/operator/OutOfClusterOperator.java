package dev.gputopo.operator;

import dev.gputopo.operator.api.v1alpha1.GpuClique;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.crd.Crds;
import dev.gputopo.operator.webhook.WebhookRegistration;
import dev.gputopo.operator.webhook.WebhookServer;
import dev.gputopo.operator.webhook.WebhookUrl;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An operator outside the cluster. It has no other replicas, and installs its own CRDs and
 * webhooks.
 */
public final class OutOfClusterOperator implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(OutOfClusterOperator.class);

  private final CloseableStack parts = new CloseableStack();

  private OutOfClusterOperator() {}

  public static OutOfClusterOperator start(Config config, WebhookUrl url)
      throws InterruptedException {
    var operator = new OutOfClusterOperator();
    try {
      operator.startParts(config, url);
    } catch (RuntimeException | InterruptedException e) {
      operator.close();
      throw e;
    }
    LOG.info("ready: admitting at {}", url.resolve(WebhookServer.ADMIT_PATH));
    return operator;
  }

  /** Registers the webhooks after the caches have synced, and before a policy can show Ready. */
  private void startParts(Config config, WebhookUrl url) throws InterruptedException {
    var components =
        new OperatorComponents(
            parts,
            config,
            new InetSocketAddress(url.host(), url.port()),
            url,
            WebhookRegistration.NAME,
            Duration.ofSeconds(InClusterOperator.MAX_CACHE_AGE_SECONDS));
    Crds.install(components.client, GpuTopologyPolicy.class);
    try {
      Crds.install(components.client, GpuClique.class);
    } catch (KubernetesClientException e) {
      LOG.warn("cannot install the CRD of GpuClique: {}", e.getMessage());
    }
    components.cluster.start();
    components.warmUp();
    components.cluster.awaitSync();
    parts.own(new WebhookRegistration(components.client, url, components.tls.current())).register();
    components.startReconcilers();
    components.leadership.gain();
  }

  @Override
  public void close() {
    parts.close();
  }
}
