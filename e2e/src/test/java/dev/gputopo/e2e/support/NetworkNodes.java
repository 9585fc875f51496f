package dev.gputopo.e2e.support;

import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.demo.controlplane.ControlPlane;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;

/** Fake machines, each of which runs its part of {@code probe network}. */
public final class NetworkNodes {
  private NetworkNodes() {}

  /**
   * Each node's lines for fake-nccl-tcp.c have commas between them. The nodes are n0, n1 and so on.
   */
  public static List<FakeHost> of(Path directory, String... nodes) {
    return IntStream.range(0, nodes.length)
        .mapToObj(
            rank ->
                new FakeHost(directory.resolve("n" + rank))
                    .networkNode("n" + rank, nodes[rank].split(", ", -1)))
        .toList();
  }

  public static String[] arguments(
      List<FakeHost> nodes, int rank, String rendezvous, String options) {
    return nodes
        .get(rank)
        .arguments(
            "probe network --size 1 --rendezvous %s --nodes %d --node-rank %d %s"
                .formatted(rendezvous, nodes.size(), rank, options)
                .strip()
                .split(" ", -1));
  }

  /** Runs all in this process, over loopback. Returns each one's output. */
  public static List<Shell> run(List<FakeHost> nodes, String options) {
    String rendezvous = "127.0.0.1:" + ControlPlane.freePorts(1).getFirst();
    var results = new Shell[nodes.size()];
    Parallel.run(
        nodes.size(),
        nodes.size(),
        rank ->
            results[rank] =
                Shell.inProcess(
                    nodes.get(rank).environment, "", arguments(nodes, rank, rendezvous, options)));
    return List.of(results);
  }
}
