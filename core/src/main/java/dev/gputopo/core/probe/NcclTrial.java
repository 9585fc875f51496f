package dev.gputopo.core.probe;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.topology.AllReduce;
import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.NodeTopology;
import java.util.List;

/**
 * The all-reduce of one group of GPUs under one setting.
 *
 * @param busIds the GPU of each rank
 * @param transport what NCCL's log says that it connected the ranks with, such as "P2P/CUMEM"
 * @param smallNanos the time of one small all-reduce; 0 unless verified
 * @param mediumNanos the time of one medium all-reduce; 0 unless verified, and 0 in findings of
 *     release 0.2.0
 * @param largeMbps the bus bandwidth of the large one in MB/s; 0 unless verified
 */
public record NcclTrial(
    NcclSetting setting,
    List<String> busIds,
    Verdict verdict,
    String why,
    String transport,
    long smallNanos,
    long mediumNanos,
    long largeMbps) {
  public static final int SMALL_BYTES = 8 << 10;
  public static final int MEDIUM_BYTES = 1 << 20;
  public static final int LARGE_BYTES = ProbeResult.TRANSFER_BYTES;

  public static NcclTrial unmeasured(
      NcclSetting setting, List<String> busIds, Verdict verdict, String why) {
    return new NcclTrial(setting, busIds, verdict, why, "", 0, 0, 0);
  }

  /**
   * Bus bandwidth in MB/s, as nccl-tests defines it for an all-reduce: the message's size over its
   * time, times 2(n-1)/n. It is comparable between groups of different sizes.
   */
  public static long busMbps(int ranks, long bytes, long nanos) {
    return Math.round(bytes * 1000.0 / Math.max(1, nanos) * 2 * (ranks - 1) / ranks);
  }

  public double gbytes() {
    return largeMbps / 1000.0;
  }

  /**
   * Whether NCCL used P2P, which a setting only allows. If the log names no transport, the setting
   * decides.
   */
  public boolean usedP2p() {
    return setting.p2p() != NcclSetting.P2p.OFF
        && (transport.isEmpty() || transport.contains("P2P"));
  }

  public NcclTrial under(NcclSetting equivalent) {
    return new NcclTrial(
        equivalent, busIds, verdict, why, transport, smallNanos, mediumNanos, largeMbps);
  }

  /**
   * Whether it is slower than the other by more than this factor, at a size that both have
   * measured.
   */
  boolean losesTo(NcclTrial other, double noise) {
    return largeMbps * noise < other.largeMbps
        || (other.smallNanos > 0 && smallNanos > other.smallNanos * noise)
        || (other.mediumNanos > 0 && mediumNanos > other.mediumNanos * noise);
  }

  public List<Integer> indices(NodeTopology machine) {
    return machine.indicesOf(busIds);
  }

  /** Gives "GPU0,1,2,3". */
  public String gpus(NodeTopology machine) {
    return "GPU" + indices(machine).stream().map(String::valueOf).collect(joining(","));
  }

  public String describe(NodeTopology machine) {
    String detail =
        verdict == Verdict.VERIFIED && busIds.size() > 1
            ? AllReduce.format(gbytes())
                + " GB/s"
                + (transport.isEmpty() ? "" : " via " + transport)
            : why;
    return "nccl %s with %s: %s%s"
        .formatted(
            gpus(machine),
            setting.describe(machine.vendor()),
            verdict.text().replace('-', ' '),
            detail.isEmpty() ? "" : " (" + detail + ")");
  }
}
