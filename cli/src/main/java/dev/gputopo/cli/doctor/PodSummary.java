package dev.gputopo.cli.doctor;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.operator.api.v1alpha1.Selector;
import dev.gputopo.operator.cache.PagedList;
import dev.gputopo.operator.cache.ResourceQuery;
import dev.gputopo.operator.model.NodeReader;
import dev.gputopo.operator.mutation.pod.ContainerJson;
import dev.gputopo.operator.mutation.pod.PodJson;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A pod that has not ended, reduced to its labels, its node and its GPUs. */
record PodSummary(
    String namespace,
    Map<String, String> labels,
    String node,
    long gpus,
    boolean mayAskForGpus,
    boolean ready) {

  /** Returns the cluster's agent pods and the pods that may use GPUs. */
  static List<PodSummary> list(KubernetesClient client) {
    return PagedList.map(
            client,
            ResourceQuery.ACTIVE_PODS,
            json ->
                Optional.of(of(json))
                    .filter(pod -> pod.mayAskForGpus || pod.gpus > 0 || pod.isAgent()))
        .stream()
        .flatMap(Optional::stream)
        .toList();
  }

  boolean isAgent() {
    return Selector.hasAll(
        labels,
        Map.of("app.kubernetes.io/name", "gputopo", "app.kubernetes.io/component", "agent"));
  }

  private static PodSummary of(ObjectNode json) {
    var pod = new PodJson(json);
    return new PodSummary(
        json.at("/metadata/namespace").asText(),
        pod.labels(),
        pod.nodeName(),
        reserved(json.path("spec")),
        pod.containers().stream().anyMatch(ContainerJson::mayAskForGpus),
        NodeReader.isReady(json));
  }

  /**
   * Counts the pod's GPUs as the scheduler does. A sidecar runs beside all later containers, and
   * other init containers run one at a time.
   */
  private static long reserved(JsonNode spec) {
    long sidecars = 0;
    long atStart = 0;
    for (JsonNode init : spec.path("initContainers")) {
      long gpus = GpuNode.gpusIn(init.at("/resources/limits"));
      atStart = Math.max(atStart, sidecars + gpus);
      sidecars += init.path("restartPolicy").asText().equals("Always") ? gpus : 0;
    }
    return Math.max(
        atStart,
        sidecars
            + spec.path("containers")
                .valueStream()
                .mapToLong(container -> GpuNode.gpusIn(container.at("/resources/limits")))
                .sum());
  }
}
