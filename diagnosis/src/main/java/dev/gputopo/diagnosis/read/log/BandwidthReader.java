package dev.gputopo.diagnosis.read.log;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The rates that nccl-tests and CUDA's {@code p2pBandwidthLatencyTest} print, in GB/s. */
public final class BandwidthReader implements SectionReader {
  /** Below this size, latency and not bandwidth sets an all-reduce's rate. */
  private static final long LARGE_MESSAGE = 64L << 20;

  private static final Pattern ROW =
      Pattern.compile("(?:^|[\\]>] )(\\d{1,3})((?: \\d{1,6}\\.\\d{1,3}){2,128}+)$");

  /** A row of nccl-tests' all-reduce. Its groups are the size and the bus bandwidth. */
  static final String ALL_REDUCE_ROW =
      "(?<![\\d.])(\\d{1,12}) \\d{1,12} \\w{3,8} sum -1 [\\d.e+]{1,12} [\\d.]{1,12}"
          + " (\\d{1,6}\\.\\d{1,3}) ";

  /** A measured rate, and its line. */
  public record Rate(double gbytes, String between, Occurrences line) {}

  private final Map<String, Double> withoutP2p = new HashMap<>();
  private @Nullable Rate slowestWithP2p;
  private @Nullable Rate bestAllReduce;
  private String table = "";
  private boolean p2pEnabled;

  @Override
  public List<LineRule> rules() {
    return List.of(
        new LineRule(
            "(Uni|Bi)directional P2P=(En|Dis)abled Bandwidth",
            (_, match) -> {
              table = match.group(1);
              p2pEnabled = match.group(2).equals("En");
            }),
        new LineRule(ALL_REDUCE_ROW, this::allReduce));
  }

  @Override
  public boolean isOpen() {
    return !table.isEmpty();
  }

  @Override
  public void take(LogLine line) {
    Matcher row = ROW.matcher(line.text());
    if (!row.find()) {
      table = line.text().contains("D\\D") || line.text().contains("DD ") ? table : "";
      return;
    }
    int from = Integer.parseInt(row.group(1));
    List<String> cells = List.of(row.group(2).strip().split(" ", -1));
    for (int to = 0; to < cells.size() && from < cells.size(); to++) {
      double gbytes = Double.parseDouble(cells.get(to));
      String between = "GPU%d to GPU%d".formatted(from, to);
      if (to == from || !table.equals("Uni")) {
        continue;
      }
      if (!p2pEnabled) {
        withoutP2p.put(between, gbytes);
      } else if (slowestWithP2p == null || gbytes < slowestWithP2p.gbytes()) {
        slowestWithP2p = new Rate(gbytes, between, Occurrences.of(line, 0));
      }
    }
  }

  public Optional<Rate> slowestWithP2p() {
    return Optional.ofNullable(slowestWithP2p);
  }

  public Optional<Double> withoutP2p(Rate rate) {
    return Optional.ofNullable(withoutP2p.get(rate.between()));
  }

  /** The highest bus bandwidth among large messages. */
  public Optional<Rate> bestAllReduce() {
    return Optional.ofNullable(bestAllReduce).filter(rate -> rate.gbytes() > 0);
  }

  private void allReduce(LogLine line, MatchResult match) {
    double gbytes = Double.parseDouble(match.group(2));
    if (Long.parseLong(match.group(1)) >= LARGE_MESSAGE
        && (bestAllReduce == null || gbytes > bestAllReduce.gbytes())) {
      bestAllReduce = new Rate(gbytes, "", Occurrences.of(line, 0));
    }
  }
}
