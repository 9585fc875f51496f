package dev.gputopo.agent.source.nvml;

import dev.gputopo.agent.ffi.NativeLibrary;
import dev.gputopo.agent.ffi.Struct;
import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.capture.facts.NvmlResult;
import dev.gputopo.core.topology.NodeTopology;
import java.util.ArrayList;
import java.util.List;

/** One pass over the GPUs, from {@code nvmlInit} to {@code nvmlShutdown}. */
final class NvmlScan {
  private static final int VERSION_SIZE = 80;
  private static final int P2P_READ = 0;
  private static final int P2P_WRITE = 1;

  private final NativeLibrary library;
  private final Facts facts = new Facts();

  /** The lines of {@link CounterQueries}. */
  final StringBuilder counters = new StringBuilder();

  NvmlScan(NativeLibrary library) {
    this.library = library;
  }

  /**
   * Returns the facts. A top-level {@code error} fact means that NVML could not start or count its
   * GPUs.
   */
  Facts run(boolean withUsage, boolean withCounters) {
    int started = call("nvmlInit_v2");
    if (started != NvmlResult.SUCCESS) {
      facts.put("error", started);
      return facts;
    }
    Struct version = Struct.ofSize(VERSION_SIZE);
    if (call("nvmlSystemGetDriverVersion", version.memory(), VERSION_SIZE) == NvmlResult.SUCCESS) {
      facts.put("driver", version.string(0, VERSION_SIZE));
    }
    List<NvmlDevice> gpus = open();
    for (NvmlDevice gpu : gpus) {
      GpuQueries.ask(gpu);
      NvLinkQueries.ask(gpu);
      FabricQuery.ask(gpu);
      Facts identity = facts.branch(NvmlChild.IDENTITIES).branch(gpu.index);
      GpuQueries.askIdentity(gpu, identity);
      if (withUsage) {
        UsageQueries.ask(library, gpu, identity.branch("usage"));
      }
    }
    gpus.forEach(
        gpu ->
            gpus.stream()
                .filter(peer -> peer.index != gpu.index && !peer.isLost())
                .forEach(peer -> askPair(gpu, peer)));
    // This step is announced even when it is skipped, so that an unchanged machine always gives the
    // same output.
    NvmlChild.announce("the questions on throttling and link errors");
    for (NvmlDevice gpu : gpus) {
      if (withCounters && !gpu.isLost()) {
        CounterQueries.ask(library, gpu, counters);
      }
    }
    call("nvmlShutdown");
    return facts;
  }

  private List<NvmlDevice> open() {
    Struct count = Struct.ofSize(Integer.BYTES);
    int counted = call("nvmlDeviceGetCount_v2", count.memory());
    if (counted != NvmlResult.SUCCESS || count.u32(0) > NodeTopology.MAX_GPUS) {
      facts.put(
          counted == NvmlResult.SUCCESS ? "count" : "error",
          counted == NvmlResult.SUCCESS ? count.u32(0) : counted);
      return List.of();
    }
    var gpus = new ArrayList<NvmlDevice>();
    for (int position = 0; position < count.i32(0); position++) {
      Struct handle = Struct.ofSize(Long.BYTES);
      int opened = call("nvmlDeviceGetHandleByIndex_v2", position, handle.memory());
      // A container is refused the GPUs that it was not given, and nvidia-smi leaves them out too.
      if (opened != NvmlResult.NO_PERMISSION) {
        var gpu =
            new NvmlDevice(
                library, gpus.size(), handle.pointer(), facts.branch("gpu").branch(gpus.size()));
        if (opened != NvmlResult.SUCCESS) {
          gpu.facts.put("error", opened);
        }
        gpus.add(gpu);
      }
    }
    facts.put("count", gpus.size());
    if (gpus.size() < count.i32(0)) {
      facts.put("forbidden", count.i32(0) - gpus.size());
    }
    return gpus;
  }

  private static void askPair(NvmlDevice gpu, NvmlDevice peer) {
    Facts pair = gpu.facts.branch("peer").branch(peer.index);
    pair.put("read", gpu.number("P2PStatus", peer.handle, P2P_READ));
    pair.put("write", gpu.number("P2PStatus", peer.handle, P2P_WRITE));
    if (gpu.index < peer.index) {
      pair.put("ancestor", gpu.number("TopologyCommonAncestor", peer.handle));
    }
  }

  private int call(String function, Object... arguments) {
    NvmlChild.announce(function);
    return library.call(function, arguments);
  }
}
