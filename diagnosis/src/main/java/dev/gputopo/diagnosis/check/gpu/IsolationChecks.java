package dev.gputopo.diagnosis.check.gpu;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Pcie;
import dev.gputopo.diagnosis.check.Hit;
import dev.gputopo.diagnosis.check.Hits;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** ACS and the IOMMU, which isolate PCIe devices from each other and so get in the way of P2P. */
final class IsolationChecks {
  private IsolationChecks() {}

  /**
   * Reports a translating IOMMU and ACS. {@code atRisk} says that the machine's jobs may use PCIe
   * P2P that is not known to work.
   */
  static void run(NodeTopology node, boolean atRisk, Hits hits) {
    gpusWhose(node, pcie -> pcie.iommu() == Pcie.Iommu.TRANSLATED)
        .ifPresent(gpus -> add("iommu", atRisk, gpus, hits));
    gpusWhose(node, pcie -> Boolean.TRUE.equals(pcie.acs()))
        .ifPresent(gpus -> add("acs", atRisk, gpus, hits));
  }

  static Hit add(String id, boolean atRisk, String devices, Hits hits) {
    return hits.add(atRisk ? id : id + ".unused", devices);
  }

  /**
   * Returns the steps that may cure a failed P2P probe, without those already taken. The text may
   * be empty.
   */
  static String remedy(NodeTopology node) {
    return Stream.of(
            gpusWhose(node, pcie -> !Boolean.FALSE.equals(pcie.acs())).map(_ -> "turn ACS off"),
            gpusWhose(node, pcie -> pcie.iommu() == null || pcie.iommu() == Pcie.Iommu.TRANSLATED)
                .map(_ -> "boot with iommu=pt"))
        .flatMap(Optional::stream)
        .collect(joining(" and "));
  }

  private static Optional<String> gpusWhose(NodeTopology node, Predicate<Pcie> test) {
    List<String> gpus =
        node.gpus().stream()
            .filter(gpu -> test.test(requireNonNullElse(gpu.pcie(), Pcie.UNKNOWN)))
            .map(gpu -> "GPU" + gpu.index())
            .toList();
    return gpus.isEmpty()
        ? Optional.empty()
        : Optional.of(gpus.size() == node.gpus().size() ? "every GPU" : Excerpt.few(gpus));
  }
}
