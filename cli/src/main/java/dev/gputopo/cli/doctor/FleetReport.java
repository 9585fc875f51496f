package dev.gputopo.cli.doctor;

import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.diagnosis.result.Finding;
import dev.gputopo.operator.policy.Policy;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The GPU nodes, grouped by shape, clique, pool and profile. What is not known is null. */
public record FleetReport(List<Group> groups, List<String> warnings) {
  public static final String NO_PROFILE = "none";

  /**
   * Nodes that are the same to a job, apart from their faults.
   *
   * @param pool the policies' node pools that they are in
   * @param profile {@code none} if there are policies, and none covers their GPUs
   * @param uncovered their GPU resource, if no policy covers it
   */
  public record Group(
      String shape,
      @Nullable String clique,
      @Nullable String pool,
      String profile,
      @Nullable String uncovered,
      long gpus,
      @Nullable Long free,
      List<Member> nodes) {}

  /**
   * One node.
   *
   * @param status {@code ready}, {@code cordoned} or {@code not-ready}
   */
  public record Member(
      String name,
      String status,
      long gpus,
      @Nullable Long free,
      Map<String, String> labels,
      List<Finding> faults,
      List<String> differences) {}

  private record Key(String shape, String clique, String pool, String profile, String uncovered) {}

  public static FleetReport of(KubernetesClient client, String selector) {
    List<GpuNode> nodes = GpuNode.list(client, selector);
    var warnings = new ArrayList<String>();
    FreeGpus free = FreeGpus.read(client, nodes, warnings::add);
    var policies =
        new FleetPolicies(
            Examination.unlessForbidden(
                () ->
                    PolicyChecks.stored(client).orElse(List.of()).stream().map(Policy::of).toList(),
                _ ->
                    warnings.add(
                        "the profiles are a default policy's, as this account may not list the"
                            + " policies")));
    warnings.addAll(policies.uncoveredVendors(nodes));
    if (selector.isEmpty()) {
      warnings.addAll(policies.emptyPools(nodes));
    }
    Map<String, List<String>> differences = differences(nodes);
    var members =
        new TreeMap<Key, List<Member>>(
            Comparator.comparing(Key::shape)
                .thenComparing(Key::clique)
                .thenComparing(Key::pool)
                .thenComparing(Key::profile)
                .thenComparing(Key::uncovered));
    for (GpuNode node : nodes) {
      var key =
          new Key(
              node.shape(),
              node.known().clique().orElse(""),
              policies.pools(node),
              policies.profile(node),
              policies.uncoveredResource(node).orElse(""));
      members
          .computeIfAbsent(key, _ -> new ArrayList<>())
          .add(member(node, free, differences.getOrDefault(node.name(), List.of())));
    }
    return new FleetReport(
        members.entrySet().stream().map(entry -> group(entry.getKey(), entry.getValue())).toList(),
        warnings);
  }

  private static Group group(Key key, List<Member> nodes) {
    return new Group(
        key.shape(),
        orNull(key.clique()),
        orNull(key.pool()),
        key.profile(),
        orNull(key.uncovered()),
        nodes.stream().mapToLong(Member::gpus).sum(),
        nodes.stream()
            .flatMap(node -> Stream.ofNullable(node.free()))
            .reduce(Long::sum)
            .orElse(null),
        nodes);
  }

  private static @Nullable String orNull(String text) {
    return text.isEmpty() ? null : text;
  }

  private static Member member(GpuNode node, FreeGpus free, List<String> differences) {
    String status = !node.known().ready() ? "not-ready" : node.cordoned() ? "cordoned" : "ready";
    return new Member(
        node.name(),
        status,
        Math.max(node.known().gpus(), free.offeredBy(node)),
        free.on(node).map(count -> status.equals("ready") ? count : 0L).orElse(null),
        node.topology().map(NodeLabel::of).orElse(Map.of()),
        node.faults(),
        differences);
  }

  /**
   * Returns how each node differs from its peers. Peers have the same vendor, model and number of
   * GPUs. Where the model is not known, they have the same meshes instead.
   */
  private static Map<String, List<String>> differences(List<GpuNode> nodes) {
    var peers = new HashMap<List<Object>, Map<String, NodeTopology>>();
    nodes.forEach(
        node ->
            node.topology()
                .ifPresent(
                    machine ->
                        peers
                            .computeIfAbsent(
                                List.of(
                                    machine.vendor(),
                                    node.gpuCount(),
                                    node.model()
                                        .orElseGet(
                                            () ->
                                                String.valueOf(
                                                    machine.graph().map(LinkGraph::meshes)))),
                                _ -> new HashMap<>())
                            .put(node.name(), machine)));
    var differences = new HashMap<String, List<String>>();
    peers.values().stream().map(OutlierDetector::among).forEach(differences::putAll);
    return differences;
  }
}
