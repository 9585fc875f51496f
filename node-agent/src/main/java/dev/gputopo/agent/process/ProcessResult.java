package dev.gputopo.agent.process;

import dev.gputopo.core.text.Excerpt;
import java.time.Duration;

/**
 * How a child process ended.
 *
 * @param output what it wrote to standard output and standard error before it ended
 */
public record ProcessResult(Ending ending, int exitCode, String output) {
  /** Only after {@code EXITED} does the exit code mean anything. */
  public enum Ending {
    EXITED,
    NOT_STARTED,
    TIMED_OUT,
    TOO_MUCH_OUTPUT
  }

  public boolean succeeded() {
    return ending == Ending.EXITED && exitCode == 0;
  }

  /** Describes the failure as the rest of a sentence that starts with the program's name. */
  public String problem(Duration timeout) {
    return switch (ending) {
      case EXITED ->
          "failed: "
              + (output.isBlank() ? "no output, exit code " + exitCode : Excerpt.line(output));
      case NOT_STARTED -> "could not be started: " + Excerpt.line(output);
      case TIMED_OUT -> "gave no answer in %d s".formatted(timeout.toSeconds());
      case TOO_MUCH_OUTPUT -> "printed more than the limit of 8 MiB";
    };
  }
}
