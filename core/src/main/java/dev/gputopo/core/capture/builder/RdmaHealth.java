package dev.gputopo.core.capture.builder;

import dev.gputopo.core.topology.ComputePorts;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Finds compute RDMA ports that have gone down. Many ports never had a cable, so a port counts only
 * if it was seen active earlier, or if its GPU is left with fewer ports than most GPUs have.
 */
final class RdmaHealth {
  private final TopologyBuilder machine;
  private final List<ComputePorts.Port> working;

  RdmaHealth(TopologyBuilder machine) {
    this.machine = machine;
    working = ComputePorts.of(machine.nics);
  }

  void check() {
    Set<String> earlier =
        ComputePorts.of(machine.nicsAsSeenEarlier).stream()
            .map(RdmaHealth::name)
            .collect(Collectors.toSet());
    List<GpuBuilder> shortOfPorts = gpusShortOfPorts();
    for (ComputePorts.Port port : ComputePorts.all(machine.nics).toList()) {
      if (port.status().state() == null || port.status().active()) {
        continue;
      }
      String problem =
          "the RDMA port %s is not active (its state is %s)"
              .formatted(name(port), port.status().state());
      Optional<GpuBuilder> itsGpu =
          shortOfPorts.stream()
              .filter(
                  gpu ->
                      port.isBeside(gpu.index)
                          && port.status().linkLayer() == working.getFirst().status().linkLayer())
              .findFirst();
      if (itsGpu.isPresent()) {
        machine.addFault(problem + ", so " + itsGpu.get() + " has fewer ports than the other GPUs");
      } else if (earlier.contains(name(port))) {
        machine.addFault(problem + ", although it was earlier");
      }
    }
  }

  /**
   * Returns the GPUs that have fewer ports behind their PCIe switch than the rest. The list is
   * empty unless most GPUs have the highest number.
   */
  private List<GpuBuilder> gpusShortOfPorts() {
    long usual = machine.gpus.stream().mapToLong(this::portsBeside).max().orElse(0);
    List<GpuBuilder> fewer = machine.gpus.stream().filter(gpu -> portsBeside(gpu) < usual).toList();
    return fewer.size() * 2 < machine.gpus.size() ? fewer : List.of();
  }

  private long portsBeside(GpuBuilder gpu) {
    return working.stream().filter(port -> port.isBeside(gpu.index)).count();
  }

  private static String name(ComputePorts.Port port) {
    return port.nic().name() + ":" + port.status().number();
  }
}
