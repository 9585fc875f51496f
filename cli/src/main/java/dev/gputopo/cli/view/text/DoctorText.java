package dev.gputopo.cli.view.text;

import dev.gputopo.cli.view.DisplayText;
import dev.gputopo.core.text.Plural;
import dev.gputopo.diagnosis.result.Evidence;
import dev.gputopo.diagnosis.result.Finding;
import dev.gputopo.diagnosis.result.NotChecked;
import java.util.List;

/** The text of {@code doctor}. */
public final class DoctorText {
  private static final int MARGIN = 11;
  private static final int WIDTH = 100;
  private static final String INDENT = " ".repeat(MARGIN);

  private DoctorText() {}

  public static String of(List<Finding> found, List<NotChecked> notChecked, Palette palette) {
    var text = new StringBuilder();
    found.forEach(one -> text.append(finding(one, palette)));
    if (!notChecked.isEmpty()) {
      text.append(found.isEmpty() ? "" : "\n").append("Not checked:\n");
    }
    for (NotChecked open : notChecked) {
      // A command is never wrapped, so that it can be copied.
      text.append("  - ")
          .append(String.join("\n    ", DisplayText.wrapped(open.what(), WIDTH - 4)))
          .append("\n    Run: ")
          .append(open.command())
          .append('\n');
    }
    return text
        + "\n"
        + ending(found.stream().filter(Finding::needsAction).count(), notChecked)
        + "\n";
  }

  private static String ending(long problems, List<NotChecked> notChecked) {
    if (problems > 0) {
      return Plural.of(problems, "finding needs", "findings need") + " action.";
    }
    return "Nothing needs action in what was checked"
        + (notChecked.isEmpty()
            ? "."
            : "; " + Plural.of(notChecked.size(), "thing was", "things were") + " not checked.");
  }

  private static String finding(Finding one, Palette palette) {
    String level = one.level().text();
    var text =
        new StringBuilder(
                switch (one.level()) {
                  case PROBLEM -> palette.bad(level);
                  case UNCHECKED, NOTE -> palette.doubtful(level);
                  case OK -> palette.good(level);
                })
            .append(" ".repeat(MARGIN - level.length()))
            .append(paragraph((one.subject().isEmpty() ? "" : one.subject() + ": ") + one.cause()));
    Evidence lines = one.evidence();
    if (lines != null) {
      text.append(INDENT)
          .append(
              paragraph(
                  "Line %d of %s%s:"
                      .formatted(
                          lines.lineNumber(),
                          lines.source(),
                          lines.count() > 1 ? ", the first of " + lines.count() + " like it" : "")))
          .append(INDENT)
          .append("> ")
          .append(lines.line())
          .append('\n');
    }
    if (!one.next().isEmpty()) {
      text.append(INDENT).append(paragraph("Next: " + one.next()));
    }
    return text.toString();
  }

  private static String paragraph(String text) {
    return String.join("\n" + INDENT, DisplayText.wrapped(text, WIDTH - MARGIN)) + "\n";
  }
}
