package dev.gputopo.diagnosis.read.log;

import dev.gputopo.core.network.NetworkNode;
import dev.gputopo.core.network.NetworkRun;
import dev.gputopo.core.network.PairResults;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.NodeTopology;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Collects the runs of nccl-tests' all-reduce that span exactly two hosts. */
public final class PairRunReader {
  private static final int MAX_RUNS = 50_000;

  private final Map<String, Integer> numbers = new HashMap<>();
  private final List<NetworkNode> nodes = new ArrayList<>();
  private final List<NetworkRun> runs = new ArrayList<>();

  // The run that is being read.
  private final Map<String, Integer> gpusByHost = new TreeMap<>();
  private final Map<String, String> models = new HashMap<>();
  private final Set<String> transports = new TreeSet<>();
  private long bytes;
  private double gbytes;
  private String failure = "";
  private boolean isOtherCollective;

  void rank(String host, String model, boolean isFirst) {
    if (isFirst) {
      endOfRun();
    }
    if (gpusByHost.size() < 3) {
      gpusByHost.merge(host, 1, (count, _) -> Math.min(count + 1, NodeTopology.MAX_GPUS));
      models.put(host, model);
    }
  }

  /** Returns the rules. A run's rate is that of its row with the largest message. */
  List<LineRule> rules() {
    return List.of(
        new LineRule(
            BandwidthReader.ALL_REDUCE_ROW + "(\\d{1,12})?",
            (_, match) -> {
              if (Long.parseLong(match.group(1)) >= bytes) {
                bytes = Long.parseLong(match.group(1));
                gbytes = Double.parseDouble(match.group(2));
              }
              failure =
                  match.group(3) == null || match.group(3).equals("0")
                      ? failure
                      : "it gave wrong values";
            }),
        new LineRule("Avg bus bandwidth", (_, _) -> isOtherCollective = bytes == 0),
        new LineRule("Out of bounds values : [1-9]", (_, _) -> failure = "it gave wrong values"),
        new LineRule(
            "Test (?:NCCL|CUDA) failure (.{0,120})",
            (_, match) -> failure = "it failed: " + Excerpt.line(match.group(1))),
        new LineRule(" via NET/(\\w{1,20})", (_, match) -> noteTransport("NET/" + match.group(1))),
        new LineRule(
            "Using network (\\w{1,20})", (_, match) -> noteTransport("NET/" + match.group(1))));
  }

  void endOfRun() {
    if (gpusByHost.size() == 2 && !isOtherCollective && runs.size() < MAX_RUNS) {
      runs.add(
          new NetworkRun(
              1,
              gpusByHost.keySet().stream().map(this::number).toList(),
              false,
              bytes,
              failure.isEmpty() && bytes == 0 ? "it ended before its first result" : failure,
              String.join(" and ", transports),
              gbytes));
    }
    gpusByHost.clear();
    models.clear();
    transports.clear();
    bytes = 0;
    gbytes = 0;
    failure = "";
    isOtherCollective = false;
  }

  /**
   * Returns the runs. If any run avoided sockets, all hosts are taken to have RDMA, so that sockets
   * count against a pair.
   */
  public PairResults results() {
    boolean rdma = runs.stream().anyMatch(run -> !run.usedSockets() && !run.transport().isEmpty());
    return new PairResults(
        nodes.stream()
            .map(node -> new NetworkNode(node.name(), node.gpus(), node.model(), "", rdma, 0))
            .toList(),
        runs);
  }

  private void noteTransport(String name) {
    if (transports.size() < 4) {
      transports.add(name);
    }
  }

  private int number(String host) {
    return numbers.computeIfAbsent(
        host,
        _ -> {
          nodes.add(
              new NetworkNode(
                  host,
                  gpusByHost.getOrDefault(host, 0),
                  models.getOrDefault(host, ""),
                  "",
                  false,
                  0));
          return nodes.size() - 1;
        });
  }
}
