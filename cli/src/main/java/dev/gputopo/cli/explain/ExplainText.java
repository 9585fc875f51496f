package dev.gputopo.cli.explain;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gputopo.cli.view.text.SettingsText;
import dev.gputopo.cli.view.text.Table;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.operator.mutation.Decision;
import dev.gputopo.operator.mutation.apply.Change;
import java.util.List;
import java.util.function.Function;

/** The text of {@code explain}. */
public final class ExplainText {
  private static final String NONE = "-";

  private ExplainText() {}

  /** Returns one line for all the pods that have no GPUs. */
  public static String withoutGpus(List<Explanation> all) {
    return Plural.of(
            all.stream()
                .filter(one -> !one.hasGpus())
                .map(one -> one.file() + one.source())
                .distinct()
                .count(),
            "pod has no GPUs, and is",
            "pods have no GPUs, and are")
        + " left alone; -o json lists each.\n";
  }

  /** Returns each pod's settings and changes. */
  public static String details(
      List<Explanation> all, Function<Explanation, String> heading, boolean withHeadings) {
    return Excerpt.printable(
        all.stream()
            .map(one -> (withHeadings ? "== " + heading.apply(one) + "\n" : "") + details(one))
            .collect(joining("\n")));
  }

  /**
   * Returns a table with a row for each workload and kind of node, followed by the advice and the
   * assumptions.
   */
  public static String summary(List<Explanation> all) {
    var table = new Table().row("FILE", "WORKLOAD", "NODE", "SHAPE", "POOL", "PROFILE", "RESULT");
    for (Explanation one : all) {
      table.row(
          one.file(),
          Excerpt.line(one.source()),
          one.node().isEmpty() ? "this machine" : one.node(),
          one.shape(),
          distinct(one, decision -> requireNonNullElse(decision.pool(), NONE)),
          distinct(one, decision -> decision.profile().text()),
          result(one));
    }
    return Excerpt.printable(
        table
            + section("Settings that may not arrive", bySource(all, Explanation::unreached))
            + section("Advice", bySource(all, Explanation::advice))
            + section("Notes", bySource(all, Explanation::notes)));
  }

  private static String details(Explanation one) {
    return SettingsText.of(one.decisions(), one.audit(), one.reason())
        + diff(one.changes())
        + section("Settings that may not arrive", one.unreached())
        + section("Advice", one.advice())
        + section("Notes", one.notes());
  }

  private static String result(Explanation one) {
    String result;
    if (one.ruledOut() != null) {
      result = "does not land: " + one.ruledOut();
    } else if (one.decisions().isEmpty()) {
      result = "not tuned: " + one.reason();
    } else {
      result = one.audit() ? "audited" : one.unreached().isEmpty() ? "tuned" : "partly tuned";
    }
    return one.warnings().isEmpty()
        ? result
        : result + "; " + Plural.of(one.warnings().size(), "warning");
  }

  private static String distinct(Explanation one, Function<Decision, String> cell) {
    return one.decisions().isEmpty()
        ? NONE
        : one.decisions().stream().map(cell).distinct().collect(joining(","));
  }

  /**
   * Returns each line with its workload's name before it. A line that holds on several nodes
   * appears once.
   */
  private static List<String> bySource(
      List<Explanation> all, Function<Explanation, List<String>> lines) {
    return all.stream()
        .flatMap(
            one -> lines.apply(one).stream().map(line -> Excerpt.line(one.source()) + ": " + line))
        .distinct()
        .toList();
  }

  private static String section(String heading, List<String> lines) {
    return lines.isEmpty()
        ? ""
        : lines.stream().collect(joining("\n  ", "\n" + heading + "\n  ", "\n"));
  }

  private static String diff(List<Change> changes) {
    var diff = new StringBuilder(changes.isEmpty() ? "" : "\nChanges\n");
    String path = "";
    for (Change change : changes) {
      if (!change.path().equals(path)) {
        path = change.path();
        diff.append("  " + path + "\n");
      }
      if (change.before() != null) {
        diff.append("  - " + change.before() + "\n");
      }
      diff.append("  + " + change.after() + "\n      # " + change.reason() + "\n");
    }
    return diff.toString();
  }
}
