package dev.gputopo.core.capture;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.capture.facts.FactFile;
import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.capture.facts.HostFacts;
import dev.gputopo.core.capture.facts.ImexFacts;
import dev.gputopo.core.capture.facts.KfdFacts;
import dev.gputopo.core.capture.facts.NvmlFacts;
import dev.gputopo.core.capture.facts.PcieFacts;
import dev.gputopo.core.capture.facts.ProbeRecord;
import dev.gputopo.core.capture.facts.RdmaFacts;
import dev.gputopo.core.capture.nvidiasmi.GpuDetails;
import dev.gputopo.core.capture.nvidiasmi.QueryOutput;
import dev.gputopo.core.capture.paste.Located;
import dev.gputopo.core.capture.report.GpuModels;
import dev.gputopo.core.capture.report.NcclTopologyXml;
import dev.gputopo.core.capture.report.P2pSampleOutput;
import dev.gputopo.core.capture.rocm.AmdSmiTopology;
import dev.gputopo.core.capture.rocm.RocmTopology;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Vendor;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Merges a capture's contents into one machine. It picks the best list of GPUs, then adds the other
 * outputs to it.
 */
final class CaptureMerger {

  private final CaptureContents contents;
  private final List<String> skipped;

  CaptureMerger(CaptureContents contents) {

    this.contents = contents;
    skipped = new ArrayList<>(contents.unusable);
  }

  /**
   * Returns empty if no output shows a GPU. Throws if the only output that would show one is
   * damaged.
   */
  Optional<Capture> merge() {
    if (!contents.annotations.isEmpty()) {
      return Optional.of(capture(savedTopology(), List.of()));
    }
    return gpus().map(this::complete);
  }

  private Capture complete(TopologyBuilder machine) {
    first(contents.models).ifPresent(models -> models.addTo(machine));
    first(contents.p2pSamples).ifPresent(sample -> sample.addTo(machine));
    addHost(machine);
    if (machine.links == null && !contents.facts.containsKey(FactFile.Kind.NVML)) {
      machine.warnings.add("NVLink is unknown: add the output of `nvidia-smi topo -m`");
    }
    return capture(machine.finish(), machine.warnings);
  }

  private NodeTopology savedTopology() {
    Located<NodeTopology> saved = contents.annotations.getFirst();
    if (contents.annotations.size() > 1
        || !contents.matrices.isEmpty()
        || !contents.facts.isEmpty()) {
      throw new BadInputException(
          saved.place() + ": a saved topology is complete; give it on its own");
    }
    Stream.of(
            contents.details,
            contents.rocmTables,
            contents.amdSmiTables,
            contents.ncclDumps,
            contents.p2pSamples)
        .forEach(outputs -> skip(outputs, "the saved topology is complete"));
    return saved.value();
  }

  private Optional<TopologyBuilder> gpus() {
    Optional<TopologyBuilder> nvidia = fromNvml().or(this::fromNvidiaSmi);
    List<Located<?>> amd = new ArrayList<>(contents.rocmTables);
    amd.addAll(contents.amdSmiTables);
    Optional.ofNullable(contents.facts.get(FactFile.Kind.KFD)).ifPresent(amd::add);
    if (nvidia.isPresent()) {
      skip(amd, "a node has one vendor, and this one has NVIDIA GPUs");
      return nvidia;
    }
    return read(FactFile.Kind.KFD, KfdFacts::read)
        .or(() -> first(contents.amdSmiTables).map(AmdSmiTopology::toBuilder))
        .or(this::fromRocmSmi)
        .or(() -> first(contents.ncclDumps).map(NcclTopologyXml::toBuilder))
        .or(this::fromGpuList);
  }

  /**
   * Builds the machine from a bare list of GPUs. Throws if any output is unusable, because the list
   * must not hide that the output with the links is damaged.
   */
  private Optional<TopologyBuilder> fromGpuList() {
    if (!contents.unusable.isEmpty()) {
      throw new BadInputException(contents.unusable.getFirst());
    }
    return first(contents.p2pSamples)
        .map(P2pSampleOutput::toBuilder)
        .or(() -> first(contents.models).flatMap(GpuModels::toBuilder));
  }

  private static <T> Optional<T> first(List<Located<T>> outputs) {
    return outputs.stream().findFirst().map(Located::value);
  }

  private Optional<TopologyBuilder> fromNvml() {
    Optional<TopologyBuilder> machine = read(FactFile.Kind.NVML, NvmlFacts::read);
    if (machine.isPresent()) {
      String why = "nvidia-smi's output adds nothing to NVML's facts";
      skip(contents.details, why);
      if (!contents.matrices.isEmpty()) {
        skipped.add(contents.matrices.firstPlace() + ": " + why);
      }
    }
    return machine;
  }

  private Optional<TopologyBuilder> fromNvidiaSmi() {
    if (contents.matrices.isEmpty() && contents.details.isEmpty()) {
      return Optional.empty();
    }
    TopologyBuilder machine =
        contents.matrices.isEmpty()
            ? new TopologyBuilder(Vendor.NVIDIA, countInDetails())
            : contents.matrices.toBuilder();
    var kindsRead = new HashSet<Class<?>>();
    for (Located<GpuDetails> details : contents.details) {

      try {
        if (!kindsRead.contains(details.value().getClass())) {
          details.value().addTo(machine);
          kindsRead.add(details.value().getClass());
        } else {
          skipped.add(
              details.place() + ": an output of the same nvidia-smi command has been read already");
        }
      } catch (BadInputException e) {
        skipped.add(details.place() + ": " + e.getMessage());
      }
    }
    return Optional.of(machine);
  }

  /** Counts the GPUs, preferring {@code -q} because {@code nvlink -s} may leave some out. */
  private int countInDetails() {
    return contents.details.stream()
        .map(Located::value)
        .filter(QueryOutput.class::isInstance)
        .findFirst()
        .orElse(contents.details.getFirst().value())
        .gpuCount();
  }

  private Optional<TopologyBuilder> fromRocmSmi() {
    Optional<Located<RocmTopology>> first = contents.rocmTables.stream().findFirst();
    for (Located<RocmTopology> other : contents.rocmTables) {
      if (!other.value().links().equals(first.orElseThrow().value().links())) {
        throw new BadInputException(
            other.place()
                + ": two tables of rocm-smi contradict each other; give one machine at a time");
      }
    }
    return first.map(table -> table.value().toBuilder());
  }

  private void addHost(TopologyBuilder machine) {
    machine.wsl2 = contents.wsl2;
    read(FactFile.Kind.HOST, HostFacts::new).ifPresent(host -> host.addTo(machine));
    PcieFacts pcie =
        read(FactFile.Kind.PCIE, PcieFacts::new).orElseGet(() -> new PcieFacts(new Facts()));
    if (contents.facts.containsKey(FactFile.Kind.PCIE)) {
      pcie.addTo(machine);
    }
    read(FactFile.Kind.RDMA, RdmaFacts::new).ifPresent(rdma -> rdma.addTo(machine, pcie));
    read(FactFile.Kind.IMEX, ImexFacts::new).ifPresent(imex -> imex.addTo(machine));
    read(FactFile.Kind.PROBE, ProbeRecord::read).ifPresent(probes -> probes.addTo(machine));
  }

  private <T> Optional<T> read(FactFile.Kind kind, Function<Facts, T> meaning) {
    return Optional.ofNullable(contents.facts.get(kind))
        .map(
            found -> {
              try {
                return meaning.apply(found.value());
              } catch (BadInputException e) {
                throw e.in(found.place());
              }
            });
  }

  private void skip(List<? extends Located<?>> outputs, String why) {
    outputs.forEach(output -> skipped.add(output.place() + ": " + why));
  }

  private Capture capture(NodeTopology topology, List<String> aboutTheMachine) {
    var warnings = new ArrayList<String>();
    contents.unrecognisedFiles.forEach(
        name -> warnings.add(name + ": skipped; it holds no output that gputopo reads"));
    skipped.stream().distinct().forEach(why -> warnings.add(why + " (skipped)"));
    read(FactFile.Kind.WARNINGS, Facts::values).ifPresent(saved -> warnings.addAll(saved.values()));
    warnings.addAll(aboutTheMachine);
    return new Capture(topology, List.copyOf(warnings));
  }
}
