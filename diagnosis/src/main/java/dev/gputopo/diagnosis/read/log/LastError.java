package dev.gputopo.diagnosis.read.log;

import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds NCCL's warning where PyTorch repeats it, on the line below "Last error:". Without
 * NCCL_DEBUG, that is the only place where a log has it.
 */
final class LastError {
  private static final String HEADING = "Last error:";

  /** What follows the heading where NCCL had no warning, or where another writer cut in. */
  private static final Pattern OTHER_TEXT =
      Pattern.compile(
          "[^A-Za-z]|Exception |Traceback|File |frame #|terminate |During handling|The above"
              + "|[IWEF]\\d{4} |(?:INFO|WARNING|ERROR|DEBUG)\\b|[\\w.]{0,120}Error\\b(?<!^Error)"
              + "|Last error|\\S{1,80}:\\d+:\\d+ ");

  private @Nullable LogLine heading;

  List<LineRule> rules() {
    return List.of(new LineRule(HEADING + "$", (line, _) -> heading = line));
  }

  boolean isAt(long position) {
    return heading != null && heading.position() + 1 == position;
  }

  /**
   * Returns the line as an "NCCL WARN" message, if it is directly below the heading and has the
   * heading's prefix.
   */
  Optional<String> asWarning(LogLine line) {
    if (heading == null
        || !isAt(line.position())
        || heading.number() + 1 != line.number()
        || !heading.source().equals(line.source())) {
      return Optional.empty();
    }
    int prefix = heading.text().length() - HEADING.length();
    String text = line.text();
    if (text.length() <= prefix || !shape(text, prefix).equals(shape(heading.text(), prefix))) {
      return Optional.empty();
    }
    return Optional.of(text.substring(prefix))
        .filter(message -> !OTHER_TEXT.matcher(message).lookingAt())
        .map("NCCL WARN "::concat);
  }

  /**
   * Returns the line's prefix with each digit replaced by 0, as its time may differ from line to
   * line.
   */
  private static String shape(String text, int length) {
    return text.substring(0, length).replaceAll("\\d", "0");
  }
}
