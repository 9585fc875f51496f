package dev.gputopo.agent.probe.nccl;

import static java.util.stream.Collectors.joining;

import dev.gputopo.agent.probe.child.NcclRank;
import dev.gputopo.agent.probe.child.RankCommand;
import dev.gputopo.agent.probe.child.RuntimeLibrary;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.probe.NcclRun;
import dev.gputopo.core.text.Excerpt;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * This node's part of each all-reduce between nodes: one fresh rank on each of its GPUs.
 *
 * @param log takes each line that NCCL prints
 */
public record NodeRanks(
    RuntimeLibrary runtime,
    NcclRun.Library library,
    List<String> busIds,
    Map<String, String> environment,
    Timeouts timeouts,
    Consumer<String> log) {
  public static final int MAX_MIB = 1024;
  private static final int MAX_RANKS = 65_536;

  /**
   * What all nodes of one all-reduce must agree on, and this node's place in it.
   *
   * @param limitSeconds the time-out for each step, if it is shorter than the node's own time-outs
   */
  public record Task(
      int ranks, int firstRank, int mib, long seed, boolean withoutMnnvl, int limitSeconds) {
    public Task {
      if (ranks > MAX_RANKS
          || firstRank < 0
          || firstRank >= ranks
          || mib < 1
          || mib > MAX_MIB
          || limitSeconds < 1) {
        throw new BadInputException("a task is out of range");
      }
    }
  }

  /**
   * How the all-reduce ended on this node.
   *
   * @param ownTrouble whether the failure says nothing of the network, such as a lack of memory
   */
  public record Result(String failure, boolean ownTrouble, String transport, long nanos) {
    public Result {
      failure = Excerpt.printable(failure.substring(0, Math.min(failure.length(), 400)));
      transport = Excerpt.line(transport);
    }
  }

  /**
   * The other nodes. Each method throws {@link CancellationException} once the run is called off.
   */
  public interface Peers {
    void checkStillWanted();

    /**
     * Shares the communicator's ID. The node with the first rank passes the ID, the others pass
     * empty, and the ID is returned on every node.
     */
    String shareId(Optional<String> id) throws InterruptedException;
  }

  public Result run(Task task, Peers peers) throws InterruptedException {
    UnaryOperator<Duration> limited =
        own -> Duration.ofSeconds(Math.min(own.toSeconds(), task.limitSeconds()));
    var processes =
        new RankProcesses(
            new Timeouts(limited.apply(timeouts.step()), limited.apply(timeouts.start())),
            peers::checkStillWanted,
            log);
    Result result;
    boolean ended;
    try {
      result = run(task, peers, processes);
    } finally {
      ended = processes.end();
    }
    // More ranks on a GPU that a stuck one holds would only fail, and blame their partners.
    return ended
        ? result
        : new Result("a rank is stuck in the driver, and cannot be killed", true, "", 0);
  }

  private Result run(Task task, Peers peers, RankProcesses processes) throws InterruptedException {
    List<Integer> ranks = IntStream.range(0, busIds.size()).boxed().toList();
    var trial = new AllReduceTrial(processes, ranks);
    int bytes = task.mib() << 20;
    boolean started = false;
    try {
      for (int _ : ranks) {
        processes.start(
            NcclRank.command(runtime),
            RankEnvironment.betweenNodes(environment, task.withoutMnnvl()));
      }
      processes.call(ranks, _ -> RankCommand.LOAD.line(library.path()));
      processes.call(ranks, rank -> RankCommand.OPEN.line(busIds.get(rank), bytes));
      started = true;
      trial.join(
          task.ranks(),
          task.firstRank(),
          peers.shareId(task.firstRank() == 0 ? Optional.of(trial.uniqueId()) : Optional.empty()));
      long nanos = trial.runWithOthers(bytes, task.seed());
      return new Result("", false, transport(processes), nanos);
    } catch (RankFailure e) {
      String step = started ? trial.step() : "starting the ranks";
      Optional<RankFailure.OwnTrouble> own = e.ownTrouble(step);
      return new Result(
          own.map(RankFailure.OwnTrouble::why).orElse(e.describe(step)),
          own.isPresent() || !started,
          transport(processes),
          0);
    } catch (CancellationException e) {
      return new Result("it was called off", false, transport(processes), 0);
    }
  }

  /** Returns what is lacking for these ranks, with the step that would fix it. */
  public Optional<String> shortage() {
    return new ResourceCheck(Path.of("/")).shortage(busIds.size());
  }

  /** Returns the transports between nodes, and leaves out those within a node. */
  private static String transport(RankProcesses processes) {
    return Stream.of(processes.takeTransports().split(" and ", -1))
        .filter(name -> name.startsWith("NET/") || name.contains("MNNVL"))
        .collect(joining(" and "));
  }
}
