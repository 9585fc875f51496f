package dev.gputopo.agent.probe.nccl;

import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.core.text.Plural;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Checks that this container has room for the ranks. The check comes before the ranks start, as
 * Kubernetes kills a whole container that passes its memory limit.
 *
 * @param root this process's own root, never the host's
 */
public record ResourceCheck(Path root) {
  /** A rank peaked at 615 MiB on an H200. The rest is for NCCL's buffers. */
  static final long RANK_MIB = 768;

  static final long PARENT_MIB = 256;

  /** NCCL 2.32 takes 66 MiB for each rank's proxy alone. */
  static final long SHARED_MIB_PER_RANK = 80;

  /** Returns what is lacking, with the step that would fix it. */
  Optional<String> shortage(int ranks) {
    long needed = PARENT_MIB + ranks * RANK_MIB;
    long shared = ranks * SHARED_MIB_PER_RANK;
    String subject = Plural.of(ranks, "rank needs", "ranks need");
    return memoryMib()
        .filter(available -> available < needed)
        .map(
            available ->
                "%s %d MiB of memory, and the probe has %d; raise its limit (in the chart, probes.nccl.memoryLimit)"
                    .formatted(subject, needed, available))
        .or(
            () ->
                Optional.of(sharedMib())
                    .filter(free -> ranks > 1 && free < shared)
                    .map(
                        free ->
                            "%s %d MiB in /dev/shm, and %d are free; enlarge it (Docker's --shm-size, or in the chart probes.nccl.shmSize)"
                                .formatted(subject, shared, free)));
  }

  private long sharedMib() {
    Path shm = root.resolve("dev/shm");
    return Files.isWritable(shm) ? shm.toFile().getUsableSpace() >> 20 : 0;
  }

  /** The least of the machine's available memory and the limits of this process's cgroups. */
  private Optional<Long> memoryMib() {
    Stream<Long> available =
        lines("proc/meminfo")
            .filter(line -> line.matches("MemAvailable: +\\d{1,18} kB"))
            .map(line -> Long.parseLong(line.replaceAll("\\D", "")) >> 10);
    Stream<Long> limits =
        lines("proc/self/cgroup")
            .flatMap(this::limitFiles)
            .flatMap(file -> HostRoot.read(file).stream())
            .filter(text -> text.matches("\\d{1,18}"))
            .map(bytes -> Long.parseLong(bytes) >> 20);
    return Stream.concat(available, limits).min(Long::compare);
  }

  /** A line is "0::PATH" under cgroup v2, and "N:memory:PATH" under v1. */
  private Stream<Path> limitFiles(String line) {
    String[] fields = line.split(":", 3);
    if (fields.length < 3 || !(fields[1].isEmpty() || fields[1].equals("memory"))) {
      return Stream.empty();
    }
    String name = fields[1].isEmpty() ? "memory.max" : "memory.limit_in_bytes";
    Path directory = root.resolve("sys/fs/cgroup").resolve(fields[1]);
    var files = new ArrayList<Path>();
    for (String level : fields[2].split("/", -1)) {
      directory = directory.resolve(level);
      files.add(directory.resolve(name));
    }
    return files.stream();
  }

  private Stream<String> lines(String file) {
    return HostRoot.read(root.resolve(file)).orElse("").lines();
  }
}
