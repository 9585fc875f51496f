package dev.gputopo.agent.source.nvml;

import dev.gputopo.agent.ffi.Struct;
import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.core.capture.facts.Facts;
import java.util.ArrayList;
import java.util.BitSet;

/** The NVML queries that concern a single GPU. */
final class GpuQueries {
  private static final int NAME_SIZE = 96;
  private static final int CPU_WORDS = 64;
  private static final int NUMA_WORDS = 16;
  private static final int RECOVERY_ACTION_FIELD = 230;
  private static final int SCOPE_NUMA_NODE = 0;

  private GpuQueries() {}

  static void ask(NvmlDevice gpu) {
    var pci = new PciInfo();
    if (gpu.ask("PciInfo_v3", pci.struct().memory())) {
      gpu.facts.put("busId", pci.busId());
      gpu.facts.put("deviceId", pci.deviceId());
    }
    Struct name = Struct.ofSize(NAME_SIZE);
    if (gpu.ask("Name", name.memory(), NAME_SIZE)) {
      gpu.facts.put("name", name.string(0, NAME_SIZE));
    }
    Struct mig = Struct.ofSize(Integer.BYTES);
    if (gpu.ask("MigMode", mig.memory(), Struct.ofSize(Integer.BYTES).memory())) {
      gpu.facts.put("mig", mig.u32(0));
    }
    gpu.facts.put("virtualization", gpu.number("VirtualizationMode"));
    askAffinity(gpu);
    Facts pcie = gpu.facts.branch("pcie");
    pcie.put("generation", gpu.number("CurrPcieLinkGeneration"));
    pcie.put("maxGeneration", gpu.number("MaxPcieLinkGeneration"));
    pcie.put("width", gpu.number("CurrPcieLinkWidth"));
    pcie.put("maxWidth", gpu.number("MaxPcieLinkWidth"));
  }

  /** Writes to a separate branch, which is removed before the facts can be saved in a capture. */
  static void askIdentity(NvmlDevice gpu, Facts identity) {
    Struct uuid = Struct.ofSize(NAME_SIZE);
    if (gpu.ask("UUID", uuid.memory(), NAME_SIZE)) {
      identity.put("uuid", uuid.string(0, NAME_SIZE));
    }
    identity.put("minor", gpu.number("MinorNumber"));
    identity.put(GpuIdentity.RECOVERY, gpu.field(RECOVERY_ACTION_FIELD, 0));
  }

  /**
   * Reads the GPU's nearest CPUs and NUMA node. It does not use {@code NumaNodeId}, which on Grace
   * is the node of the GPU's own memory.
   */
  private static void askAffinity(NvmlDevice gpu) {
    Struct cpus = Struct.ofSize(CPU_WORDS * Long.BYTES);
    if (gpu.ask("CpuAffinity", CPU_WORDS, cpus.memory())) {
      gpu.facts.put("cpus", cpuList(BitSet.valueOf(cpus.bytes(0, CPU_WORDS * Long.BYTES))));
    }
    Struct nodes = Struct.ofSize(NUMA_WORDS * Long.BYTES);
    if (gpu.ask("MemoryAffinity", NUMA_WORDS, nodes.memory(), SCOPE_NUMA_NODE)) {
      gpu.facts.put(
          "numaNode", BitSet.valueOf(nodes.bytes(0, NUMA_WORDS * Long.BYTES)).nextSetBit(0));
    }
  }

  private static String cpuList(BitSet cpus) {
    var ranges = new ArrayList<String>();
    int first = cpus.nextSetBit(0);
    while (first >= 0) {
      int last = cpus.nextClearBit(first) - 1;
      ranges.add(first == last ? String.valueOf(first) : first + "-" + last);
      first = cpus.nextSetBit(last + 1);
    }
    return String.join(",", ranges);
  }
}
