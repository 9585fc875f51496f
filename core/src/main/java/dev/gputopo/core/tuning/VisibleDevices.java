package dev.gputopo.core.tuning;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.NodeTopology;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The part of a machine that {@code CUDA_VISIBLE_DEVICES} leaves to a process. */
public final class VisibleDevices {
  private static final String VARIABLE = "CUDA_VISIBLE_DEVICES";

  private VisibleDevices() {}

  /**
   * Returns the machine with only its visible GPUs, or empty if none is visible. As in CUDA, an
   * entry is an index or the start of a UUID, and the list ends at a negative index.
   */
  public static Optional<NodeTopology> of(
      NodeTopology machine, Map<Integer, String> uuids, Map<String, String> environment) {
    String list = environment.getOrDefault(VARIABLE, "").strip();
    // Compose passes an unset variable on as empty, and some files have `all` here.
    if (list.isEmpty() || list.equals("all")) {
      return Optional.of(machine);
    }
    List<Integer> indices =
        Stream.of(list.split(","))
            .map(String::strip)
            .takeWhile(entry -> !entry.matches("-\\d+|NoDevFiles|"))
            .map(entry -> indexOf(entry, machine, uuids))
            .distinct()
            .toList();
    return indices.isEmpty() ? Optional.empty() : Optional.of(machine.subset(indices));
  }

  public static boolean namesOne(Map<String, String> environment) {
    return environment.getOrDefault(VARIABLE, "").strip().matches("\\d+|GPU-[^,]+");
  }

  private static int indexOf(String entry, NodeTopology machine, Map<Integer, String> uuids) {
    if (entry.matches("\\d{1,4}") && Integer.parseInt(entry) < machine.gpus().size()) {
      return Integer.parseInt(entry);
    }
    List<Integer> matching =
        uuids.entrySet().stream()
            .filter(
                gpu ->
                    entry.startsWith("GPU-")
                        && gpu.getValue().regionMatches(true, 0, entry, 0, entry.length()))
            .map(Map.Entry::getKey)
            .toList();
    if (matching.size() != 1) {
      throw new BadInputException(
          "%s names %s, which is not one of the %s here%s. Correct it, or set NVLINK_MODE=force_off to start with P2P off"
              .formatted(
                  VARIABLE,
                  Excerpt.of(entry),
                  Plural.of(machine.gpus().size(), "GPU"),
                  uuids.isEmpty() && entry.startsWith("GPU-")
                      ? " (saved output has no UUIDs)"
                      : ""));
    }
    return matching.getFirst();
  }
}
