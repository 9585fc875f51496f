package dev.gputopo.diagnosis.check.fabric;

import dev.gputopo.core.hardware.GpuModel;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.Fabric;
import dev.gputopo.core.topology.FabricMember;
import dev.gputopo.core.topology.Imex;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.MachineFacts;
import java.util.List;
import java.util.stream.Stream;

/** The NVLink fabric of a machine, and the IMEX service that multi-node NVLink needs. */
public final class FabricChecks {
  private FabricChecks() {}

  public static void run(MachineFacts machine, Hits hits) {
    NodeTopology node = machine.topology();
    Fabric fabric = node.fabric();
    if (fabric == null) {
      return;
    }
    switch (fabric.state()) {
      case PENDING ->
          hits.add(
              LinkSummary.model(node).filter(GpuModel::needsIbUmad).isPresent()
                  ? "fabric-pending.ib-umad"
                  : "fabric-pending");
      case UNHEALTHY -> hits.add("fabric-unhealthy", faults(node, fabric));
      case READY -> {
        hits.addIf(node.imex() == Imex.BROKEN, "imex");
        hits.addIf(node.imex() == Imex.UNSUPPORTED, "imex.unsupported");
        hits.addIf(
            (node.imex() == null || node.imex() == Imex.SUPPORTED)
                && node.imexChannels().isEmpty()
                && !machine.hasImexChannel(),
            "imex.no-channel");
      }
    }
  }

  private static String faults(NodeTopology node, Fabric fabric) {
    List<String> faults =
        node.gpus().stream()
            .flatMap(gpu -> Stream.ofNullable(gpu.fabric()))
            .flatMap(
                member ->
                    Stream.concat(
                        member.faults().stream(),
                        Stream.ofNullable(member.status())
                            .filter(status -> !status.equals(FabricMember.SUCCESS))))
            .distinct()
            .toList();
    if (!faults.isEmpty()) {
      return Excerpt.few(faults);
    }
    return fabric.clique() == null ? "the GPUs are not in one clique" : "the driver gives no cause";
  }
}
