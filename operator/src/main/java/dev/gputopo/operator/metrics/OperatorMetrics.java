package dev.gputopo.operator.metrics;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.operator.api.v1alpha1.GpuClique;
import dev.gputopo.operator.api.v1alpha1.PolicyStatus;
import dev.gputopo.operator.cache.ClusterCache;
import dev.gputopo.operator.cache.Informers;
import dev.gputopo.operator.certificate.ReloadableKeyManager;
import dev.gputopo.operator.installation.Leadership;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.webhook.AdmissionListener;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.CounterWithCallback;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The operator's metrics. */
public final class OperatorMetrics implements AdmissionListener {
  private static final String PREFIX = "gputopo_operator_";

  private final PrometheusRegistry registry = new PrometheusRegistry();
  private final Counter admissions =
      Counter.builder()
          .name(PREFIX + "admissions_total")
          .help("Reviews, by step and by what became of the object.")
          .labelNames("step", "result")
          .withoutExemplars()
          .register(registry);
  private final Histogram durations =
      Histogram.builder()
          .name(PREFIX + "admission_duration_seconds")
          .help("How long a review took.")
          .labelNames("step")
          .classicOnly()
          .classicUpperBounds(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 3)
          .withoutExemplars()
          .register(registry);

  public OperatorMetrics(
      ClusterCache cluster, Informers informers, Leadership leadership, ReloadableKeyManager tls) {
    // Every series starts at zero. If a counter first appeared with a failure, Prometheus's
    // increase() would miss that failure.
    for (Step step : Step.values()) {
      durations.initLabelValues(step.text());
      Stream.of(Result.values())
          .forEach(result -> admissions.initLabelValues(step.text(), result.text()));
    }
    gauge(
        "leader", "Whether this replica leads.", value -> value.call(leadership.isHeld() ? 1 : 0));
    gauge(
        "certificate_expiry_timestamp_seconds",
        "When the served certificate expires.",
        value -> value.call((double) tls.current().expiry().getEpochSecond()));
    gauge(
        "cache_age_seconds",
        "For how long a cache may have missed changes. It is 0 while its watch is open.",
        value ->
            informers
                .started()
                .forEach(cache -> value.call(cache.age().toMillis() / 1e3, cache.name())),
        "resource");
    CounterWithCallback.builder()
        .name(PREFIX + "pods_not_cached_total")
        .help(
            "How often a pod was too large for the cache, or its namespace had used up its share."
                + " Such a pod is read at its binding.")
        .labelNames("pod_namespace")
        .callback(
            value ->
                cluster
                    .pods
                    .refusals()
                    .forEach((namespace, count) -> value.call((double) count, namespace)))
        .register(registry);
    gauge(
        "nodes_without_topology",
        "Ready nodes that offer GPUs and have no published topology.",
        value ->
            value.call(
                (double)
                    cluster
                        .fleet()
                        .whoseKind(node -> !node.isLabelled())
                        .filter(NodeInfo::ready)
                        .count()));
    gauge(
        "clique_nodes",
        "The members of a GpuClique that are ready, and those that are not.",
        value -> cluster.cliques.values().forEach(clique -> report(clique, value)),
        "clique",
        "state");
    gauge(
        "policy_unknown_fields",
        "The fields and values of a policy that this release does not know.",
        value ->
            cluster
                .storedPolicies
                .values()
                .forEach(
                    policy ->
                        value.call(policy.unknownFields().size(), policy.getMetadata().getName())),
        "policy");
    gauge(
        "nodes",
        "GPU nodes by the profile that a policy gives them.",
        value ->
            cluster
                .statuses()
                .forEach(
                    (policy, status) ->
                        requireNonNullElse(status.nodesByProfile(), Map.<String, Integer>of())
                            .forEach((profile, count) -> value.call(count, policy, profile))),
        "policy",
        "profile");
    gauge(
        "pods",
        "A policy's pods, as in its status.",
        value ->
            cluster
                .statuses()
                .forEach(
                    (policy, status) ->
                        podsByState(status.pods())
                            .forEach((state, count) -> value.call(count, policy, state))),
        "policy",
        "state");
  }

  public PrometheusRegistry registry() {
    return registry;
  }

  @Override
  public void reviewed(Step step, Result result, Duration took) {
    admissions.labelValues(step.text(), result.text()).inc();
    durations.labelValues(step.text()).observe(took.toNanos() / 1e9);
  }

  private void gauge(
      String name, String help, Consumer<GaugeWithCallback.Callback> values, String... labels) {
    GaugeWithCallback.builder()
        .name(PREFIX + name)
        .help(help)
        .labelNames(labels)
        .callback(values)
        .register(registry);
  }

  private static void report(GpuClique clique, GaugeWithCallback.Callback value) {
    GpuClique.Members members = clique.getStatus();
    if (members != null) {
      value.call(members.readyNodes(), clique.getMetadata().getName(), "ready");
      value.call(members.unreadyNodes(), clique.getMetadata().getName(), "not-ready");
    }
  }

  private static Map<String, Integer> podsByState(PolicyStatus.@Nullable Pods pods) {
    return pods == null
        ? Map.of()
        : Map.of(
            "tuned",
            pods.tuned(),
            "missed",
            pods.missed(),
            "outdated",
            pods.outdated(),
            "audited",
            pods.audited());
  }
}
