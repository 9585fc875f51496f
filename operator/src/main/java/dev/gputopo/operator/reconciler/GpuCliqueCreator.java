package dev.gputopo.operator.reconciler;

import dev.gputopo.operator.api.v1alpha1.GpuClique;
import dev.gputopo.operator.cache.ClusterCache;
import dev.gputopo.operator.cache.ServerSideApply;
import dev.gputopo.operator.installation.Leadership;
import dev.gputopo.operator.model.NodeInfo;
import io.fabric8.kubernetes.client.KubernetesClient;
import org.jspecify.annotations.Nullable;

/**
 * Creates a GpuClique for each clique that a node names. {@link GpuCliqueReconciler} cannot: the
 * SDK drops events for an object that does not exist.
 */
public final class GpuCliqueCreator implements AutoCloseable {
  private final KubernetesClient client;
  private final ClusterCache cluster;
  private final Leadership leadership;
  private final WorkQueue<String> queue = new WorkQueue<>("create GpuCliques", this::create);

  public GpuCliqueCreator(KubernetesClient client, ClusterCache cluster, Leadership leadership) {
    this.client = client;
    this.cluster = cluster;
    this.leadership = leadership;
  }

  /** Call this before this replica can lead. */
  public void start() {
    leadership.onGain(() -> cluster.nodes.values().forEach(this::check));
    cluster.nodes.onChange((_, node) -> check(node));
    cluster.cliques.onChange(
        (before, after) -> {
          if (before != null && after == null) {
            queue.add(before.getMetadata().getName());
          }
        });
    queue.start();
  }

  @Override
  public void close() {
    queue.close();
  }

  private void check(@Nullable NodeInfo node) {
    if (node != null) {
      node.clique().filter(name -> cluster.cliques.get(name).isEmpty()).ifPresent(queue::add);
    }
  }

  private void create(String name) {
    try {
      cluster.cliques.awaitSync();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return;
    }
    if (leadership.isHeld()
        && cluster.cliques.get(name).isEmpty()
        && cluster.nodes.values().stream()
            .anyMatch(node -> node.clique().filter(name::equals).isPresent())) {
      ServerSideApply.object(client, GpuClique.named(name));
    }
  }
}
