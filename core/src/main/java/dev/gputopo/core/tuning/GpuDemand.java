package dev.gputopo.core.tuning;

import dev.gputopo.core.topology.Vendor;
import java.util.Set;

/**
 * The GPUs that one container uses on a node.
 *
 * @param tensorParallel how many of them all-reduce together; 0 where the command does not say
 * @param oneMesh whether it is sure to get one whole mesh, whatever the rest of the node is like
 * @param vendors the vendors whose GPUs its resource requests can stand for
 */
public record GpuDemand(int gpus, int tensorParallel, boolean oneMesh, Set<Vendor> vendors) {
  public static GpuDemand of(int gpus) {
    return new GpuDemand(gpus, 0, false, Set.of(Vendor.values()));
  }

  /** Custom all-reduce runs within a tensor-parallel group only. */
  int groupSize() {
    return tensorParallel == 0 ? gpus : Math.min(tensorParallel, gpus);
  }
}
