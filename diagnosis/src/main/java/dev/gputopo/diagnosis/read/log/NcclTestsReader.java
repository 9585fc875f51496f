package dev.gputopo.diagnosis.read.log;

import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;

/** What nccl-tests and rccl-tests print about their ranks. */
public final class NcclTestsReader {
  private String hostOfRankZero = "";
  private String model = "";
  private boolean severalHosts;

  private final PairRunReader pairs;

  NcclTestsReader(PairRunReader pairs) {
    this.pairs = pairs;
  }

  List<LineRule> rules() {
    return List.of(
        new LineRule(
            "Rank (\\d{1,6})(?: Group \\d{1,6})? Pid \\d{1,8} on (\\S{1,80}) device \\d{1,3}"
                + " \\[\\S{1,20}\\] (.{1,80})",
            (_, match) -> rank(match)));
  }

  public boolean onSeveralHosts() {
    return severalHosts;
  }

  public Optional<String> model() {
    return Optional.of(model).filter(name -> !name.isEmpty());
  }

  /** A report may hold several runs, each on another host. So rank 0 starts a new comparison. */
  private void rank(MatchResult match) {
    if (match.group(1).equals("0")) {
      hostOfRankZero = match.group(2);
    }
    severalHosts |= !hostOfRankZero.isEmpty() && !hostOfRankZero.equals(match.group(2));
    model = match.group(3);
    pairs.rank(match.group(2), model, match.group(1).equals("0"));
  }
}
