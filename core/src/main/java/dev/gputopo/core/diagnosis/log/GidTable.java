package dev.gputopo.core.diagnosis.log;

import dev.gputopo.core.diagnosis.Diagnosis;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.MatchResult;

/**
 * The table that {@code show_gids} prints. A GID is one address of an RDMA port. On RoCE, only a v2
 * entry that is not link-local is routed between subnets.
 */
final class GidTable {
  private static final String INDEX = "NCCL_IB_GID_INDEX";

  /** Before this release, NCCL takes entry 0 unless the variable names another. */
  private static final String CHOOSES_ITSELF = "2.21";

  private final SortedSet<Integer> routed = new TreeSet<>();
  private final Map<Integer, Occurrences> notRouted = new TreeMap<>();

  List<LineRule> rules() {
    return List.of(
        new LineRule(
            " \\d (\\d{1,3}) fe80:0000:\\S{29} v[12]\\b", (line, match) -> row(line, match, false)),
        new LineRule(
            " \\d (\\d{1,3}) 0000:0000:0000:0000:0000:ffff:\\S{9} [\\d.]{7,15} v([12])\\b",
            (line, match) -> row(line, match, match.group(2).equals("2"))));
  }

  Optional<Diagnosis> diagnose(LogScan scan, Map<String, String> variables, boolean failed) {
    String given = variables.getOrDefault(INDEX, "");
    boolean choosesItself =
        scan.environment.version("NCCL").filter(old -> old.isBefore(CHOOSES_ITSELF)).isEmpty();
    boolean set = given.matches("\\d{1,3}");
    if (routed.isEmpty() || (!set && choosesItself)) {
      return Optional.empty();
    }
    int index = set ? Integer.parseInt(given) : 0;
    if (routed.contains(index)) {
      return Optional.empty();
    }
    return Optional.ofNullable(notRouted.get(index))
        .map(
            row ->
                Diagnosis.problemIf(
                        failed,
                        "gid-not-routed",
                        "NCCL uses GID index %d, which is link-local or RoCE v1, so its traffic does not cross a router"
                            .formatted(index),
                        "Set %s=%d on this node, or remove the variable with NCCL %s or later"
                            .formatted(INDEX, routed.first(), CHOOSES_ITSELF))
                    .shownBy(row.evidence(scan.nccl)));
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
