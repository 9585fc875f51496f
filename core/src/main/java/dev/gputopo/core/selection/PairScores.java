package dev.gputopo.core.selection;

import static java.util.Objects.requireNonNull;

import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Nvlinks;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.PciePath;
import java.math.BigInteger;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Scores how well a machine's GPUs are connected, as integers. */
final class PairScores {
  /** Bandwidths are scaled to at most this, so that a set's total score fits in a long. */
  static final int MAX_BANDWIDTH = 2047;

  /**
   * The distance between NUMA nodes. It is over twice any distance within one, so that staying in
   * one NUMA node matters more than a nearer switch.
   */
  static final int ACROSS_NUMA = 12;

  static final int NO_NIC = PciePath.values().length;

  /**
   * Each pair's NVLink or XGMI bandwidth, in the largest unit that divides them all. It is 0 for a
   * pair without a link.
   */
  final int[][] bandwidth;

  final int[][] distance;
  final int[] nicDistance;

  PairScores(NodeTopology machine) {
    int count = machine.gpus().size();
    bandwidth = new int[count][count];
    distance = new int[count][count];
    nicDistance =
        IntStream.range(0, count)
            .map(
                gpu ->
                    machine.nearestNics(gpu).stream()
                        .mapToInt(nic -> hops(nic.paths().get(gpu)))
                        .findAny()
                        .orElse(NO_NIC))
            .toArray();
    PairTable<Long> gbytes = gbytes(machine);
    long unit =
        Math.max(
            1,
            gbytes
                .pairs()
                .map(gbytes::get)
                .map(BigInteger::valueOf)
                .reduce(BigInteger.ZERO, BigInteger::gcd)
                .longValue());
    long widest = gbytes.pairs().mapToLong(gbytes::get).max().orElse(0);
    long step = Math.max(unit, Math.ceilDiv(widest, MAX_BANDWIDTH));
    gbytes
        .pairs()
        .forEach(
            pair -> {
              bandwidth[pair.low()][pair.high()] =
                  bandwidth[pair.high()][pair.low()] = (int) Math.ceilDiv(gbytes.get(pair), step);
              distance[pair.low()][pair.high()] =
                  distance[pair.high()][pair.low()] = distance(machine, pair);
            });
  }

  /**
   * Returns each pair's bandwidth in GB/s. Through a switch, a pair's link count is already that of
   * its weaker GPU.
   */
  private static PairTable<Long> gbytes(NodeTopology machine) {
    List<Optional<Double>> known =
        machine.gpus().stream()
            .map(gpu -> Optional.ofNullable(gpu.nvlinks()).map(Nvlinks::gbytesPerLink))
            .toList();
    double slowest =
        known.stream().flatMap(Optional::stream).min(Double::compare).orElse(Nvlinks.USUAL_GBYTES);
    long[] perLink =
        known.stream()
            .mapToLong(speed -> Math.clamp(Math.round(speed.orElse(slowest)), 1, Integer.MAX_VALUE))
            .toArray();
    return PairTable.of(
        perLink.length,
        pair ->
            machine.linked(pair)
                ? requireNonNull(machine.links()).get(pair)
                    * Math.min(perLink[pair.low()], perLink[pair.high()])
                : 0);
  }

  private static int distance(NodeTopology machine, PairTable.Pair pair) {
    Integer low = machine.gpus().get(pair.low()).numaNode();
    Integer high = machine.gpus().get(pair.high()).numaNode();
    PciePath path = machine.paths().get(pair);
    return path == PciePath.SYS || (low != null && high != null && !low.equals(high))
        ? ACROSS_NUMA
        : hops(path);
  }

  private static int hops(PciePath path) {
    return switch (path) {
      case PIX -> 0;
      case PXB -> 1;
      case PHB -> 2;
      case NODE, UNKNOWN -> 3;
      case SYS -> 4;
    };
  }
}
