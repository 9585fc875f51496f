package dev.gputopo.cli.view.text;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.text.ShellWords;
import dev.gputopo.operator.mutation.Decision;
import java.util.List;
import java.util.Map;

/** One container's settings, as {@code explain} and the demo show them. */
public final class SettingsText {
  private SettingsText() {}

  public static String of(
      String heading, String profile, Map<String, String> env, List<String> argv, String reason) {
    var table = new Table().row("profile", profile).row("reason", reason);
    String label = "env";
    for (var variable : env.entrySet()) {
      table.row(label, variable.getKey() + "=" + variable.getValue());
      label = "";
    }
    table.row("argv", argv.isEmpty() ? "(the image's own)" : ShellWords.join(argv));
    return Excerpt.printable(heading + "\n" + table.toString().indent(2));
  }

  public static String of(List<Decision> decisions, boolean audit, String reason) {
    if (decisions.isEmpty()) {
      return "Not tuned: " + reason + ".\n";
    }
    return decisions.stream()
        .map(
            decision ->
                of(
                    "Container %s (%s), policy %s%s%s"
                        .formatted(
                            decision.container(),
                            Plural.of(decision.gpus(), "GPU"),
                            decision.policy(),
                            decision.pool() == null ? "" : ", pool " + decision.pool(),
                            audit ? ", which only audits; it would get" : ""),
                    decision.profile().text(),
                    decision.env(),
                    decision.argv(),
                    decision.reason()))
        .collect(joining("\n"));
  }
}
