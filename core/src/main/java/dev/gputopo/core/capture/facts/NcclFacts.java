package dev.gputopo.core.capture.facts;

import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.probe.AllReduceSelector;
import dev.gputopo.core.probe.NcclRun;
import dev.gputopo.core.probe.NcclTrial;
import dev.gputopo.core.probe.Verdict;
import dev.gputopo.core.topology.NcclSetting;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The all-reduce probe's part of the stored findings. Release 0.1.0 skips this branch. */
final class NcclFacts {
  /** This limit is far above the 8 groups times 20 settings that one run can reach. */
  private static final int MAX_TRIALS = 1000;

  private static final int MAX_MBPS = 999_000_000;

  private NcclFacts() {}

  /** Returns empty if there is no run, or if the run has a trial that this release cannot read. */
  static Optional<NcclRun> read(Facts facts) {
    List<Optional<NcclTrial>> trials =
        facts.at("trial").branches().values().stream().map(NcclFacts::readTrial).toList();
    if (trials.isEmpty() || trials.size() > MAX_TRIALS || trials.contains(Optional.empty())) {
      return Optional.empty();
    }
    return Optional.of(
        new NcclRun(
            new NcclRun.Library(
                facts.text("library").orElse(""),
                facts.text("version").orElse(""),
                facts.text("fingerprint").orElse("")),
            facts.text("answered").orElse(""),
            trials.stream().flatMap(Optional::stream).toList(),
            true));
  }

  private static Optional<NcclTrial> readTrial(Facts trial) {
    return Stream.of(NcclSetting.P2p.values())
        .filter(p2p -> trial.text("p2p").equals(Optional.of(p2p.text())))
        .findAny()
        .map(
            p2p ->
                new NcclTrial(
                    new NcclSetting(p2p, trial.is("nvls", 0), trial.is("cuMem", 0)),
                    List.of(trial.text("gpus").orElse("").split(",", -1)),
                    Verdict.parse(trial.text("result").orElse("")),
                    trial.text("why").orElse(""),
                    trial.text("transport").orElse(""),
                    trial.number("smallNanos").orElse(0L),
                    trial.number("mediumNanos").orElse(0L),
                    trial.within("largeMbps", 0, MAX_MBPS).orElse(0)));
  }

  static void write(NcclRun run, boolean withPath, Facts facts) {
    facts.put("library", Optional.of(run.library().path()).filter(_ -> withPath));
    facts.put("version", run.library().version());
    facts.put("fingerprint", run.library().fingerprint());
    facts.put("answered", unlessEmpty(run.answered()));
    for (NcclTrial trial : run.trials()) {
      Facts stored = facts.branch("trial").branch(facts.at("trial").branches().size());
      stored.put("p2p", trial.setting().p2p().text());
      stored.put("nvls", Optional.of(0).filter(_ -> trial.setting().nvlsOff()));
      stored.put("cuMem", Optional.of(0).filter(_ -> trial.setting().cuMemOff()));
      stored.put("gpus", String.join(",", trial.busIds()));
      stored.put("result", trial.verdict().text());
      stored.put("why", unlessEmpty(trial.why()));
      stored.put("transport", unlessEmpty(trial.transport()));
      if (trial.verdict() == Verdict.VERIFIED) {
        stored.put("smallNanos", trial.smallNanos());
        stored.put("mediumNanos", trial.mediumNanos());
        stored.put("largeMbps", trial.largeMbps());
      }
    }
  }

  static void addTo(NcclRun run, TopologyBuilder machine) {
    machine.allReduce = node -> AllReduceSelector.select(node, run.trials());
    for (NcclTrial trial : run.broken()) {
      machine.warnings.add(
          "the all-reduce probe ruled out %s: %s"
              .formatted(trial.setting().describe(machine.vendor), trial.why()));
    }
  }

  static Optional<String> unlessEmpty(String text) {
    return Optional.of(text).filter(_ -> !text.isEmpty());
  }
}
