package dev.gputopo.core.topology;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A machine's links, in the terms that people use. */
public final class LinkSummary {
  private LinkSummary() {}

  public static String linkName(NodeTopology node) {
    return node.vendor() == Vendor.AMD ? "XGMI" : "NVLink";
  }

  /**
   * Returns the number of a GPU's active links. Through a switch, the same links lead to every
   * peer, so they count once.
   */
  public static int linksOf(NodeTopology node, Gpu gpu) {
    if (gpu.nvlinks() != null) {
      return gpu.nvlinks().active();
    }
    return node.nvswitch()
        ? linksToPeers(node, gpu).max().orElse(0)
        : linksToPeers(node, gpu).sum();
  }

  private static IntStream linksToPeers(NodeTopology node, Gpu gpu) {
    PairTable<Integer> links = node.links();
    return links == null
        ? IntStream.empty()
        : IntStream.range(0, links.size())
            .filter(peer -> peer != gpu.index())
            .map(peer -> links.get(gpu.index(), peer));
  }

  /** Summarises the links, such as "NVSwitch", or "NVLink 2+2" for two bridged pairs. */
  public static String summary(NodeTopology node) {
    return node.graph()
        .map(
            graph ->
                switch (graph.coverage()) {
                  case FULL -> node.nvswitch() ? "NVSwitch" : linkName(node) + " mesh";
                  case NONE -> "PCIe only";
                  case PARTIAL ->
                      linkName(node)
                          + " "
                          + graph.meshes().stream()
                              .map(mesh -> String.valueOf(mesh.size()))
                              .collect(joining("+"));
                })
        .orElse("links unknown");
  }

  /** The GPUs' names, where a source gave them. */
  public static Optional<String> model(NodeTopology node) {
    return Optional.of(
            node.gpus().stream()
                .flatMap(gpu -> Stream.ofNullable(gpu.name()))
                .distinct()
                .sorted()
                .collect(joining(", "))
                .replaceFirst("(.*), ", "$1 and "))
        .filter(names -> !names.isEmpty());
  }

  public static String groups(List<List<Integer>> groups) {
    return groups.stream().map(Object::toString).collect(joining(" "));
  }

  /** Describes the machine, such as "8 x NVIDIA H100, NVSwitch". */
  public static String shape(NodeTopology node) {
    return shape(node.gpus().size(), model(node), summary(node));
  }

  public static String shape(long gpus, Optional<String> model, String summary) {
    return gpus + " x " + model.orElse("GPU") + ", " + summary;
  }
}
