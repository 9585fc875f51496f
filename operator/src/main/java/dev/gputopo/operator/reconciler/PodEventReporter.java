package dev.gputopo.operator.reconciler;

import dev.gputopo.operator.cache.ClusterCache;
import dev.gputopo.operator.model.PodInfo;
import io.fabric8.kubernetes.api.model.ObjectReferenceBuilder;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Raises the operator's Events on pods. Every replica raises them under the same names, so each
 * Event is stored once.
 */
public final class PodEventReporter {
  /** Says which Events a pod deserves in its present state. It must not call the API server. */
  private interface Rule {
    Stream<PodEvent> eventsOf(PodInfo pod, ClusterCache cluster);
  }

  private static final List<Rule> RULES = List.of(MissedPodReporter::atBinding, TunedPodEvents::of);

  private final ClusterCache cluster;
  private final MissedPodDetector missedPods;
  private final EventRecorder recorder;

  public PodEventReporter(
      ClusterCache cluster, MissedPodDetector missedPods, EventRecorder recorder) {
    this.cluster = cluster;
    this.missedPods = missedPods;
    this.recorder = recorder;
  }

  /** Call this after the caches have synced, and before the detector starts. */
  public void start() {
    missedPods.onMissed(
        pod ->
            raise(
                pod.namespace(), pod.name(), pod.uid(), MissedPodReporter.atCreation(pod.policy())),
        _ -> {});
    cluster.pods.onChange(this::changed);
    // In a large cluster this takes a second, and admission need not wait for it.
    Thread.ofPlatform()
        .daemon()
        .name("pod events")
        .start(() -> cluster.pods.values().forEach(pod -> changed(null, pod)));
  }

  private void changed(@Nullable PodInfo before, @Nullable PodInfo after) {
    if (after == null) {
      return;
    }
    Set<String> raised =
        before == null || !before.uid().equals(after.uid())
            ? Set.of()
            : eventsOf(before).map(PodEvent::key).collect(Collectors.toSet());
    eventsOf(after)
        .filter(event -> !raised.contains(event.key()))
        .forEach(event -> raise(after.namespace(), after.name(), after.uid(), event));
  }

  private Stream<PodEvent> eventsOf(PodInfo pod) {
    return RULES.stream().flatMap(rule -> rule.eventsOf(pod, cluster));
  }

  private void raise(String namespace, String name, String uid, PodEvent event) {
    var pod =
        new ObjectReferenceBuilder()
            .withApiVersion("v1")
            .withKind("Pod")
            .withNamespace(namespace)
            .withName(name)
            .withUid(uid)
            .build();
    recorder.record(
        new EventRecorder.Request(pod, event.key(), true, event.reason(), event.message()));
  }
}
