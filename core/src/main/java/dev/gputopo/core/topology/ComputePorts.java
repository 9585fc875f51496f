package dev.gputopo.core.topology;

import static java.util.Objects.requireNonNullElse;

import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The active RDMA ports that carry traffic between GPUs, as opposed to those for storage or
 * management. No source says what a port is cabled to, so this goes by link layer, rate and place.
 */
public final class ComputePorts {
  /** One port of one adapter. */
  public record Port(Nic nic, Nic.PortStatus status) {
    public double gbits() {
      return requireNonNullElse(status.gbits(), 0.0);
    }

    /** Whether it is behind the same PCIe switch as the GPU. */
    public boolean isBeside(int gpu) {
      return nic.paths().get(gpu).compareTo(PciePath.PXB) <= 0;
    }
  }

  private ComputePorts() {}

  public static List<Port> of(List<Nic> nics) {
    List<Port> ports = ofMainLinkLayer(nics);
    double fastest = ports.stream().mapToDouble(Port::gbits).max().orElse(0);
    // A rate that could not be read is 0, and is no reason to leave a port out.
    List<Port> fast =
        ports.stream().filter(port -> port.gbits() == 0 || port.gbits() > fastest / 2).toList();
    List<Integer> gpus =
        IntStream.range(0, nics.isEmpty() ? 0 : nics.getFirst().paths().size()).boxed().toList();
    List<Integer> withoutFastPort =
        gpus.stream().filter(gpu -> fast.stream().noneMatch(port -> port.isBeside(gpu))).toList();
    if (withoutFastPort.isEmpty()) {
      // Every GPU has a port of its own, so a distant one is for storage, however fast it is.
      return fast.stream().filter(port -> gpus.stream().anyMatch(port::isBeside)).toList();
    }
    // A GPU's own port still counts when it has trained at a lower rate than the others.
    return ports.stream()
        .filter(
            port ->
                fast.contains(port)
                    || (port.gbits() > fastest / 4
                        && withoutFastPort.stream().anyMatch(port::isBeside)))
        .toList();
  }

  /** Every port, in any state. An adapter whose active ports have no numbers gets port 0. */
  public static Stream<Port> all(List<Nic> nics) {
    return nics.stream()
        .flatMap(
            nic ->
                nic.ports().isEmpty()
                    ? nic.activePorts().stream()
                        .map(
                            port ->
                                new Port(
                                    nic,
                                    new Nic.PortStatus(
                                        0, Nic.ACTIVE, port.linkLayer(), port.gbits())))
                    : nic.ports().stream().map(port -> new Port(nic, port)));
  }

  /** NCCL cannot mix link layers, so only the one with more bandwidth counts. */
  private static List<Port> ofMainLinkLayer(List<Nic> nics) {
    return Stream.of(Nic.LinkLayer.values())
        .map(
            layer ->
                all(nics)
                    .filter(port -> port.status().active() && port.status().linkLayer() == layer)
                    .toList())
        .filter(ports -> !ports.isEmpty())
        .max(Comparator.comparingDouble(ports -> ports.stream().mapToDouble(Port::gbits).sum()))
        .orElse(List.of());
  }
}
