package dev.gputopo.core.probe;

import dev.gputopo.core.topology.Pcie;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Judges whether a PCIe link that carries the right data is slower than it should be. */
public final class PcieRateCheck {
  /** MB/s on one lane after encoding, from generation 1. */
  private static final List<Integer> LANE_RATES = List.of(250, 500, 985, 1969, 3938, 7563, 15_125);

  /**
   * A link is slow below this share of its theoretical rate. A sound link reaches about four
   * fifths, and about half from the far socket.
   */
  private static final double SLOW_SHARE = 1.0 / 3;

  /**
   * A link below its highest generation is a fault only at this generation or lower, because in a
   * VM the reported maximum may ignore the slot.
   */
  private static final int FALLBACK_GENERATION = 2;

  private PcieRateCheck() {}

  /**
   * Adds the link's state to the result, and marks it slow if the link is at fault. {@code link}
   * must have been read under load.
   */
  public static ProbeResult judge(ProbeResult measured, Pcie link) {
    var figures = new LinkedHashMap<>(measured.figures());
    BiConsumer<String, @Nullable Integer> note =
        (name, value) ->
            Optional.ofNullable(value).ifPresent(known -> figures.put(name, (long) known));
    note.accept(ProbeResult.GENERATION, link.generation());
    note.accept(ProbeResult.MAX_GENERATION, link.maxGeneration());
    note.accept(ProbeResult.WIDTH, link.width());
    note.accept(ProbeResult.MAX_WIDTH, link.maxWidth());
    var whole =
        new ProbeResult(
            measured.probe(), measured.busIds(), measured.verdict(), measured.why(), figures);
    return fault(whole, link)
        .map(why -> new ProbeResult(whole.probe(), whole.busIds(), Verdict.SLOW, why, figures))
        .orElse(whole);
  }

  /**
   * The faster direction's share of the theoretical rate at the link's current generation and
   * width.
   */
  public static Optional<Double> share(ProbeResult finding) {
    Optional<Long> best =
        Stream.of(ProbeResult.TO_GPU, ProbeResult.TO_HOST)
            .flatMap(way -> finding.figure(way + ProbeResult.TRANSFER_BYTES).stream())
            .max(Long::compare);
    Optional<Long> theoretical =
        finding
            .figure(ProbeResult.GENERATION)
            .filter(generation -> generation >= 1 && generation <= LANE_RATES.size())
            .flatMap(
                generation ->
                    finding
                        .figure(ProbeResult.WIDTH)
                        .map(width -> width * LANE_RATES.get(generation.intValue() - 1)));
    return best.flatMap(rate -> theoretical.map(limit -> (double) rate / limit));
  }

  /** Returns the link's theoretical rate in GB/s, at its highest generation and width. */
  public static Optional<Double> mostGbytes(Pcie link) {
    return Optional.ofNullable(link.maxGeneration())
        .filter(generation -> generation >= 1 && generation <= LANE_RATES.size())
        .flatMap(
            generation ->
                Optional.ofNullable(link.maxWidth())
                    .map(width -> width * LANE_RATES.get(generation - 1) / 1000.0));
  }

  private static Optional<String> fault(ProbeResult finding, Pcie link) {
    Optional<Double> share = share(finding);
    // Over Grace's C2C link, the data does not take PCIe at all.
    if (share.filter(reached -> reached > 1).isPresent()) {
      return Optional.empty();
    }
    if (link.missedWidthUnderLoad().isPresent()) {
      return Optional.of(
          "under load its PCIe link is x%d, though the card and its slot both have x%d"
              .formatted(link.width(), link.missedWidthUnderLoad().get()));
    }
    Integer generation = link.generation();
    Integer most = link.maxGeneration();
    if (generation != null
        && most != null
        && generation < most
        && generation <= FALLBACK_GENERATION) {
      return Optional.of(
          "under load its PCIe link stays at generation %d of %d".formatted(generation, most));
    }
    return share
        .filter(reached -> reached < SLOW_SHARE)
        .map(
            reached ->
                "it reaches only %d%% of its PCIe link's rate"
                    .formatted(Math.round(reached * 100)));
  }
}
