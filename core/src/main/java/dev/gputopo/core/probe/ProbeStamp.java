package dev.gputopo.core.probe;

import java.util.List;

/**
 * Digests of the boot, the driver and the hardware that findings hold for. A capture can carry
 * them, as they show no boot ID and no UUID.
 *
 * @param machine one digest of everything, as release 0.1.0 computes it
 * @param gpus one digest for each GPU, which also covers the boot and the driver; empty in a file
 *     of release 0.1.0
 */
public record ProbeStamp(String machine, List<String> gpus) {
  public static ProbeStamp parse(String text) {
    List<String> digests = List.of(text.strip().split(" ", -1));
    return new ProbeStamp(digests.getFirst(), digests.subList(1, digests.size()));
  }

  /** Whether this is the view of a container that has only some of the other's GPUs. */
  public boolean isPartOf(ProbeStamp whole) {
    return !gpus.isEmpty() && gpus.size() < whole.gpus.size() && whole.gpus.containsAll(gpus);
  }

  public String text() {
    return (machine + " " + String.join(" ", gpus)).strip();
  }
}
