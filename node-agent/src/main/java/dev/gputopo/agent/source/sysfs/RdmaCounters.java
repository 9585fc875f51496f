package dev.gputopo.agent.source.sysfs;

import dev.gputopo.agent.source.FaultCounter;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.hardware.FaultKind;
import dev.gputopo.core.topology.ComputePorts;
import dev.gputopo.core.topology.Nic;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Reads the error counters of the RDMA ports that carry traffic between GPUs. */
public final class RdmaCounters {
  private static final Map<String, FaultKind> FILES =
      Map.of(
          "link_downed", FaultKind.RDMA_FLAPS,
          "local_link_integrity_errors", FaultKind.RDMA_ERRORS,
          "excessive_buffer_overrun_errors", FaultKind.RDMA_ERRORS,
          "symbol_error", FaultKind.RDMA_SYMBOL_ERRORS);

  private RdmaCounters() {}

  public static List<FaultCounter> read(HostRoot host, List<Nic> nics) {
    var counters = new ArrayList<FaultCounter>();
    for (ComputePorts.Port port : ComputePorts.of(nics)) {
      String name = port.nic().name();
      int number = port.status().number();
      Path directory =
          host.resolve("/sys/class/infiniband/" + name + "/ports/" + number + "/counters");
      var facts = new Facts();
      HostRoot.copy(directory, facts, FILES.keySet().toArray(String[]::new));
      FILES.forEach(
          (file, kind) ->
              facts
                  .number(file)
                  .ifPresent(
                      total ->
                          counters.add(new FaultCounter(name + ":" + number, kind, file, total))));
    }
    return counters;
  }
}
