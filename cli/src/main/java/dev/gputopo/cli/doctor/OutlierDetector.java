package dev.gputopo.cli.doctor;

import dev.gputopo.core.probe.AllReducePeers;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Nvlinks;
import dev.gputopo.core.topology.P2pState;
import dev.gputopo.core.topology.Pcie;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** Finds the machines that differ from their peers. */
public final class OutlierDetector {
  /** Something that peers should have in common. {@code phrase} has a %s for the value. */
  private record Trait(String phrase, Function<NodeTopology, Optional<?>> value) {}

  private static final List<Trait> TRAITS =
      List.of(
          new Trait(
              "%s links on its weakest GPU",
              node ->
                  node.graph()
                      .map(
                          _ ->
                              node.gpus().stream()
                                  .mapToInt(gpu -> LinkSummary.linksOf(node, gpu))
                                  .min()
                                  .orElse(0))),
          new Trait("a largest mesh of %s", node -> node.graph().map(LinkGraph::meshSize)),
          new Trait(
              "%s GB/s on its slowest link",
              node ->
                  least(
                      node,
                      gpu ->
                          Optional.ofNullable(gpu.nvlinks())
                              .map(Nvlinks::gbytesPerLink)
                              .map(Double::intValue))),
          new Trait(
              "PCIe x%s on its narrowest GPU",
              node -> least(node, gpu -> Optional.ofNullable(gpu.pcie()).map(Pcie::width))),
          new Trait(
              "IOMMU %s",
              node ->
                  pcie(node)
                      .flatMap(pcie -> Stream.ofNullable(pcie.iommu()))
                      .max(Comparator.naturalOrder())
                      .map(Pcie.Iommu::text)),
          new Trait(
              "ACS %s",
              node ->
                  pcie(node)
                      .flatMap(pcie -> Stream.ofNullable(pcie.acs()))
                      .max(Comparator.naturalOrder())
                      .map(on -> on ? "on" : "off")),
          new Trait("P2P %s", node -> node.p2pState().map(P2pState::text)),
          new Trait(
              "%s Gb/s of active RDMA ports",
              node ->
                  Optional.of(node.nics())
                      .filter(nics -> nics.stream().anyMatch(nic -> !nic.ports().isEmpty()))
                      .map(
                          nics ->
                              (int)
                                  nics.stream()
                                      .flatMap(nic -> nic.activePorts().stream())
                                      .mapToDouble(Nic.Port::gbits)
                                      .sum())));

  private OutlierDetector() {}

  /**
   * Takes machines that should be alike, by name. Returns, for each one that differs, phrases that
   * say how.
   */
  public static Map<String, List<String>> among(Map<String, NodeTopology> peers) {
    var differences = new TreeMap<String, List<String>>();
    for (Trait trait : TRAITS) {
      var namesByValue = new HashMap<Object, List<String>>();
      peers.forEach(
          (name, node) ->
              trait
                  .value()
                  .apply(node)
                  .ifPresent(
                      value ->
                          namesByValue.computeIfAbsent(value, _ -> new ArrayList<>()).add(name)));
      usual(namesByValue)
          .ifPresent(
              usual ->
                  namesByValue.forEach(
                      (value, names) -> {
                        int others = usual.getValue().size();
                        if (!value.equals(usual.getKey())) {
                          String text =
                              "%s, where %s %s"
                                  .formatted(
                                      trait.phrase().formatted(value),
                                      others == 1 ? "1 peer has" : others + " peers have",
                                      usual.getKey());
                          names.forEach(
                              name ->
                                  differences
                                      .computeIfAbsent(name, _ -> new ArrayList<>())
                                      .add(text));
                        }
                      }));
    }
    AllReducePeers.slow(peers)
        .forEach(
            slow ->
                differences
                    .computeIfAbsent(slow.node(), _ -> new ArrayList<>())
                    .add(slow.describe()));
    return differences;
  }

  /**
   * Returns the most common value. In a tie it returns the highest number, or empty if the values
   * are not numbers.
   */
  private static Optional<Map.Entry<Object, List<String>>> usual(
      Map<Object, List<String>> namesByValue) {
    int most = namesByValue.values().stream().mapToInt(List::size).max().orElse(0);
    List<Map.Entry<Object, List<String>>> commonest =
        namesByValue.entrySet().stream().filter(entry -> entry.getValue().size() == most).toList();
    return commonest.stream()
        .filter(entry -> commonest.size() == 1 || entry.getKey() instanceof Integer)
        .max(
            Comparator.comparingInt(
                entry -> entry.getKey() instanceof Integer number ? number : 0));
  }

  private static Optional<Integer> least(
      NodeTopology node, Function<Gpu, Optional<Integer>> value) {
    return node.gpus().stream()
        .flatMap(gpu -> value.apply(gpu).stream())
        .min(Comparator.naturalOrder());
  }

  private static Stream<Pcie> pcie(NodeTopology node) {
    return node.gpus().stream().flatMap(gpu -> Stream.ofNullable(gpu.pcie()));
  }
}
