package dev.gputopo.diagnosis.read.log;

import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.MatchResult;

/**
 * The table that {@code show_gids} prints. A GID is one address of an RDMA port. On RoCE, only a v2
 * entry that is not link-local is routed between subnets.
 */
public final class GidTableReader {
  public final SortedSet<Integer> routed = new TreeSet<>();
  public final Map<Integer, Occurrences> notRouted = new TreeMap<>();

  List<LineRule> rules() {
    return List.of(
        new LineRule(
            " \\d (\\d{1,3}) fe80:0000:\\S{29} v[12]\\b", (line, match) -> row(line, match, false)),
        new LineRule(
            " \\d (\\d{1,3}) 0000:0000:0000:0000:0000:ffff:\\S{9} [\\d.]{7,15} v([12])\\b",
            (line, match) -> row(line, match, match.group(2).equals("2"))));
  }

  private void row(LogLine line, MatchResult match, boolean isRouted) {
    int index = Integer.parseInt(match.group(1));
    if (isRouted) {
      routed.add(index);
    } else {
      notRouted.computeIfAbsent(index, _ -> Occurrences.of(line, 0));
    }
  }
}
