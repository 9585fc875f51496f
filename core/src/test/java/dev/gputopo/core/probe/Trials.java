package dev.gputopo.core.probe;

import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.core.topology.Vendor;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Machines and trials for the all-reduce probe's tests. */
final class Trials {
  private Trials() {}

  /** Pairs share a switch, fours a CPU, and the rest is across sockets. */
  static NodeTopology machine(int gpus, Function<PairTable.Pair, Integer> links, P2pStatus p2p) {
    var machine = new TopologyBuilder(Vendor.NVIDIA, gpus);
    machine.gpus.forEach(gpu -> gpu.busId = busId(gpu.index));
    machine.links = PairTable.of(gpus, links);
    machine.p2p = PairTable.of(gpus, pair -> links.apply(pair) > 0 ? P2pStatus.OK : p2p);
    machine.paths =
        PairTable.of(
            gpus,
            pair ->
                pair.low() / 2 == pair.high() / 2
                    ? PciePath.PIX
                    : pair.low() / 4 == pair.high() / 4 ? PciePath.NODE : PciePath.SYS);
    return machine.finish();
  }

  static NcclPlan plan(NodeTopology node) {
    return new NcclPlan(node, IntStream.range(0, node.gpus().size()).boxed().toList());
  }

  /** The GPUs are digits. A rate of 0 stands for a hang. */
  static NcclTrial trial(NcclSetting setting, String gpus, double gbytes) {
    List<String> busIds = gpus.chars().mapToObj(digit -> busId(digit - '0')).toList();
    return gbytes == 0
        ? NcclTrial.unmeasured(setting, busIds, Verdict.BROKEN, "it hung")
        : new NcclTrial(setting, busIds, Verdict.VERIFIED, "", "", 1, 1, Math.round(gbytes * 1000));
  }

  static NcclTrial trial(NcclSetting.P2p p2p, String gpus, double gbytes) {
    return trial(NcclSetting.of(p2p), gpus, gbytes);
  }

  private static String busId(int gpu) {
    return "0000:%02x:00.0".formatted(gpu + 1);
  }
}
