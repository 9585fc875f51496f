package dev.gputopo.cli.view.text;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gputopo.cli.pods.ChangeSummary;
import dev.gputopo.cli.pods.PodRow;
import dev.gputopo.cli.pods.PodsReport;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.operator.mutation.drift.Difference;
import dev.gputopo.operator.mutation.drift.PodDrift;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The text of {@code pods}. */
public final class PodsText {
  private static final String NONE = "-";

  private PodsText() {}

  /** Returns the table and its summaries. An empty namespace means all. */
  public static String of(PodsReport report, String namespace, boolean wide) {
    if (report.pods().isEmpty()) {
      return "No GPU pod has a node"
          + (namespace.isEmpty() ? "" : " in the namespace " + namespace)
          + ".\n";
    }
    var table = new Table();
    addRow(
        table,
        namespace.isEmpty(),
        wide,
        List.of(
            "NAMESPACE",
            "NAME",
            "NODE",
            "STATE",
            "POLICY",
            "PROFILE",
            "POOL",
            report.preview() == null ? "A RESTART WOULD CHANGE" : "WOULD CHANGE",
            "REASON"));
    for (PodRow pod : report.pods()) {
      addRow(
          table,
          namespace.isEmpty(),
          wide,
          List.of(
              pod.namespace(),
              pod.name(),
              pod.node(),
              words(pod.state().text()),
              orNone(pod.policy()),
              orNone(pod.profile()),
              orNone(pod.pool()),
              changes(pod, report.preview() == null),
              pod.reason()));
    }
    String counts =
        report.counts().entrySet().stream()
            .filter(count -> count.getValue() > 0)
            .map(count -> count.getValue() + " " + words(count.getKey()))
            .collect(joining(", "));
    return Excerpt.printable(
        "%s\n%s: %s.\n".formatted(table, Plural.of(report.pods().size(), "GPU pod"), counts)
            + section("Settings that may not arrive", report.pods(), PodRow::unreached)
            + section(
                "Settings that the ranks of a job must share, and do not",
                report.pods(),
                PodRow::disagreements)
            + report.audits().stream()
                .map(audit -> summary("Enforcing the policy", audit, "audited pod"))
                .collect(joining())
            + (report.preview() == null
                ? ""
                : summary("Applying", report.preview(), "pod") + "\nNothing was written.\n"));
  }

  private static void addRow(Table table, boolean withNamespace, boolean wide, List<String> all) {
    var cells = new ArrayList<>(all.subList(withNamespace ? 0 : 1, 6));
    cells.addAll(wide ? all.subList(6, 9) : all.subList(7, 8));
    table.row(cells.toArray(String[]::new));
  }

  /**
   * Lists the pod's changes. An audited pod's start with "if enforced", as a restart changes
   * nothing while the policy only audits.
   */
  private static String changes(PodRow pod, boolean asItStands) {
    return pod.changes().isEmpty()
        ? NONE
        : (asItStands && pod.state() == PodDrift.State.AUDITED ? "if enforced: " : "")
            + pod.changes().stream().map(Difference::text).distinct().collect(joining("; "));
  }

  private static String summary(String action, ChangeSummary summary, String noun) {
    String first =
        "\n%s %s would change %d of %s, once restarted"
            .formatted(
                action, summary.policy(), summary.changed(), Plural.of(summary.pods(), noun));
    if (summary.changes().isEmpty()) {
      return first + ".\n";
    }
    var settings = new Table();
    summary
        .changes()
        .forEach(
            change ->
                settings.row(
                    Plural.of(change.pods(), "pod"),
                    change.name() + (change.value() == null ? " unset" : "=" + change.value())));
    var shapes = new Table();
    summary
        .shapes()
        .forEach(
            kind ->
                shapes.row(
                    "%d of %d".formatted(kind.changed(), kind.pods()),
                    kind.shape(),
                    kind.settings().isEmpty() ? NONE : String.join(", ", kind.settings())));
    return first
        + ":\n"
        + settings.toString().indent(2)
        + "By kind of node:\n"
        + shapes.toString().indent(2)
        + (summary.loseCustomAllReduce().isEmpty()
            ? ""
            : "Custom all-reduce would be turned off in "
                + Excerpt.few(summary.loseCustomAllReduce())
                + ".\n");
  }

  /** Returns a section that lists each remark once, after the pods that share it. */
  private static String section(
      String heading, List<PodRow> pods, Function<PodRow, List<String>> remarks) {
    var names = new LinkedHashMap<String, List<String>>();
    pods.forEach(
        pod ->
            remarks
                .apply(pod)
                .forEach(
                    remark ->
                        names.computeIfAbsent(remark, _ -> new ArrayList<>()).add(pod.name())));
    return names.isEmpty()
        ? ""
        : names.entrySet().stream()
            .map(entry -> Excerpt.few(entry.getValue()) + ": " + entry.getKey())
            .collect(joining("\n  ", "\n" + heading + "\n  ", "\n"));
  }

  private static String words(String state) {
    return state.replace('-', ' ');
  }

  private static String orNone(@Nullable String text) {
    return requireNonNullElse(text, NONE);
  }
}
