package dev.gputopo.core.capture.facts;

import dev.gputopo.core.topology.PciePath;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A device's place in the PCI tree.
 *
 * @param chain the host bridge, each port on the way down, and the device; empty when not known
 * @param numaNode -1 where the firmware names none, as on most machines with one socket
 */
record PciLocation(List<String> chain, @Nullable Integer numaNode) {
  private static final int MAX_CHAIN = 64;

  static PciLocation of(Facts device) {
    return new PciLocation(
        device.text("path").map(path -> List.of(path.split("/", MAX_CHAIN))).orElse(List.of()),
        device.within("numa_node", -1, 9999).orElse(null));
  }

  PciePath pathTo(PciLocation other) {
    int shared = 0;
    while (shared < Math.min(chain.size(), other.chain.size())
        && chain.get(shared).equals(other.chain.get(shared))) {
      shared++;
    }
    if (shared > 1) {
      // Under one switch, only a downstream port and the device follow the shared upstream port.
      return Math.max(chain.size(), other.chain.size()) - shared <= 2 ? PciePath.PIX : PciePath.PXB;
    }
    if (shared == 1) {
      return PciePath.PHB;
    }
    if (numaNode == null || other.numaNode == null) {
      return PciePath.UNKNOWN;
    }
    return numaNode.equals(other.numaNode) ? PciePath.NODE : PciePath.SYS;
  }
}
