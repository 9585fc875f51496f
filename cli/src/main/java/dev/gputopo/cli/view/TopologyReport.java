package dev.gputopo.cli.view;

import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.topology.Coverage;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.Vendor;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The JSON of {@code inspect}. What is not known is null. */
public record TopologyReport(
    List<Gpu> gpus,
    List<Nic> nics,
    @Nullable List<List<Integer>> links,
    @Nullable Coverage nvlink,
    @Nullable List<List<Integer>> islands,
    @Nullable List<List<Integer>> meshes,
    Map<String, String> labels,
    List<String> warnings) {

  public static TopologyReport of(Capture capture) {
    NodeTopology node = capture.topology();
    Optional<LinkGraph> graph = node.graph();
    PairTable<Integer> links = node.links();
    return new TopologyReport(
        node.gpus(),
        node.nics(),
        links == null ? null : square(links),
        graph.filter(_ -> node.vendor() == Vendor.NVIDIA).map(LinkGraph::coverage).orElse(null),
        graph.map(LinkGraph::islands).orElse(null),
        graph.map(LinkGraph::meshes).orElse(null),
        NodeLabel.of(node),
        capture.warnings());
  }

  private static List<List<Integer>> square(PairTable<Integer> links) {
    return IntStream.range(0, links.size())
        .mapToObj(
            a ->
                IntStream.range(0, links.size())
                    .mapToObj(b -> a == b ? 0 : links.get(a, b))
                    .toList())
        .toList();
  }
}
