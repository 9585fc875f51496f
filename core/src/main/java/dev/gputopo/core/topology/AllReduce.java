package dev.gputopo.core.topology;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What {@code probe nccl} measured on a node with two GPUs or more. Rates are bus bandwidth in
 * GB/s.
 *
 * @param all the result over all GPUs; null when every candidate was ruled out
 * @param mesh the result over one whole mesh; null unless the node has a mesh of only some GPUs
 * @param pair the result over the kinds of pair that a two-GPU container can get; null on a node
 *     with two GPUs, or whose GPUs form one mesh
 * @param ruledOut the candidates that hung, crashed or gave wrong values on any group of GPUs
 */
public record AllReduce(
    @Nullable Result all,
    @Nullable Result mesh,
    @Nullable Result pair,
    List<NcclSetting> ruledOut) {
  /** The number of possible candidates: every P2P level, with NVLS and cuMem each on or off. */
  private static final int MAX_CANDIDATES = NcclSetting.P2p.values().length * 4;

  private static final double MAX_GBYTES = 1e6;

  /**
   * The choice for one size of container. The winner was ruled out on no group of GPUs.
   *
   * @param table the candidate that the tuning table gives under the default policy
   * @param gbytes the winner's rate
   * @param withP2p the best rate with P2P; null when no such candidate worked
   * @param withoutP2p the rate with P2P off; null when that did not work
   * @param winsAtEverySize whether the winner was as fast as the P2P that it replaces at every size
   *     of message. It is false in an annotation of 0.2.0, which compared only the largest
   */
  public record Result(
      NcclSetting winner,
      NcclSetting table,
      double gbytes,
      @Nullable Double withP2p,
      @Nullable Double withoutP2p,
      @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean winsAtEverySize) {
    public Result {
      Validation.present(winner, "an all-reduce's winner");
      Validation.present(table, "an all-reduce's table setting");
      Validation.that(
          isRate(gbytes) && isRate(withP2p) && isRate(withoutP2p),
          "an all-reduce's rate is out of range");
    }

    /** Whether the measurement changes what the table would give. */
    public boolean overridesTable() {
      return !winner.equals(table);
    }

    /** Gives "measured: 21 GB/s with P2P, 8 without". */
    public String reason() {
      if (withP2p != null && withoutP2p != null) {
        return "measured: %s GB/s with P2P, %s without"
            .formatted(format(withP2p), format(withoutP2p));
      }
      return "measured: %s GB/s %s P2P"
          .formatted(format(gbytes), withP2p == null ? "without" : "with");
    }

    private static boolean isRate(@Nullable Double gbytes) {
      return gbytes == null || (gbytes >= 0 && gbytes < MAX_GBYTES);
    }
  }

  public AllReduce {
    ruledOut = Validation.entries(ruledOut);
    Validation.that(ruledOut.size() <= MAX_CANDIDATES, "an all-reduce has too many candidates");
  }

  /** The result for a container that gets any {@code gpus} of the node's GPUs. */
  public Optional<Result> forGpus(int gpus) {
    return Optional.ofNullable(gpus == 2 && pair != null ? pair : all);
  }

  /** The result for a container that is sure to get one whole mesh. */
  public Optional<Result> forMesh() {
    return Optional.ofNullable(mesh != null ? mesh : all);
  }

  /** Whether the setting failed, or is a P2P level that includes one that failed. */
  public boolean rulesOut(NcclSetting setting) {
    return ruledOut.stream()
        .anyMatch(failed -> failed.equals(setting) || includes(setting, failed));
  }

  private static boolean includes(NcclSetting wider, NcclSetting level) {
    return wider.p2p().isLevel()
        && level.p2p().isLevel()
        && wider.p2p().compareTo(level.p2p()) > 0
        && wider.nvlsOff() == level.nvlsOff()
        && wider.cuMemOff() == level.cuMemOff();
  }

  /** The winner's rate over all GPUs, which the {@code allreduce-gbytes} label shows. */
  public Optional<Double> gbytes() {
    return Optional.ofNullable(all).map(Result::gbytes);
  }

  /**
   * Formats a rate for a sentence: whole GB/s from 10 up, one decimal below that, and three
   * decimals below 0.1.
   */
  public static String format(double gbytes) {
    return BigDecimal.valueOf(gbytes)
        .setScale(gbytes < 0.1 ? 3 : gbytes < 10 ? 1 : 0, RoundingMode.DOWN)
        .stripTrailingZeros()
        .toPlainString();
  }
}
