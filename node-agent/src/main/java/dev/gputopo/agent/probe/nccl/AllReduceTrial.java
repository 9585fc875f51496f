package dev.gputopo.agent.probe.nccl;

import dev.gputopo.agent.probe.child.RankCommand;
import dev.gputopo.core.probe.NcclTrial;
import dev.gputopo.core.probe.Verdict;
import dev.gputopo.core.topology.NcclSetting;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/** Connects some of a candidate's ranks, then checks and times an all-reduce of each size. */
final class AllReduceTrial {
  /**
   * A round repeats the all-reduce until it takes this long, so that launch overhead does not
   * distort the time.
   */
  private static final Duration ROUND = Duration.ofMillis(20);

  private static final int MAX_REPEATS = 20;
  private static final int ROUNDS = 5;

  /** An all-reduce this slow is timed only once more, to keep the whole probe short. */
  private static final Duration SLOW = Duration.ofMillis(250);

  private final RankProcesses processes;
  private final List<Integer> ranks;
  private String step = "connecting the ranks";
  private boolean connected;
  private Random seeds = new Random();

  AllReduceTrial(RankProcesses processes, List<Integer> ranks) {
    this.processes = processes;
    this.ranks = ranks;
  }

  /** What the ranks were doing last. */
  String step() {
    return step;
  }

  boolean hasConnected() {
    return connected;
  }

  NcclTrial run(NcclSetting setting, List<String> busIds, int largeBytes)
      throws RankFailure, InterruptedException {
    join(ranks.size(), 0, uniqueId());
    step = "the small all-reduce";
    long smallNanos = measure(NcclTrial.SMALL_BYTES, true);
    step = "the medium all-reduce";
    long mediumNanos = measure(NcclTrial.MEDIUM_BYTES, true);
    step = "the large all-reduce";
    long largeNanos = measure(largeBytes, true);
    step = "disconnecting the ranks";
    all(RankCommand.LEAVE.line());
    return new NcclTrial(
        setting,
        busIds,
        Verdict.VERIFIED,
        "",
        processes.takeTransports(),
        smallNanos,
        mediumNanos,
        NcclTrial.busMbps(ranks.size(), largeBytes, largeNanos));
  }

  String uniqueId() throws RankFailure, InterruptedException {
    return processes.call(ranks.subList(0, 1), _ -> RankCommand.UNIQUE_ID.line()).getFirst();
  }

  /** Joins a communicator of this size, as its ranks from {@code firstRank} on. */
  void join(int size, int firstRank, String id) throws RankFailure, InterruptedException {
    processes.call(ranks, rank -> RankCommand.JOIN.line(size, firstRank + rank, id));
    connected = true;
  }

  /**
   * Runs an all-reduce together with other nodes, which must use the same seed. Returns its time in
   * nanoseconds.
   */
  long runWithOthers(int bytes, long seed) throws RankFailure, InterruptedException {
    seeds = new Random(seed);
    step = "the all-reduce";
    return measure(bytes, false);
  }

  /**
   * Returns the median time of the slowest rank. The first and the last result are checked whole.
   *
   * @param alone whether all ranks are on this node. Only then may the number of all-reduces depend
   *     on a measured time.
   */
  private long measure(int bytes, boolean alone) throws RankFailure, InterruptedException {
    // NCCL connects a transport at its first use, so the first all-reduce is not timed.
    fill(bytes);
    time(bytes, 1);
    check(bytes);
    fill(bytes);
    long warmUp = Math.max(1, time(bytes, 1));
    int repeats = alone ? Math.clamp(ROUND.toNanos() / warmUp, 1, MAX_REPEATS) : 1;
    long[] rounds = new long[alone && warmUp > SLOW.toNanos() ? 1 : ROUNDS];
    for (int round = 0; round < rounds.length; round++) {
      rounds[round] = time(bytes, repeats);
    }
    check(bytes);
    Arrays.sort(rounds);
    return rounds[rounds.length / 2];
  }

  private void fill(int bytes) throws RankFailure, InterruptedException {
    all(RankCommand.FILL.line(bytes, seeds.nextInt()));
  }

  private long time(int bytes, int repeats) throws RankFailure, InterruptedException {
    return most(RankCommand.ALL_REDUCE.line(bytes, repeats));
  }

  private void check(int bytes) throws RankFailure, InterruptedException {
    long wrong = most(RankCommand.CHECK.line(bytes));
    if (wrong > 0) {
      throw processes.failure(
          RankFailure.Kind.WRONG_VALUES,
          -1,
          "gave wrong values (%d of %d)".formatted(wrong, bytes / Float.BYTES));
    }
  }

  private long most(String command) throws RankFailure, InterruptedException {
    return Collections.max(all(command).stream().map(Long::valueOf).toList());
  }

  private List<String> all(String command) throws RankFailure, InterruptedException {
    return processes.call(ranks, _ -> command);
  }
}
