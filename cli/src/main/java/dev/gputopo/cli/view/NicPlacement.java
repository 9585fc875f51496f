package dev.gputopo.cli.view;

import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.PciePath;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Gives each NIC a place in a picture: under one of its nearest GPUs, spread evenly. */
public record NicPlacement(List<List<Nic>> byGpu) {
  /** The most rows under one GPU. The last row counts the NICs that do not fit. */
  public static final int DEPTH = 3;

  public static NicPlacement of(NodeTopology node) {
    List<List<Nic>> byGpu =
        Stream.<List<Nic>>generate(ArrayList::new).limit(node.gpus().size()).toList();
    for (Nic nic : node.nics()) {
      IntStream.range(0, byGpu.size())
          .boxed()
          .min(
              Comparator.<Integer, PciePath>comparing(nic.paths()::get)
                  .thenComparingInt(gpu -> byGpu.get(gpu).size()))
          .ifPresent(gpu -> byGpu.get(gpu).add(nic));
    }
    return new NicPlacement(byGpu);
  }

  public int depth() {
    return Math.min(DEPTH, byGpu.stream().mapToInt(List::size).max().orElse(0));
  }

  /**
   * Returns the NIC's name, or "+N more" in a last row that overflows. Returns empty text if the
   * GPU has no NIC in that row.
   */
  public String label(int gpu, int depth) {
    int count = byGpu.get(gpu).size();
    return depth >= count
        ? ""
        : at(gpu, depth).map(Nic::name).orElse("+" + (count - depth) + " more");
  }

  public Optional<Nic> at(int gpu, int depth) {
    List<Nic> nics = byGpu.get(gpu);
    return depth >= nics.size() || (depth == DEPTH - 1 && nics.size() > DEPTH)
        ? Optional.empty()
        : Optional.of(nics.get(depth));
  }
}
