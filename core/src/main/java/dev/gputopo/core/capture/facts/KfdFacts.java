package dev.gputopo.core.capture.facts;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.builder.GpuBuilder;
import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.topology.BusId;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.Vendor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** The machine that AMD's kernel driver describes. */
public final class KfdFacts {
  private static final int XGMI_LINK = 11;
  private static final int MAX_NODES = 2048;

  private KfdFacts() {}

  /** Whether a KFD node is a GPU. KFD lists CPUs as nodes too. */
  public static boolean isGpu(Facts node) {
    return node.number("simd_count").orElse(0L) > 0;
  }

  public static TopologyBuilder read(Facts facts) {
    Map<String, Facts> nodes = facts.at("node").branches();
    if (nodes.size() > MAX_NODES) {
      throw new BadInputException("more KFD nodes than the limit of " + MAX_NODES);
    }
    // GPUs are sorted by address, as rocm-smi numbers them. A partitioned GPU is several nodes.
    var byAddress = new TreeMap<String, Map<String, Facts>>();
    nodes.forEach(
        (id, node) -> {
          if (isGpu(node)) {
            byAddress
                .computeIfAbsent(address(node).orElse("node " + id), _ -> new HashMap<>())
                .put(id, node);
          }
        });
    var machine = new TopologyBuilder(Vendor.AMD, byAddress.size());
    List<String> addresses = List.copyOf(byAddress.keySet());
    List<Map<String, Facts>> gpus = List.copyOf(byAddress.values());
    for (GpuBuilder gpu : machine.gpus) {
      gpu.busId = BusId.normalise(addresses.get(gpu.index)).orElse(null);
      gpu.mig = gpus.get(gpu.index).size() > 1;
    }
    machine.links =
        PairTable.of(
            gpus.size(), pair -> joined(gpus.get(pair.low()), gpus.get(pair.high())) ? 1 : 0);
    return machine;
  }

  /**
   * Returns the node's PCI address without the function bits, which hold a partition's number.
   * Location 0 is valid: Azure's GPUs differ only in their domain.
   */
  private static Optional<String> address(Facts node) {
    return node.within("location_id", 0, 0xffff)
        .map(
            location ->
                BusId.of(
                    node.within("domain", 0, Integer.MAX_VALUE).orElse(0),
                    location >> 8,
                    (location >> 3) & 0x1f,
                    0));
  }

  /** The driver routes XGMI between any two GPUs of a hive. */
  private static boolean joined(Map<String, Facts> one, Map<String, Facts> other) {
    Optional<Long> hive = hive(one);
    return (hive.isPresent() && hive.equals(hive(other)))
        || (linksTo(one, other) && linksTo(other, one));
  }

  private static Optional<Long> hive(Map<String, Facts> gpu) {
    return gpu.values().stream().flatMap(node -> node.number("hive").stream()).min(Long::compare);
  }

  private static boolean linksTo(Map<String, Facts> from, Map<String, Facts> to) {
    return from.values().stream()
        .anyMatch(
            node -> to.keySet().stream().anyMatch(id -> node.at("linkTypeTo").is(id, XGMI_LINK)));
  }
}
