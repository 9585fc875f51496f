package dev.gputopo.agent.fake;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.awaitility.Awaitility.await;

import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.PairTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The ranks of one job on the real NCCL, each a process of {@code nccl-rank.c}. */
public final class NcclJob implements AutoCloseable {
  private static final Pattern CONNECTION =
      Pattern.compile("(\\d+)\\[\\w+\\] -> (\\d+)\\[\\w+\\](?: \\[\\w+\\])? via (P2P|SHM|NET)");

  private final Path directory;
  private final int size;
  private final RealNccl nccl;
  private final Map<String, String> machine;
  private final SortedMap<Integer, Process> ranks = new TreeMap<>();

  /** Starts no rank yet. */
  public NcclJob(RealNccl nccl, NodeTopology machine, int size, Path parent) throws IOException {
    this.nccl = nccl;
    this.size = size;
    directory = Files.createTempDirectory(parent, "job");
    this.machine = nccl.on(machine, directory);
  }

  /**
   * Starts a rank on each of the machine's first GPUs, and waits until all have started or one has
   * failed.
   */
  public static NcclJob run(
      RealNccl nccl,
      NodeTopology machine,
      int size,
      Path parent,
      IntFunction<Map<String, String>> variables)
      throws IOException {
    var job = new NcclJob(nccl, machine, size, parent);
    for (int rank = 0; rank < size; rank++) {
      job.start(rank, variables.apply(rank));
    }
    await()
        .atMost(Duration.ofMinutes(2))
        .pollInterval(Duration.ofMillis(20))
        .until(
            () ->
                job.hasStarted() || job.ranks.values().stream().anyMatch(rank -> !rank.isAlive()));
    return job;
  }

  /** A null value unsets a variable. */
  public void start(int rank, Map<String, String> variables) throws IOException {
    var builder =
        new ProcessBuilder(nccl.directory() + "/nccl-rank", directory + "/id", "" + rank, "" + size)
            .redirectErrorStream(true)
            .redirectOutput(logFile(rank).toFile());
    builder.environment().clear();
    builder.environment().putAll(machine);
    builder
        .environment()
        .putAll(
            Map.of(
                "FAKE_GPU",
                "" + rank,
                "NCCL_DEBUG",
                "INFO",
                "NCCL_SOCKET_IFNAME",
                "lo",
                "NCCL_RAS_ENABLE",
                "0"));
    variables.forEach((name, value) -> builder.environment().compute(name, (_, _) -> value));
    ranks.put(rank, builder.start());
  }

  public boolean hasStarted() {
    return ranks.keySet().stream().allMatch(rank -> log(rank).contains("\nstarted\n"));
  }

  public Process rank(int rank) {
    return ranks.get(rank);
  }

  /** Takes the letters of {@code nccl-rank.c}, and returns once the rank has launched them. */
  public void launch(int rank, String collectives) throws IOException {
    long before = log(rank).lines().filter("launched"::equals).count();
    rank(rank).outputWriter(UTF_8).append(collectives).append('\n').flush();
    await()
        .atMost(Duration.ofMinutes(1))
        .until(() -> log(rank).lines().filter("launched"::equals).count() > before);
  }

  public String log() {
    return ranks.keySet().stream().map(this::log).collect(joining());
  }

  public String log(int rank) {
    return TextFile.read(logFile(rank)).text();
  }

  /** The transport of each pair of ranks that NCCL has connected. */
  public Map<PairTable.Pair, String> transports() {
    var transports = new HashMap<PairTable.Pair, String>();
    CONNECTION
        .matcher(log())
        .results()
        .forEach(
            found -> {
              int[] pair =
                  IntStream.of(1, 2)
                      .map(group -> Integer.parseInt(found.group(group)))
                      .sorted()
                      .toArray();
              transports.put(new PairTable.Pair(pair[0], pair[1]), found.group(3));
            });
    return transports;
  }

  @Override
  public void close() {
    ranks.values().forEach(Process::destroyForcibly);
    ranks.values().forEach(rank -> rank.onExit().join());
  }

  private Path logFile(int rank) {
    return directory.resolve("rank-" + rank + ".log");
  }
}
