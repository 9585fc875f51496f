package dev.gputopo.diagnosis.result;

import dev.gputopo.core.text.Excerpt;
import java.util.List;

/**
 * Something that could not be judged from the input. It never changes the exit code.
 *
 * @param check a stable name, for programs
 * @param what the question that stays open, and why
 * @param command what to run to answer it
 */
public record NotChecked(String check, String what, String command) {
  public NotChecked onNodes(List<String> nodes) {
    return nodes.isEmpty()
        ? this
        : new NotChecked(check, "on " + Excerpt.few(nodes) + ": " + what, command);
  }
}
