package dev.gputopo.core.capture.builder;

import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.Nvlinks;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * Marks the GPUs with a link that is down or slow. An inactive NVLink is no fault in itself: an
 * A800 leaves 4 of its 12 unused, an H800 10 of 18, and a card without its bridge all of them.
 */
final class LinkHealth {
  private static final double SLOW_SHARE = 0.9;
  private static final int CUBE_MESH_GPUS = 8;
  private static final int CUBE_MESH_LINKS = 6;

  private final TopologyBuilder machine;
  private final boolean switched;

  LinkHealth(TopologyBuilder machine, boolean switched) {
    this.machine = machine;
    this.switched = switched;
  }

  void check() {
    for (GpuBuilder gpu : machine.gpus) {
      Nvlinks links = gpu.nvlinks;
      if (links != null && !gpu.mig) {
        List<GpuBuilder> sameModel =
            machine.gpus.stream().filter(other -> Objects.equals(other.name, gpu.name)).toList();
        missingLinks(links, sameModel)
            .or(() -> slowLink(links, sameModel))
            .ifPresent(why -> machine.degrade(gpu, why));
      }
      gpu.pcie
          .missedWidth()
          .ifPresent(
              possible ->
                  machine.degrade(
                      gpu,
                      "its PCIe link has trained at x%d, though the card and its slot both have x%d"
                          .formatted(gpu.pcie.width(), possible)));
    }
  }

  private Optional<String> missingLinks(Nvlinks links, List<GpuBuilder> sameModel) {
    int all = links.active() + links.inactive();
    // PeerHealth distinguishes a card without its bridge from a GPU that has lost all its links.
    boolean unbridged = links.active() == 0 && !switched;
    // In a VM with part of a V100 cube mesh, some links lead to GPUs that the VM lacks, so the link
    // counts are uneven.
    boolean partOfACubeMesh =
        !switched && all == CUBE_MESH_LINKS && sameModel.size() < CUBE_MESH_GPUS;
    if (unbridged || partOfACubeMesh) {
      return Optional.empty();
    }
    GpuBuilder best = Collections.max(sameModel, Comparator.comparingInt(GpuBuilder::activeLinks));
    if (links.active() < best.activeLinks()) {
      return Optional.of(
          "it has %s, where %s has %d"
              .formatted(Plural.of(links.active(), "active NVLink"), best, best.activeLinks()));
    }
    return links.lacksAFew()
        ? Optional.of("only %d of its %d NVLinks are active".formatted(links.active(), all))
        : Optional.empty();
  }

  private static Optional<String> slowLink(Nvlinks links, List<GpuBuilder> sameModel) {
    double fastest = sameModel.stream().mapToDouble(gpu -> gpu.fastestLinkGbytes).max().orElse(0);
    return Optional.ofNullable(links.gbytesPerLink())
        .filter(slowest -> slowest < SLOW_SHARE * fastest)
        .map(
            slowest ->
                "an NVLink runs at %s GB/s, where others reach %s".formatted(slowest, fastest));
  }
}
