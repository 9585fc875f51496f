package dev.gputopo.core.probe;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.topology.NodeTopology;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One test's result.
 *
 * @param busIds its GPU; for P2P, the one that sends and the one that receives
 * @param figures rates in MB/s, and the state of the link, by the names below
 */
public record ProbeResult(
    Probe probe, List<String> busIds, Verdict verdict, String why, Map<String, Long> figures) {
  public static final String PEER_RATE = "mbps";

  /** This name and the next are followed by the transfer's size in bytes. */
  public static final String TO_GPU = "toGpu.";

  public static final String TO_HOST = "toHost.";
  public static final String GENERATION = "generation";
  public static final String MAX_GENERATION = "maxGeneration";
  public static final String WIDTH = "width";
  public static final String MAX_WIDTH = "maxWidth";

  /** The size of the transfer by which a link is judged. */
  public static final int TRANSFER_BYTES = 64 << 20;

  public Optional<Long> figure(String name) {
    return Optional.ofNullable(figures.get(name));
  }

  public boolean isOfSameTest(ProbeResult other) {
    return probe == other.probe && busIds.equals(other.busIds);
  }

  public List<Integer> indices(NodeTopology machine) {
    return machine.indicesOf(busIds);
  }

  public String describe(NodeTopology machine) {
    return "%s %s: %s%s"
        .formatted(
            probe.text(),
            indices(machine).stream().map(index -> "GPU" + index).collect(joining(" to ")),
            verdict.text().replace('-', ' '),
            why.isEmpty() ? "" : " (" + why + ")");
  }
}
