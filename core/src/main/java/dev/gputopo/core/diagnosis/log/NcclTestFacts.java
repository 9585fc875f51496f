package dev.gputopo.core.diagnosis.log;

import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;

/** What nccl-tests and rccl-tests print about their ranks, and whether they got to a result. */
final class NcclTestFacts {
  private final Occurrences heading = new Occurrences();
  private String hostOfRankZero = "";
  private String model = "";
  private boolean severalHosts;
  private boolean hasResult;

  List<LineRule> rules() {
    return List.of(
        new LineRule(
            "Rank (\\d{1,6})(?: Group \\d{1,6})? Pid \\d{1,8} on (\\S{1,80}) device \\d{1,3}"
                + " \\[\\S{1,20}\\] (.{1,80})",
            (_, match) -> rank(match)),
        LineRule.collect("\\(B\\) \\(elements\\) \\(us\\)", heading),
        new LineRule("\\d \\w{3,8} sum -?\\d", (_, _) -> hasResult = true),
        new LineRule("\\d \\w{3,8} none -?\\d", (_, _) -> hasResult = true),
        new LineRule("Avg bus bandwidth", (_, _) -> hasResult = true));
  }

  boolean onSeveralHosts() {
    return severalHosts;
  }

  Optional<String> model() {
    return Optional.of(model).filter(name -> !name.isEmpty());
  }

  /** The heading of a table that has no row: the first collective never ended. */
  Optional<Occurrences> emptyTable() {
    return Optional.of(heading).filter(lines -> lines.any() && !hasResult);
  }

  /** A report may hold several runs, each on another host. So rank 0 starts a new comparison. */
  private void rank(MatchResult match) {
    if (match.group(1).equals("0")) {
      hostOfRankZero = match.group(2);
    }
    severalHosts |= !hostOfRankZero.isEmpty() && !hostOfRankZero.equals(match.group(2));
    model = match.group(3);
  }
}
