package dev.gputopo.agent.source.sysfs;

import static java.util.stream.Collectors.joining;

import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.topology.BusId;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.List;
import java.util.regex.Pattern;

/** The PCI devices in sysfs. */
public record PciTree(HostRoot host) {
  private static final Pattern HOST_BRIDGE = Pattern.compile("pci\\p{XDigit}{4,8}:\\p{XDigit}{2}");

  Path device(String busId) {
    return host.resolve("/sys/bus/pci/devices").resolve(busId);
  }

  /** Counts NVIDIA's graphics and 3D controllers, which sysfs shows with or without a driver. */
  public long nvidiaGpus() {
    try {
      return HostRoot.list(host.resolve("/sys/bus/pci/devices")).stream()
          .map(this::device)
          .filter(device -> HostRoot.read(device.resolve("vendor")).orElse("").equals("0x10de"))
          .filter(device -> HostRoot.read(device.resolve("class")).orElse("").startsWith("0x03"))
          .count();
    } catch (IOException e) {
      return 0;
    }
  }

  /**
   * Records a device's place in the PCI tree, and returns the directories of the bridges above it.
   */
  static List<Path> notePlace(Path device, Facts facts) {
    HostRoot.copy(device, facts, "numa_node");
    var below = new ArrayDeque<Path>();
    try {
      for (Path step = device.toRealPath();
          step != null && step.getFileName() != null;
          step = step.getParent()) {
        String name = step.getFileName().toString();
        // What stands above the host bridge is left out: on Hyper-V it holds a GUID.
        if (HOST_BRIDGE.matcher(name).matches() && !below.isEmpty()) {
          facts.put(
              "path",
              name
                  + "/"
                  + below.stream()
                      .map(path -> path.getFileName().toString())
                      .collect(joining("/")));
          below.removeLast();
          return List.copyOf(below);
        }
        if (BusId.normalise(name).isPresent()) {
          below.addFirst(step);
        }
      }
      return List.of();
    } catch (IOException e) {
      // A software device, such as Soft-RoCE, has no place in the tree.
      return List.of();
    }
  }
}
