package dev.gputopo.core.capture.builder;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.topology.AllReduce;
import dev.gputopo.core.topology.Fabric;
import dev.gputopo.core.topology.Imex;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.core.topology.Vendor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Collects what the sources report about one machine. A field is null until a source reports it.
 */
public final class TopologyBuilder {
  public final Vendor vendor;
  public final List<GpuBuilder> gpus;
  public final List<Nic> nics = new ArrayList<>();

  /** The adapters, with each port that was seen active earlier shown as still active. */
  public final List<Nic> nicsAsSeenEarlier = new ArrayList<>();

  public final List<String> warnings = new ArrayList<>();
  public @Nullable PairTable<Integer> links;
  public PairTable<PciePath> paths;
  public PairTable<P2pStatus> p2p;

  /**
   * Whether the links run through a switch. If no source reports where links end, this is null and
   * {@link NvSwitchDetector} decides.
   */
  public @Nullable Boolean nvswitch;

  public @Nullable Imex imex;
  public List<Integer> imexChannels = List.of();
  public boolean wsl2;
  private final List<String> faults = new ArrayList<>();

  /**
   * Picks the winner among the all-reduce probe's findings. It is a function because it needs the
   * finished topology.
   */
  public Function<NodeTopology, Optional<AllReduce>> allReduce = _ -> Optional.empty();

  public TopologyBuilder(Vendor vendor, long gpuCount) {
    if (gpuCount < 1 || gpuCount > NodeTopology.MAX_GPUS) {
      throw new BadInputException(
          "%d GPUs are outside the limit of 1 to %d".formatted(gpuCount, NodeTopology.MAX_GPUS));
    }
    this.vendor = vendor;
    gpus = IntStream.range(0, (int) gpuCount).mapToObj(GpuBuilder::new).toList();
    links = gpuCount == 1 ? PairTable.of(1, _ -> 0) : null;
    paths = PairTable.of(gpus.size(), _ -> PciePath.UNKNOWN);
    p2p = PairTable.of(gpus.size(), _ -> P2pStatus.UNKNOWN);
  }

  /** The link counts from a GPU to each peer that it has links to. */
  public List<Integer> linksOf(GpuBuilder gpu) {
    PairTable<Integer> known = links;
    return known == null
        ? List.of()
        : gpus.stream()
            .filter(peer -> peer.index != gpu.index)
            .map(peer -> known.get(gpu.index, peer.index))
            .filter(count -> count > 0)
            .toList();
  }

  /** Finds the faults and builds the topology. Call it once. */
  public NodeTopology finish() {
    boolean switched =
        nvswitch == null ? vendor == Vendor.NVIDIA && NvSwitchDetector.isIn(this) : nvswitch;
    gpus.forEach(GpuBuilder::dropPlaceholderLink);
    new LinkHealth(this, switched).check();
    new PeerHealth(this).check();
    new RdmaHealth(this).check();
    Fabric fabric = new FabricResolver(this).decide().orElse(null);

    var topology =
        new NodeTopology(
            vendor,
            gpus.stream().map(GpuBuilder::build).toList(),
            nics,
            links,
            paths,
            p2p,
            switched,
            fabric,
            imex,
            imexChannels,
            wsl2,
            faults,
            null);
    return topology.withAllReduce(allReduce.apply(topology).orElse(null));
  }

  public void degrade(GpuBuilder gpu, String why) {
    gpu.degraded = true;
    addFault(gpu + " is degraded: " + why);
  }

  /** Makes the node degraded. The sentence is also a warning. */
  public void addFault(String sentence) {
    faults.add(sentence);
    warnings.add(sentence);
  }
}
