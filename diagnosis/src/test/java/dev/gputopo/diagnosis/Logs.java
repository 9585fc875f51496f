package dev.gputopo.diagnosis;

import dev.gputopo.core.Machines;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.facts.MachineFacts;
import dev.gputopo.diagnosis.read.log.LogScan;
import dev.gputopo.diagnosis.result.Diagnosis;
import dev.gputopo.diagnosis.result.Finding;
import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Runs the checks on a text. */
public final class Logs {
  private Logs() {}

  public static LogScan scan(String... logs) {
    var scan = new LogScan();
    try {
      for (int at = 0; at < logs.length; at++) {
        var _ = scan.read("log" + at, "", new StringReader(logs[at]));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return scan;
  }

  /** Leaves out what the machine shows by itself, and the questions that only it answers. */
  public static Diagnosis judge(Optional<NodeTopology> node, String... logs) {
    Function<LogFacts, Diagnosis> with =
        facts ->
            Doctor.diagnose(
                JobFacts.ofMachines(
                    node.map(machine -> new MachineFacts("", machine, 0, false)).stream().toList(),
                    facts,
                    List.of()));
    Diagnosis all = with.apply(new LogFacts(scan(logs), true));
    Diagnosis machine = with.apply(LogFacts.none());
    return new Diagnosis(
        all.findings().stream().filter(one -> !machine.findings().contains(one)).toList(),
        all.notChecked().stream()
            .filter(
                one ->
                    one.check().equals("kernel-log")
                        || !(machine.notChecked().contains(one) || one.check().equals("variables")))
            .toList());
  }

  public static List<Finding> findings(String... logs) {
    return causes(judge(Optional.empty(), logs));
  }

  public static List<Finding> on(String sample, String log) {
    return causes(judge(Optional.of(Machines.sample(sample)), log));
  }

  /** Leaves out the finding that says that there is no cause. */
  private static List<Finding> causes(Diagnosis all) {
    return withoutOk(all).stream()
        .filter(one -> !one.check().equals("unexplained-failure"))
        .toList();
  }

  /** Each finding as "level check subject". */
  public static List<String> brief(List<Finding> found) {
    return found.stream()
        .map(one -> (one.level().text() + " " + one.check() + " " + one.subject()).strip())
        .toList();
  }

  public static List<Finding> withoutOk(Diagnosis all) {
    return all.findings().stream().filter(one -> one.level() != Finding.Level.OK).toList();
  }
}
