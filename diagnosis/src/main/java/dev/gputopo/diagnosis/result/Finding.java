package dev.gputopo.diagnosis.result;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.LowerCaseNamed;
import org.jspecify.annotations.Nullable;

/**
 * One finding of {@code doctor}.
 *
 * @param check a stable name, for programs
 * @param subject the nodes, pod, ranks or policy that it is about; empty for the one that was asked
 *     about
 * @param next the step to take; empty where there is nothing to do
 * @param evidence the line of a log that shows it, if it comes from a log
 */
public record Finding(
    Level level,
    String check,
    String subject,
    String cause,
    String next,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Evidence evidence) {
  /** The levels, with the most urgent first. */
  public enum Level implements LowerCaseNamed {
    PROBLEM,
    UNCHECKED,
    NOTE,
    OK
  }

  /** Makes the text printable, as parts of it come from pods, nodes and logs. */
  public Finding {
    subject = Excerpt.printable(subject);
    cause = Excerpt.printable(cause);
    next = Excerpt.printable(next);
  }

  public Finding about(String what) {
    return new Finding(level, check, what, cause, next, evidence);
  }

  public boolean needsAction() {
    return level == Level.PROBLEM || level == Level.UNCHECKED;
  }
}
