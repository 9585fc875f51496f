package dev.gputopo.diagnosis.read.log;

import dev.gputopo.core.text.Excerpt;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.MatchResult;

/** Reads what PyTorch's watchdog printed on each rank when a collective timed out. */
public final class WatchdogReader {
  private static final int MAX_RANKS = 32_768;

  /** The collective in which a rank timed out. */
  public record Waiting(long sequence, String operation) {}

  public final Map<Integer, Waiting> waiting = new TreeMap<>();

  /** The number of the last collective that each rank started in the default process group. */
  public final Map<Integer, Long> enqueued = new TreeMap<>();

  public final Occurrences timeouts = new Occurrences();

  List<LineRule> rules() {
    return List.of(
        new LineRule(
            "Watchdog caught collective operation timeout: WorkNCCL\\(SeqNum=(\\d{1,18}),"
                + " OpType=(\\w{1,40})(?:, NumelIn=(\\d{1,18}))?",
            this::timeout),
        new LineRule(
            "\\[PG (?:ID )?0 (?:PG GUID \\S{1,40} )?Rank (\\d{1,6})\\].{0,400}?last enqueued"
                + " (?:NCCL )?work: (\\d{1,18})",
            (_, match) -> {
              if (enqueued.size() < MAX_RANKS) {
                enqueued.put(Integer.valueOf(match.group(1)), Long.valueOf(match.group(2)));
              }
            }));
  }

  /** Whether no collective ever ended, which points at the transport and not at the program. */
  public boolean atFirstCollective() {
    return !waiting.isEmpty() && waiting.values().stream().allMatch(rank -> rank.sequence() <= 1);
  }

  private void timeout(LogLine line, MatchResult match) {
    timeouts.add(line, match.start());
    if (timeouts.count() > MAX_RANKS) {
      return;
    }
    String operation = match.group(2);
    // The ranks of other collectives may rightly pass different sizes.
    boolean sized = operation.equals("ALLREDUCE") && match.group(3) != null;
    var state =
        new Waiting(
            Long.parseLong(match.group(1)),
            Excerpt.line(operation + (sized ? " of " + match.group(3) + " elements" : "")));
    line.origin().rank().ifPresent(rank -> waiting.putIfAbsent(rank, state));
  }
}
