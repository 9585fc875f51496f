package dev.gputopo.diagnosis.read.log;

import dev.gputopo.diagnosis.result.Evidence;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;

/** The lines that say one thing: the earliest of them, their number, and who wrote them. */
public final class Occurrences {
  /**
   * Lines after this many are only counted, so that a log of one repeated error needs little time
   * and memory.
   */
  private static final int MAX_EXAMINED = 2048;

  private final Set<LogLine.Origin> origins = new LinkedHashSet<>();
  private String quote = "";
  private String source = "";
  private long number;
  private long position;
  private OptionalLong time = OptionalLong.empty();
  private long count;

  static Occurrences of(LogLine line, int matchAt) {
    var lines = new Occurrences();
    lines.add(line, matchAt);
    return lines;
  }

  void add(LogLine line, int matchAt) {
    if (count >= MAX_EXAMINED) {
      count++;
      return;
    }
    OptionalLong at = line.time();
    if (count == 0 || (at.isPresent() && time.isPresent() && at.getAsLong() < time.getAsLong())) {
      quote = line.quote(matchAt);
      source = line.source();
      number = line.number();
      position = line.position();
      time = at;
    }
    origins.add(line.origin());
    count += Math.max(1, line.weight());
  }

  public long count() {
    return count;
  }

  public long position() {
    return position;
  }

  public String source() {
    return source;
  }

  public OptionalLong time() {
    return time;
  }

  /** Whether both have a time, and this one's is earlier by more than clocks differ. */
  public boolean clearlyBefore(Occurrences other) {
    return time.isPresent()
        && other.time.isPresent()
        && time.getAsLong() + 2000 < other.time.getAsLong();
  }

  /**
   * Returns these lines as evidence. Where a line names no rank, the rank of its process is looked
   * up in NCCL's INFO lines.
   */
  public Evidence evidence(NcclInfoReader nccl) {
    return new Evidence(
        quote,
        source,
        number,
        count,
        origins.stream()
            .flatMap(
                origin -> origin.rank().or(() -> origin.process().flatMap(nccl::rankOf)).stream())
            .distinct()
            .sorted()
            .toList(),
        names(LogLine.Origin::pod),
        names(LogLine.Origin::host));
  }

  private List<String> names(Function<LogLine.Origin, String> part) {
    return origins.stream().map(part).filter(name -> !name.isEmpty()).distinct().sorted().toList();
  }
}
