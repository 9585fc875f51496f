package dev.gputopo.agent.probe.network;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;

import dev.gputopo.agent.probe.nccl.NodeRanks;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.network.NetworkNode;
import dev.gputopo.core.network.NetworkRun;
import dev.gputopo.core.network.PairPlanner;
import dev.gputopo.core.network.PairResults;
import dev.gputopo.core.probe.Verdict;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.AllReduce;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Leads the test from node 0: waits for the nodes, runs the rounds, and gathers their results. */
public final class Coordinator implements AutoCloseable {
  /**
   * The message size that eight fast ports need to reach their line rate. A test over sockets uses
   * a quarter of it.
   */
  private static final int FAST_MIB = 256;

  /**
   * Why a node took no further part. {@code couldNotRun} marks a problem of the node itself, which
   * says nothing about the network.
   */
  public record Absence(int node, String why, boolean couldNotRun) {}

  /** All that the test found. */
  public record Outcome(PairResults pairs, List<Absence> absences, Optional<NetworkRun> together) {}

  private final Rendezvous rendezvous;
  private final RendezvousServer server;
  private final Consumer<String> progress;
  private final List<NetworkNode> nodes;
  private final Set<Integer> present = new TreeSet<>();
  private final Map<Integer, Absence> absences = new TreeMap<>();
  private final Map<Integer, GroupRun> running = new HashMap<>();
  private final List<NetworkRun> runs = new ArrayList<>();
  private final Random seeds = new Random();
  private Duration slowestGoodRun = Duration.ZERO;

  public Coordinator(Rendezvous rendezvous, Consumer<String> progress) {
    this.rendezvous = rendezvous;
    this.progress = progress;
    nodes =
        IntStream.range(0, rendezvous.nodes())
            .mapToObj(rank -> NetworkNode.unknown("node " + rank))
            .collect(toCollection(ArrayList::new));
    try {
      server = new RendezvousServer(rendezvous);
    } catch (IOException e) {
      throw new BadInputException(
          "node 0 cannot listen at %s: %s".formatted(rendezvous, e.getMessage()), e);
    }
  }

  /** Starts this node's own ranks, which join as any other node's do. */
  public void startOwnWorker(NetworkNode node, Worker.Ranks ranks) {
    var own =
        new Rendezvous(
            server.ownAddress(), rendezvous.nodes(), rendezvous.token(), rendezvous.timeouts());
    Thread.ofPlatform().daemon().start(new FutureTask<>(() -> Worker.run(own, 0, node, ranks)));
  }

  /** Runs the whole test. {@code givenMib} is the message size, if the user has chosen one. */
  public Outcome run(Optional<Integer> givenMib) throws InterruptedException {
    awaitNodes();
    int mib =
        givenMib.orElse(
            present.stream()
                    .map(nodes::get)
                    .allMatch(node -> node.rdma() || !node.clique().isEmpty())
                ? FAST_MIB
                : FAST_MIB / 4);
    var planner = new PairPlanner(nodes, present);
    int round = 1;
    for (List<PairPlanner.Pair> pairs = planner.next(results(), present);
        !pairs.isEmpty();
        pairs = planner.next(results(), present), round++) {
      progress.accept(
          "round %d: %s%s"
              .formatted(
                  round,
                  Plural.of(pairs.size(), "pair"),
                  pairs.getFirst().withoutMnnvl() ? ", without multi-node NVLink" : ""));
      runs.addAll(
          await(
              round,
              pairs.stream()
                  .map(pair -> start(List.of(pair.one(), pair.other()), mib, pair.withoutMnnvl()))
                  .toList()));
    }
    List<Integer> good = PairPlanner.good(results(), present);
    Optional<NetworkRun> together = Optional.empty();
    if (good.size() > 1) {
      progress.accept("round %d: all %d good nodes".formatted(round, good.size()));
      together = await(round, List.of(start(good, mib, false))).stream().findFirst();
    }
    return new Outcome(results(), List.copyOf(absences.values()), together);
  }

  /** Tells the nodes the verdict, and waits a moment for them to hang up. */
  public void finish(Verdict verdict) throws InterruptedException {
    present.forEach(node -> server.send(node, new Message.Done(verdict)));
    long deadline = System.nanoTime() + Duration.ofSeconds(3).toNanos();
    while (!present.isEmpty() && deadline - System.nanoTime() > 0) {
      server.poll(deadline - System.nanoTime()).ifPresent(event -> present.remove(event.rank()));
    }
  }

  @Override
  public void close() throws IOException {
    server.close();
  }

  private PairResults results() {
    return new PairResults(List.copyOf(nodes), runs);
  }

  private void awaitNodes() throws InterruptedException {
    progress.accept("waiting for %s at %s".formatted(Plural.of(nodes.size(), "node"), rendezvous));
    long deadline = System.nanoTime() + rendezvous.timeouts().start().toNanos();
    while (present.size() + absences.size() < nodes.size() && deadline - System.nanoTime() > 0) {
      server.poll(deadline - System.nanoTime()).ifPresent(this::handle);
    }
    server.refuseLatecomers();
    // Two participants on one host have the same name, so the rank is appended to tell them apart.
    List<String> names = nodes.stream().map(NetworkNode::name).toList();
    IntStream.range(0, nodes.size())
        .filter(node -> Collections.frequency(names, names.get(node)) > 1)
        .forEach(node -> nodes.set(node, nodes.get(node).named(names.get(node) + "#" + node)));
    IntStream.range(0, nodes.size())
        .filter(node -> !present.contains(node))
        .forEach(
            node ->
                lose(
                    node,
                    "it did not join within %d s"
                        .formatted(rendezvous.timeouts().start().toSeconds()),
                    false));
  }

  private GroupRun start(List<Integer> group, int mib, boolean withoutMnnvl) {
    // A pair with a node that has failed before gets about three times the duration of the slowest
    // good run, instead of another full time-out.
    boolean hasFailed =
        group.size() == 2
            && runs.stream()
                .anyMatch(run -> run.failed() && !Collections.disjoint(run.nodes(), group));
    int limit =
        hasFailed && slowestGoodRun.isPositive()
            ? (int) (3 * slowestGoodRun.toSeconds() + 3)
            : Integer.MAX_VALUE;
    int ranks = group.stream().mapToInt(node -> nodes.get(node).gpus()).sum();
    long seed = seeds.nextLong();
    var run =
        new GroupRun(
            group,
            new NodeRanks.Task(ranks, 0, mib, seed, withoutMnnvl, limit),
            rendezvous.timeouts());
    int firstRank = 0;
    for (int node : group) {
      running.put(node, run);
      server.send(
          node,
          new Message.Start(new NodeRanks.Task(ranks, firstRank, mib, seed, withoutMnnvl, limit)));
      firstRank += nodes.get(node).gpus();
    }
    return run;
  }

  private List<NetworkRun> await(int round, List<GroupRun> started) throws InterruptedException {
    var open = new ArrayList<>(started);
    var results = new ArrayList<NetworkRun>();
    while (!open.isEmpty()) {
      server.poll(Duration.ofMillis(200).toNanos()).ifPresent(this::handle);
      for (GroupRun run : List.copyOf(open)) {
        if (System.nanoTime() - run.deadline() > 0) {
          List.copyOf(run.awaited)
              .forEach(node -> lose(node, "it never finished its all-reduce", false));
        }
        if (run.awaited.isEmpty()) {
          open.remove(run);
          run.result(round)
              .ifPresent(
                  result -> {
                    results.add(result);
                    slowestGoodRun =
                        result.failed()
                            ? slowestGoodRun
                            : Collections.max(List.of(slowestGoodRun, run.age()));
                    progress.accept(
                        "  %s: %s"
                            .formatted(
                                Excerpt.few(
                                    result.nodes().stream()
                                        .map(node -> nodes.get(node).name())
                                        .toList()),
                                result.failed()
                                    ? result.failure()
                                    : AllReduce.format(result.gbytes())
                                        + " GB/s"
                                        + (result.transport().isEmpty()
                                            ? ""
                                            : " via " + result.transport())));
                  });
        }
      }
    }
    running.clear();
    results.sort(Comparator.comparing(result -> result.nodes().getFirst()));
    return results;
  }

  private void handle(RendezvousServer.Event event) {
    int node = event.rank();
    GroupRun run = running.get(node);
    boolean isAwaited = run != null && run.awaited.contains(node);
    if (absences.containsKey(node)) {
      return;
    }
    switch (event.message()) {
      case null -> lose(node, event.loss(), false);
      case Message.Hello hello when !present.contains(node) -> join(node, hello);
      case Message.Id id when isAwaited && requireNonNull(run).takeIdFrom(node) ->
          run.awaited.stream()
              .filter(other -> other != node)
              .forEach(other -> server.send(other, id));
      case Message.Finished(NodeRanks.Result result) when isAwaited -> {
        if (result.ownTrouble()) {
          lose(node, result.failure(), true);
        } else if (requireNonNull(run).finished(node, nodes.get(node).name(), result)) {
          cancel(run);
        }
      }
      default -> lose(node, "it sent a message out of turn", false);
    }
  }

  private void join(int node, Message.Hello hello) {
    nodes.set(node, hello.node());
    present.add(node);
    if (!hello.problem().isEmpty() || hello.node().gpus() == 0) {
      lose(node, Excerpt.printable(hello.problem()), true);
    }
  }

  private void lose(int node, String why, boolean couldNotRun) {
    if (absences.putIfAbsent(node, new Absence(node, why, couldNotRun)) == null) {
      progress.accept("  %s: %s".formatted(nodes.get(node).name(), why));
    }
    present.remove(node);
    server.drop(node, why);
    GroupRun run = running.get(node);
    if (run != null && run.lost(node)) {
      cancel(run);
    }
  }

  private void cancel(GroupRun run) {
    run.awaited.forEach(node -> server.send(node, new Message.Cancel()));
  }
}
