package dev.gputopo.core.capture.facts;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.builder.GpuBuilder;
import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.BusId;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.Pcie;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.core.topology.Vendor;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The machine that NVML's answers describe. */
public final class NvmlFacts {
  /** The name of the branch, under each GPU, that holds the result code of each failed function. */
  public static final String FAILED = "failed";

  /**
   * Marks a link whose state is unknown because a call failed. Release 0.1.0 sets it on the whole
   * GPU.
   */
  public static final String LINKS_UNKNOWN = "linksUnknown";

  private static final int VIRTUALIZATION_VGPU = 2;
  private static final int P2P_OK = 0;
  private static final int P2P_LAST_REFUSAL = 5;

  private NvmlFacts() {}

  public static TopologyBuilder read(Facts facts) {
    var machine = new TopologyBuilder(Vendor.NVIDIA, facts.number("count").orElse(0L));
    Facts gpus = facts.at("gpu");
    facts
        .number("forbidden")
        .ifPresent(
            count ->
                machine.warnings.add(
                    "NVML: left out %s that this process may not open"
                        .formatted(Plural.of(count, "GPU"))));
    for (GpuBuilder gpu : machine.gpus) {
      readGpu(gpus.at(gpu.index), gpu, machine);
    }
    if (machine.gpus.stream().allMatch(gpu -> gpu.lost)) {
      throw new BadInputException(
          "no GPU answers (%s)"
              .formatted(NvmlResult.describe(gpus.at(0).number("error").orElseThrow())));
    }
    NvmlLinks.read(gpus, machine);
    int count = machine.gpus.size();
    machine.paths = PairTable.of(count, pair -> path(peer(gpus, pair.low(), pair.high())));
    if (machine.links == null) {
      // P2P stays unknown: the p2p label covers the pairs without NVLink, and those pairs are not
      // known.
      return machine;
    }
    machine.p2p =
        PairTable.of(
            count,
            pair -> p2p(peer(gpus, pair.low(), pair.high()), peer(gpus, pair.high(), pair.low())));
    return machine;
  }

  private static void readGpu(Facts facts, GpuBuilder gpu, TopologyBuilder machine) {
    gpu.name = facts.text("name").map(Excerpt::line).orElse(null);
    gpu.busId = facts.text("busId").flatMap(BusId::normalise).orElse(null);
    Optional<Long> error = facts.number("error");
    if (error.isPresent()) {
      gpu.lost = true;
      machine.addFault(
          "NVML: %s does not answer (%s)".formatted(gpu, NvmlResult.describe(error.get())));
      return;
    }
    Facts failed = facts.at(FAILED);
    failed.values().keySet().stream()
        .limit(8)
        .forEach(
            call ->
                machine.warnings.add(
                    "NVML: %s failed on %s (%s)"
                        .formatted(
                            Excerpt.line(call),
                            gpu,
                            NvmlResult.describe(failed.number(call).orElse(-1L)))));
    gpu.mig = facts.is("mig", 1);
    gpu.vgpu = facts.is("virtualization", VIRTUALIZATION_VGPU);
    facts.text("cpus").ifPresent(gpu::offerCpuAffinity);
    gpu.numaNode = facts.within("numaNode", 0, 9999).orElse(null);
    Facts pcie = facts.at("pcie");
    gpu.pcie =
        new Pcie(
            pcie.within("generation", 1, 9).orElse(null),
            pcie.within("maxGeneration", 1, 9).orElse(null),
            pcie.within("width", 1, 32).orElse(null),
            pcie.within("maxWidth", 1, 32).orElse(null),
            null,
            null,
            null);
    gpu.fabricUnknown = hasFailed(facts, "GpuFabricInfo");
    gpu.fabric = NvmlFabric.read(facts.at("fabric")).orElse(null);
  }

  /** Whether a function with one of these words in its name failed on this GPU. */
  static boolean hasFailed(Facts gpu, String... words) {
    return gpu.at(FAILED).values().keySet().stream()
        .anyMatch(function -> Stream.of(words).anyMatch(function::contains));
  }

  private static Facts peer(Facts gpus, int from, int to) {
    return gpus.at(from).at("peer").at(to);
  }

  private static PciePath path(Facts peer) {
    return switch (peer.within("ancestor", 0, 50).orElse(-1)) {
      case 0, 10 -> PciePath.PIX;
      case 20 -> PciePath.PXB;
      case 30 -> PciePath.PHB;
      case 40 -> PciePath.NODE;
      case 50 -> PciePath.SYS;
      default -> PciePath.UNKNOWN;
    };
  }

  /**
   * Returns OK only if reads and writes are offered in both directions, because NCCL needs all
   * four.
   */
  private static P2pStatus p2p(Facts there, Facts back) {
    List<Integer> answers =
        Stream.of(there, back)
            .flatMap(
                peer ->
                    Stream.of("read", "write")
                        .map(access -> peer.within(access, P2P_OK, P2P_LAST_REFUSAL).orElse(-1)))
            .toList();
    if (answers.stream().anyMatch(answer -> answer > P2P_OK)) {
      return P2pStatus.NO;
    }
    return answers.contains(-1) ? P2pStatus.UNKNOWN : P2pStatus.OK;
  }
}
