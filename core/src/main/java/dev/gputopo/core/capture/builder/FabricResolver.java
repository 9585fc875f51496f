package dev.gputopo.core.capture.builder;

import dev.gputopo.core.topology.Fabric;
import dev.gputopo.core.topology.FabricMember;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Decides a node's state and clique in a multi-node fabric, from the registrations of all its GPUs.
 */
final class FabricResolver {
  private final TopologyBuilder machine;

  FabricResolver(TopologyBuilder machine) {
    this.machine = machine;
  }

  /** Returns empty if there is no fabric, or if the fabric ends at the node's own switches. */
  Optional<Fabric> decide() {
    if (reportAny("failed to join the fabric", FabricResolver::failure, machine::addFault)) {
      return Optional.of(new Fabric(Fabric.State.UNHEALTHY, null));
    }
    if (reportAny(
        "has not joined the fabric yet", FabricResolver::progress, machine.warnings::add)) {
      return Optional.of(new Fabric(Fabric.State.PENDING, null));
    }
    for (GpuBuilder gpu : machine.gpus) {
      if (gpu.fabric != null && gpu.fabric.health() == FabricMember.Health.LIMITED) {
        machine.degrade(gpu, "the fabric gives it less than its full bandwidth");
      }
    }
    boolean unhealthy =
        reportAny("has an unhealthy fabric", FabricResolver::faults, machine::addFault);
    if (machine.gpus.stream().anyMatch(gpu -> gpu.fabricUnknown)) {
      machine.warnings.add("the fabric is unknown: NVML did not give it for every GPU");
      return unhealthy ? Optional.of(new Fabric(Fabric.State.UNHEALTHY, null)) : Optional.empty();
    }
    Optional<String> clique = cliqueOf(machine.gpus.getFirst());
    for (GpuBuilder gpu : machine.gpus) {
      if (!cliqueOf(gpu).equals(clique)) {
        machine.addFault(
            "the GPUs are not in one clique: GPU0 is in %s, and %s in %s"
                .formatted(clique.orElse("none"), gpu, cliqueOf(gpu).orElse("none")));
        return Optional.of(new Fabric(Fabric.State.UNHEALTHY, null));
      }
    }
    return clique.map(
        agreed -> new Fabric(unhealthy ? Fabric.State.UNHEALTHY : Fabric.State.READY, agreed));
  }

  private boolean reportAny(
      String problem, Function<FabricMember, Optional<String>> detail, Consumer<String> report) {
    var affected = new LinkedHashMap<String, List<String>>();
    for (GpuBuilder gpu : machine.gpus) {
      Optional.ofNullable(gpu.fabric)
          .flatMap(detail)
          .ifPresent(
              found -> affected.computeIfAbsent(found, _ -> new ArrayList<>()).add(gpu.toString()));
    }
    affected.forEach(
        (found, gpus) ->
            report.accept("%s: %s (%s)".formatted(String.join(", ", gpus), problem, found)));
    return !affected.isEmpty();
  }

  private static Optional<String> failure(FabricMember member) {
    return Optional.ofNullable(member.status())
        .filter(status -> !status.equals(FabricMember.SUCCESS));
  }

  private static Optional<String> progress(FabricMember member) {
    return Optional.of(member.state())
        .filter(state -> state != FabricMember.State.COMPLETED)
        .map(FabricMember.State::text);
  }

  private static Optional<String> faults(FabricMember member) {
    return member.health() == FabricMember.Health.UNHEALTHY
        ? Optional.of(
            member.faults().isEmpty() ? "no cause is given" : String.join(", ", member.faults()))
        : Optional.empty();
  }

  private static Optional<String> cliqueOf(GpuBuilder gpu) {
    return Optional.ofNullable(gpu.fabric).flatMap(FabricMember::clique);
  }
}
