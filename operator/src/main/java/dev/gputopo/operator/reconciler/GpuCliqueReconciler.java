package dev.gputopo.operator.reconciler;

import dev.gputopo.operator.api.v1alpha1.GpuClique;
import dev.gputopo.operator.cache.ClusterCache;
import dev.gputopo.operator.cache.ServerSideApply;
import dev.gputopo.operator.model.NodeInfo;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.ObjectReferenceBuilder;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps each GpuClique's members and readiness current, and deletes it with its last node. */
@ControllerConfiguration(name = "gpuclique")
public final class GpuCliqueReconciler implements Reconciler<GpuClique> {
  public static final String NOT_READY_REASON = "CliqueNotReady";
  public static final String READY_REASON = "CliqueReady";

  private final ClusterCache cluster;
  private final EventRecorder recorder;
  private final ClusterEventSource<GpuClique> events = new ClusterEventSource<>();

  public GpuCliqueReconciler(ClusterCache cluster, EventRecorder recorder) {
    this.cluster = cluster;
    this.recorder = recorder;
  }

  @Override
  public List<EventSource<?, GpuClique>> prepareEventSources(
      EventSourceContext<GpuClique> context) {
    // The SDK ignores an edit of the status alone, but such an edit must be undone too.
    events.on(
        cluster.cliques,
        (_, clique) -> {
          if (clique != null) {
            events.trigger(clique.getMetadata().getName());
          }
        });
    events.on(
        cluster.nodes,
        (before, after) ->
            Stream.concat(cliquesOf(before), cliquesOf(after)).forEach(events::trigger));
    return List.of(events);
  }

  @Override
  public UpdateControl<GpuClique> reconcile(GpuClique stored, Context<GpuClique> context) {
    String name = stored.getMetadata().getName();
    events.reconciling(name);
    Optional<GpuClique.Members> status =
        CliqueStatusCalculator.status(name, cluster.nodes.values(), stored.getStatus());
    if (status.isEmpty() || !GpuClique.isValidName(name)) {
      context.getClient().resource(stored).delete();
      return UpdateControl.noUpdate();
    }
    GpuClique update = GpuClique.named(name);
    if (!update.getSpec().equals(stored.getSpec())) {
      ServerSideApply.object(context.getClient(), update);
    }
    if (status.get().equals(stored.getStatus())) {
      return UpdateControl.noUpdate();
    }
    announce(stored, status.get());
    update.setStatus(status.get());
    return UpdateControl.patchStatus(update);
  }

  /**
   * Returns the clique that the node names or, if it names none, the cliques that still list it.
   */
  private Stream<String> cliquesOf(@Nullable NodeInfo node) {
    if (node == null) {
      return Stream.empty();
    }
    return node.clique()
        .map(Stream::of)
        .orElseGet(
            () ->
                cluster.cliques.values().stream()
                    .filter(clique -> clique.lists(node.name()))
                    .map(clique -> clique.getMetadata().getName()));
  }

  /**
   * Raises a Warning Event when the number of unready members rises, and a Normal one when all
   * members are ready again.
   */
  private void announce(GpuClique stored, GpuClique.Members status) {
    int before = stored.getStatus() == null ? 0 : stored.getStatus().unreadyNodes();
    int after = status.unreadyNodes();
    if (after > before || (after == 0 && before > 0)) {
      Condition ready = status.conditions().getFirst();
      recorder.record(
          new EventRecorder.Request(
              new ObjectReferenceBuilder()
                  .withApiVersion(stored.getApiVersion())
                  .withKind(stored.getKind())
                  .withName(stored.getMetadata().getName())
                  .withUid(stored.getMetadata().getUid())
                  .build(),
              "clique-" + stored.getMetadata().getResourceVersion(),
              after > 0,
              after > 0 ? NOT_READY_REASON : READY_REASON,
              ready.getMessage()));
    }
  }
}
