package dev.gputopo.core.capture.builder;

import dev.gputopo.core.topology.Nvlinks;
import java.util.List;

/** Infers whether a machine has an NVSwitch, because nvidia-smi's output does not say. */
final class NvSwitchDetector {
  private NvSwitchDetector() {}

  static boolean isIn(TopologyBuilder machine) {
    return hasMoreLinksThanAnyGpu(machine)
        || machine.gpus.stream()
            .anyMatch(gpu -> countsItsLinksTwice(machine, gpu) || isRegistered(machine, gpu));
  }

  private static boolean hasMoreLinksThanAnyGpu(TopologyBuilder machine) {
    return machine.gpus.stream()
            .allMatch(gpu -> machine.linksOf(gpu).size() == machine.gpus.size() - 1)
        && sum(machine.linksOf(machine.gpus.getFirst())) > Nvlinks.MAX_PER_GPU;
  }

  /**
   * Whether the GPU's links to its peers add up to more than it has. Through a switch, every peer
   * shows all of a GPU's links. The margin allows for dead links.
   */
  private static boolean countsItsLinksTwice(TopologyBuilder machine, GpuBuilder gpu) {
    List<Integer> perPeer = machine.linksOf(gpu);
    return gpu.activeLinks() > 0 && perPeer.size() > 1 && sum(perPeer) > 1.5 * gpu.activeLinks();
  }

  /** With at most one peer, only a fabric registration distinguishes a switch from a bridge. */
  private static boolean isRegistered(TopologyBuilder machine, GpuBuilder gpu) {
    return gpu.fabric != null
        && gpu.activeLinks() > 0
        && machine.linksOf(gpu).stream().allMatch(count -> count == gpu.activeLinks());
  }

  private static int sum(List<Integer> counts) {
    return counts.stream().mapToInt(count -> count).sum();
  }
}
