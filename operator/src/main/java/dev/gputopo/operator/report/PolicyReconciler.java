package dev.gputopo.operator.report;

import dev.gputopo.operator.cluster.CachedCluster;
import dev.gputopo.operator.policy.GpuTopologyPolicy;
import dev.gputopo.operator.policy.PolicyStatus;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.ErrorStatusUpdateControl;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.Event;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.AbstractEventSource;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import java.net.HttpURLConnection;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Keeps each policy's status current as the policy and the nodes change. */
@ControllerConfiguration(name = "gputopo-operator", generationAwareEventProcessing = false)
public final class PolicyReconciler implements Reconciler<GpuTopologyPolicy> {
  private final CachedCluster cluster;

  public PolicyReconciler(CachedCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public UpdateControl<GpuTopologyPolicy> reconcile(
      GpuTopologyPolicy policy, Context<GpuTopologyPolicy> context) {
    PolicyStatus status = new StatusCalculator(policy, cluster.gpuNodes()).status();
    if (status.equals(policy.getStatus())) {
      return UpdateControl.noUpdate();
    }
    var update = new GpuTopologyPolicy();
    update.setMetadata(new ObjectMetaBuilder().withName(policy.getMetadata().getName()).build());
    update.setStatus(status);
    return UpdateControl.patchStatus(update);
  }

  /** A policy that was deleted while its status was being written is no error. */
  @Override
  public ErrorStatusUpdateControl<GpuTopologyPolicy> updateErrorStatus(
      GpuTopologyPolicy policy, Context<GpuTopologyPolicy> context, Exception error) {
    boolean gone =
        Stream.of(error, error.getCause())
            .anyMatch(
                e ->
                    e instanceof KubernetesClientException refusal
                        && refusal.getCode() == HttpURLConnection.HTTP_NOT_FOUND);
    return gone
        ? ErrorStatusUpdateControl.<GpuTopologyPolicy>noStatusUpdate().withNoRetry()
        : ErrorStatusUpdateControl.defaultErrorProcessing();
  }

  @Override
  public List<EventSource<?, GpuTopologyPolicy>> prepareEventSources(
      EventSourceContext<GpuTopologyPolicy> context) {
    var nodeChanges = new NodeChanges(() -> context.getPrimaryCache().keys());
    cluster.onNodeChange(nodeChanges::reconcileAll);
    return List.of(nodeChanges);
  }

  /** Shares admission's node cache, where the framework's own source would hold a second one. */
  private static final class NodeChanges extends AbstractEventSource<Void, GpuTopologyPolicy> {
    private final Supplier<Stream<ResourceID>> policies;

    NodeChanges(Supplier<Stream<ResourceID>> policies) {
      super(Void.class, "nodes");
      this.policies = policies;
    }

    @Override
    public Set<Void> getSecondaryResources(GpuTopologyPolicy policy) {
      return Set.of();
    }

    void reconcileAll() {
      if (isRunning()) {
        policies.get().forEach(policy -> getEventHandler().handleEvent(new Event(policy)));
      }
    }
  }
}
