package dev.gputopo.agent.probe.network;

import dev.gputopo.agent.probe.nccl.NodeRanks;
import dev.gputopo.agent.probe.nccl.Timeouts;
import dev.gputopo.core.network.NetworkRun;
import dev.gputopo.core.probe.NcclTrial;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Node 0's record of one all-reduce, from its start until each of its nodes has answered or is
 * gone.
 */
final class GroupRun {
  /**
   * The number of steps that the deadline allows. Opening the GPUs and joining each get the start
   * time-out, and fewer than this many steps follow.
   */
  private static final int STEPS = 16;

  final List<Integer> nodes;
  final Set<Integer> awaited;
  private final NodeRanks.Task task;
  private final Duration grace;
  private final long start = System.nanoTime();
  private final Set<String> transports = new TreeSet<>();
  private long deadline;
  private long nanos;
  private String failure = "";
  private boolean hasId;
  private boolean calledOff;
  private boolean counts = true;

  GroupRun(List<Integer> nodes, NodeRanks.Task task, Timeouts timeouts) {
    this.nodes = nodes;
    this.task = task;
    awaited = new HashSet<>(nodes);
    // Killing the ranks may take a whole step time-out.
    grace = timeouts.step().plusSeconds(10);
    deadline = start + timeouts.start().multipliedBy(2).plus(grace.multipliedBy(STEPS)).toNanos();
  }

  /** Returns the {@code nanoTime} after which a node that has not answered counts as lost. */
  long deadline() {
    return deadline;
  }

  /**
   * Returns whether this node may send the communicator's ID now. Only the group's first node may
   * send it, and only once.
   */
  boolean takeIdFrom(int node) {
    boolean may = !hasId && nodes.getFirst() == node;
    hasId |= may;
    return may;
  }

  Duration age() {
    return Duration.ofNanos(System.nanoTime() - start);
  }

  /**
   * Records a node's result. Returns whether the other nodes must now be told to stop. The first
   * failure becomes the run's failure.
   */
  boolean finished(int node, String name, NodeRanks.Result result) {
    awaited.remove(node);
    Stream.of(result.transport().split(" and ", -1))
        .filter(one -> !one.isEmpty())
        .limit(4)
        .forEach(transports::add);
    nanos = Math.max(nanos, result.nanos());
    if (result.failure().isEmpty() || calledOff) {
      return false;
    }
    failure = "%s (as %s saw it)".formatted(result.failure(), name);
    return callOff();
  }

  /**
   * Records that a node is gone, which discards the run, as it says nothing about the other nodes.
   * Returns whether they must now be told to stop.
   */
  boolean lost(int node) {
    if (!awaited.remove(node)) {
      return false;
    }
    counts = false;
    return callOff();
  }

  Optional<NetworkRun> result(int round) {
    long bytes = (long) task.mib() << 20;
    return Optional.of(
            new NetworkRun(
                round,
                nodes,
                task.withoutMnnvl(),
                bytes,
                failure,
                String.join(" and ", transports),
                failure.isEmpty() ? NcclTrial.busMbps(task.ranks(), bytes, nanos) / 1000.0 : 0))
        .filter(_ -> counts);
  }

  private boolean callOff() {
    if (calledOff) {
      return false;
    }
    calledOff = true;
    deadline = System.nanoTime() + grace.toNanos();
    return true;
  }
}
