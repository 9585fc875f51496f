package dev.gputopo.core.topology;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Everything that was seen of one machine.
 *
 * @param links the NVLink (on AMD, XGMI) count of each pair; null when no source showed them, which
 *     is not the same as none
 * @param nvswitch true when the links are known to run through a switch
 * @param imexChannels the numbers of the channel devices that exist
 * @param wsl2 whether the machine is Windows Subsystem for Linux 2
 * @param faults the sentences that the scan stored; {@link #degradedReasons} completes them
 * @param allReduce what {@code probe nccl} measured; null when it has not run
 */
public record NodeTopology(
    Vendor vendor,
    List<Gpu> gpus,
    List<Nic> nics,
    @Nullable PairTable<Integer> links,
    PairTable<PciePath> paths,
    PairTable<P2pStatus> p2p,
    boolean nvswitch,
    @Nullable Fabric fabric,
    @Nullable Imex imex,
    List<Integer> imexChannels,
    boolean wsl2,
    List<String> faults,
    @Nullable AllReduce allReduce) {
  public static final int MAX_GPUS = 128;
  public static final int MAX_NICS = 256;
  public static final int MAX_LINKS = 99;
  public static final int MAX_IMEX_CHANNELS = 4096;
  public static final int MAX_FAULTS = 32;

  public NodeTopology {
    int count = gpus.size();
    Validation.that(count >= 1 && count <= MAX_GPUS, "a topology needs 1 to " + MAX_GPUS + " GPUs");
    Validation.that(nics.size() <= MAX_NICS, "more NICs than the limit of " + MAX_NICS);
    for (int index = 0; index < count; index++) {
      Validation.that(gpus.get(index).index() == index, "GPUs are not numbered from 0 in order");
    }
    Validation.that(
        paths.size() == count
            && p2p.size() == count
            && (links == null || links.size() == count)
            && nics.stream().allMatch(nic -> nic.paths().size() == count),
        "a table does not have one entry for each GPU");
    Validation.that(
        links == null
            || links.rows().stream().flatMap(List::stream).allMatch(n -> n >= 0 && n <= MAX_LINKS),
        "a link count is out of range");
    Validation.that(
        imexChannels.size() <= MAX_IMEX_CHANNELS,
        "more IMEX channels than the limit of " + MAX_IMEX_CHANNELS);
    imexChannels = List.copyOf(imexChannels);
    gpus = List.copyOf(gpus);
    nics = List.copyOf(nics);
    faults = faults.stream().limit(MAX_FAULTS).map(Excerpt::line).toList();
  }

  /** A machine that is not WSL2, with no stored fault and no measured all-reduce. */
  public NodeTopology(
      Vendor vendor,
      List<Gpu> gpus,
      List<Nic> nics,
      @Nullable PairTable<Integer> links,
      PairTable<PciePath> paths,
      PairTable<P2pStatus> p2p,
      boolean nvswitch,
      @Nullable Fabric fabric,
      @Nullable Imex imex,
      List<Integer> imexChannels) {
    this(
        vendor,
        gpus,
        nics,
        links,
        paths,
        p2p,
        nvswitch,
        fabric,
        imex,
        imexChannels,
        false,
        List.of(),
        null);
  }

  /** Whether a GPU, a link, the fabric or a compute RDMA port is down or slow. */
  public boolean degraded() {
    return !degradedReasons().isEmpty();
  }

  /**
   * Returns one sentence for each fault, without a full stop. An annotation of release 0.1.0 stores
   * no sentences, so its reasons only name the GPU or the fabric.
   */
  public List<String> degradedReasons() {
    if (!faults.isEmpty()) {
      return faults;
    }
    return Stream.concat(
            gpus.stream()
                .filter(Gpu::degraded)
                .map(
                    gpu ->
                        "GPU"
                            + gpu.index()
                            + (gpu.lost() ? " is lost" : " has a link that is down or slow")),
            fabric != null && fabric.state() == Fabric.State.UNHEALTHY
                ? Stream.of("the NVLink fabric is unhealthy")
                : Stream.empty())
        .toList();
  }

  /**
   * The machine as a process sees it under {@code CUDA_VISIBLE_DEVICES}: only these GPUs, numbered
   * from 0 in the given order. The stored faults are left out, as they name the old numbers.
   */
  public NodeTopology subset(List<Integer> indices) {
    Validation.that(
        indices.stream().allMatch(index -> index >= 0 && index < gpus.size()),
        "the machine has only " + Plural.of(gpus.size(), "GPU") + ", numbered from 0");
    Validation.that(Set.copyOf(indices).size() == indices.size(), "a GPU is listed twice");
    return new NodeTopology(
        vendor,
        IntStream.range(0, indices.size())
            .mapToObj(at -> gpus.get(indices.get(at)).withIndex(at))
            .toList(),
        nics.stream()
            .map(
                nic ->
                    new Nic(
                        nic.name(),
                        indices.stream().map(nic.paths()::get).toList(),
                        nic.activePorts(),
                        nic.ports()))
            .toList(),
        links == null ? null : links.subset(indices),
        paths.subset(indices),
        p2p.subset(indices),
        nvswitch,
        fabric,
        imex,
        imexChannels,
        wsl2,
        List.of(),
        allReduce);
  }

  public NodeTopology withAllReduce(@Nullable AllReduce measured) {
    return new NodeTopology(
        vendor,
        gpus,
        nics,
        links,
        paths,
        p2p,
        nvswitch,
        fabric,
        imex,
        imexChannels,
        wsl2,
        faults,
        measured);
  }

  /** Whether the pair has a link that no probe has found broken. */
  public boolean linked(PairTable.Pair pair) {
    return links != null && links.get(pair) > 0 && p2p.get(pair) != P2pStatus.FAIL;
  }

  /** Returns the index of the GPU at each bus ID, in order. Unknown bus IDs are skipped. */
  public List<Integer> indicesOf(List<String> busIds) {
    return busIds.stream()
        .flatMap(busId -> gpus.stream().filter(gpu -> busId.equals(gpu.busId())))
        .map(Gpu::index)
        .toList();
  }

  public boolean inReadyClique() {
    return fabric != null && fabric.state() == Fabric.State.READY;
  }

  public Optional<LinkGraph> graph() {
    return links == null
        ? Optional.empty()
        : Optional.of(LinkGraph.of(PairTable.of(gpus.size(), this::linked)));
  }

  /** The NICs with the shortest known route to a GPU, among those that are not known to be down. */
  public List<Nic> nearestNics(int gpu) {
    List<Nic> usable =
        nics.stream()
            .filter(nic -> !nic.knownToBeDown() && nic.paths().get(gpu) != PciePath.UNKNOWN)
            .toList();
    PciePath nearest =
        usable.stream()
            .map(nic -> nic.paths().get(gpu))
            .min(Comparator.naturalOrder())
            .orElse(PciePath.UNKNOWN);
    return usable.stream().filter(nic -> nic.paths().get(gpu) == nearest).toList();
  }

  public Stream<PairTable.Pair> unlinkedPairs() {
    return paths.pairs().filter(pair -> !linked(pair));
  }

  public Optional<P2pState> p2pState() {
    return P2pState.of(unlinkedPairs().map(p2p::get).collect(Collectors.toSet()));
  }
}
