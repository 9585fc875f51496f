package dev.gputopo.cli.doctor;

import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * The GPUs that no pod holds, under a device plugin or under DRA.
 *
 * @param requested by node, what its pods ask of device plugins; empty if that is not known
 */
record FreeGpus(Optional<Map<String, Long>> requested, Map<String, DraGpus.Count> dra) {
  static FreeGpus read(KubernetesClient client, List<GpuNode> nodes, Consumer<String> warnings) {
    Optional<Map<String, Long>> requested =
        Examination.unlessForbidden(
            () ->
                PodSummary.list(client).stream()
                    .collect(
                        Collectors.groupingBy(
                            PodSummary::node, Collectors.summingLong(PodSummary::gpus))),
            _ -> warnings.accept("free GPUs are not known, as this account may not list all pods"));
    if (nodes.stream().allMatch(node -> node.offered() > 0)) {
      return new FreeGpus(requested, Map.of());
    }
    return new FreeGpus(
        requested,
        Examination.unlessForbidden(
                () -> DraGpus.byNode(client),
                _ ->
                    warnings.accept(
                        "free GPUs under DRA are not known, as this account may not list all"
                            + " ResourceSlices and ResourceClaims"))
            .orElse(Map.of()));
  }

  long offeredBy(GpuNode node) {
    return draOn(node).map(DraGpus.Count::offered).orElse(node.offered());
  }

  /**
   * Returns the number of free GPUs on the node. Returns empty if nothing offers its GPUs, or if
   * the pods or claims that hold them cannot be read.
   */
  Optional<Long> on(GpuNode node) {
    return node.offered() > 0
        ? requested.map(
            byNode -> Math.max(0, node.offered() - byNode.getOrDefault(node.name(), 0L)))
        : draOn(node).map(DraGpus.Count::free);
  }

  private Optional<DraGpus.Count> draOn(GpuNode node) {
    return Optional.ofNullable(dra.get(node.name())).filter(_ -> node.offered() == 0);
  }
}
