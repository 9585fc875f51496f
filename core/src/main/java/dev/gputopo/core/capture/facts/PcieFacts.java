package dev.gputopo.core.capture.facts;

import dev.gputopo.core.capture.builder.GpuBuilder;
import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.Pcie;
import dev.gputopo.core.topology.PciePath;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What sysfs says of the GPUs, and of the bridges above them. */
public record PcieFacts(Facts facts) {
  private static final int AMD = 0x1002;
  private static final int QEMU = 0x1b36;
  private static final int ACS_REDIRECTS = 0x4 | 0x8;

  public void addTo(TopologyBuilder machine) {
    for (GpuBuilder gpu : machine.gpus) {
      Facts device = device(gpu.busId);
      // NVML's list shrinks and grows with the CPUs that this process may use.
      device.text("local_cpulist").ifPresent(gpu::offerCpuAffinity);
      gpu.numaNode = device.within("numa_node", 0, 9999).orElse(gpu.numaNode);
      gpu.pcie = link(gpu);
    }
    PairTable<PciePath> known = machine.paths;
    List<PciLocation> places = machine.gpus.stream().map(this::place).toList();
    machine.paths =
        PairTable.of(
            known.size(),
            pair ->
                known.get(pair) == PciePath.UNKNOWN
                    ? places.get(pair.low()).pathTo(places.get(pair.high()))
                    : known.get(pair));
  }

  /**
   * Returns the location of the whole card. An AMD card has its own switch in front of the GPU,
   * which counts as part of the card.
   */
  PciLocation place(GpuBuilder gpu) {
    PciLocation place = PciLocation.of(device(gpu.busId));
    List<String> chain = place.chain();
    while (chain.size() > 3 && device(chain.get(chain.size() - 2)).is("vendor", AMD)) {
      chain = chain.subList(0, chain.size() - 1);
    }
    return new PciLocation(chain, place.numaNode() == null ? gpu.numaNode : place.numaNode());
  }

  /**
   * Describes the GPU's PCIe link. The driver's figures win over sysfs, because a VM's
   * configuration space may be made up.
   */
  private Pcie link(GpuBuilder gpu) {
    List<String> chain = place(gpu).chain();
    Facts card = device(chain.isEmpty() ? gpu.busId : chain.getLast());
    Facts slot = device(chain.size() > 2 ? chain.get(chain.size() - 2) : null);
    boolean slotIsReal = !facts.is("hypervisor", 1) && !slot.is("vendor", QEMU);
    // As in NVML, the highest generation is the one that both the card and its slot have.
    int slotGeneration =
        generation(slot, "max_link_speed").filter(_ -> slotIsReal).orElse(Integer.MAX_VALUE);
    Pcie given = gpu.pcie;
    return new Pcie(
        either(given.generation(), generation(card, "current_link_speed")),
        either(
            given.maxGeneration(),
            generation(card, "max_link_speed").map(own -> Math.min(own, slotGeneration))),
        either(given.width(), card.within("current_link_width", 1, 32)),
        either(given.maxWidth(), card.within("max_link_width", 1, 32)),
        slot.within("max_link_width", 1, 32).filter(_ -> slotIsReal).orElse(null),
        device(gpu.busId).text("iommu").flatMap(PcieFacts::iommu).orElse(null),
        acs(chain));
  }

  private @Nullable Boolean acs(List<String> chain) {
    if (chain.size() < 3) {
      return null;
    }
    List<Long> controls =
        chain.subList(1, chain.size() - 1).stream()
            .flatMap(bridge -> device(bridge).number("acs").stream())
            .toList();
    boolean redirects = controls.stream().anyMatch(control -> (control & ACS_REDIRECTS) != 0);
    boolean readAll = controls.size() == chain.size() - 2;
    return (redirects || readAll) ? redirects : null;
  }

  private static Optional<Pcie.Iommu> iommu(String groupType) {
    return switch (groupType) {
      case "none" -> Optional.of(Pcie.Iommu.OFF);
      case "identity" -> Optional.of(Pcie.Iommu.PASSTHROUGH);
      case "DMA", "DMA-FQ", "unmanaged" -> Optional.of(Pcie.Iommu.TRANSLATED);
      default -> Optional.empty();
    };
  }

  private static Optional<Integer> generation(Facts device, String name) {
    return device.text(name).flatMap(Pcie::generationOf);
  }

  private static @Nullable Integer either(@Nullable Integer first, Optional<Integer> second) {
    return first == null ? second.orElse(null) : first;
  }

  private Facts device(@Nullable String address) {
    return address == null ? new Facts() : facts.at("device").at(address);
  }
}
