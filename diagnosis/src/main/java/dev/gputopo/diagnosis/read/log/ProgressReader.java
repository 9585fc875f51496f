package dev.gputopo.diagnosis.read.log;

import dev.gputopo.core.text.Excerpt;
import java.time.DateTimeException;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Notes when each rank logged its training steps. Such lines are frequent, so their times and ranks
 * are parsed without regular expressions.
 */
public final class ProgressReader {
  private static final int MAX_WRITERS = 32_768;
  private static final int GAPS_KEPT = 16;
  private static final int TIME_WITHIN = 300;

  /** Matches the end of the training, and not that of a checkpoint, a step or an epoch. */
  private static final Pattern ENDING =
      Pattern.compile(
          "(?i)\\b(?:training|job|run)(?: is| has| was)? (?:finished|completed?|done)\\b"
              + "|\\b(?:finished|completed|done) training\\b"
              + "|(?:^|[\\]:Z]|\\d) (?:all )?(?:finished|done)[.!]$"
              + "|\\b(?:step|iter|iteration)\\W{1,4}(\\d{1,12}) ?/ ?\\1\\b");

  /** The steps of one rank, pod or file. Times are seconds since 1970. */
  public static final class Steps {
    private final String source;
    private final String pod;
    private final int rank;
    private final int[] gaps = new int[GAPS_KEPT];
    private int count;
    private long last;

    private Steps(String source, String pod, int rank, long first) {
      this.source = source;
      this.pod = pod;
      this.rank = rank;
      last = first;
    }

    public String source() {
      return source;
    }

    public String pod() {
      return pod;
    }

    /** Returns -1 if its lines name none. */
    public int rank() {
      return rank;
    }

    public long last() {
      return last;
    }

    /** The latest times between two of its steps. */
    public IntStream gaps() {
      return Arrays.stream(gaps, 0, Math.min(count, GAPS_KEPT));
    }
  }

  private final Map<String, Steps> byWriter = new LinkedHashMap<>();
  private long latestLine;
  private boolean ended;
  private long position;

  /** The time that a JSON line carries beside its text, or empty. */
  String outerTime = "";

  /** Returns the ranks, pods or files that have logged at least three steps. */
  public List<Steps> steps() {
    return byWriter.values().stream().filter(steps -> steps.count >= 2).toList();
  }

  /** The time of the latest step, or of the latest line that ends a log. */
  public long latestLine() {
    return latestLine;
  }

  /** Returns whether the last line of the log that ends latest says that the training is over. */
  public boolean hasEnded() {
    return ended;
  }

  List<LineRule> rules() {
    return Stream.of(
            "loss\\W{1,4}\\d", "step\\W{1,4}\\d", "iter(?:ation)?\\W{1,4}\\d", "epoch\\W{1,4}\\d")
        .map(regex -> new LineRule(regex, (line, _) -> step(line)))
        .toList();
  }

  void endOfLog(String lastLine) {
    long time = seconds(outerTime.isEmpty() ? lastLine : outerTime);
    if (time >= latestLine && time > 0) {
      ended = ENDING.matcher(lastLine).find() || (ended && time == latestLine);
      latestLine = time;
    }
  }

  private void step(LogLine line) {
    String text = line.text();
    long time = line.position() == position ? 0 : seconds(outerTime.isEmpty() ? text : outerTime);
    position = line.position();
    if (time == 0) {
      return;
    }
    latestLine = Math.max(latestLine, time);
    String pod =
        text.startsWith("[pod/")
            ? text.substring(5, Math.max(5, text.indexOf('/', 5)))
            : line.pod();
    int prefix = text.indexOf("[rank");
    int rank =
        prefix < 0
            ? -1
            : number(text, prefix + 5, Math.clamp(text.indexOf(']', prefix) - prefix - 5, 1, 6));
    String key = (pod.isEmpty() && rank < 0 ? line.source() : pod) + " " + rank;
    Steps steps = byWriter.get(key);
    if (steps == null && byWriter.size() < MAX_WRITERS) {
      byWriter.put(key, new Steps(line.source(), Excerpt.line(pod), rank, time));
    } else if (steps != null && time > steps.last) {
      steps.gaps[steps.count++ % GAPS_KEPT] = (int) Math.min(time - steps.last, Integer.MAX_VALUE);
      steps.last = time;
    }
  }

  /**
   * Returns the first time of the form "2026-12-31T17:24:09", with any offset, as seconds since
   * 1970. Returns 0 if there is none.
   */
  private static long seconds(String text) {
    for (int at = text.indexOf(':'); at >= 0 && at < TIME_WITHIN; at = text.indexOf(':', at + 1)) {
      int start = at - 13;
      if (start >= 0
          && at + 6 <= text.length()
          && text.charAt(start + 4) == '-'
          && text.charAt(start + 7) == '-'
          && text.charAt(at + 3) == ':') {
        try {
          long local =
              LocalDateTime.of(
                      number(text, start, 4),
                      number(text, start + 5, 2),
                      number(text, start + 8, 2),
                      number(text, at - 2, 2),
                      number(text, at + 1, 2),
                      number(text, at + 4, 2))
                  .toEpochSecond(ZoneOffset.UTC);
          return local - offset(text, at + 6);
        } catch (DateTimeException e) {
          return 0;
        }
      }
    }
    return 0;
  }

  private static int offset(String text, int afterSeconds) {
    int at = afterSeconds;
    while (at < text.length() && (text.charAt(at) == '.' || Character.isDigit(text.charAt(at)))) {
      at++;
    }
    int sign = text.startsWith("+", at) ? 1 : text.startsWith("-", at) ? -1 : 0;
    return text.startsWith(":", at + 3)
        ? sign * (3600 * number(text, at + 1, 2) + 60 * number(text, at + 4, 2))
        : 0;
  }

  /**
   * Parses this many digits from {@code from}. Returns -1 if one of the characters is not a digit.
   */
  private static int number(String text, int from, int digits) {
    int value = 0;
    for (int at = from; at < from + digits; at++) {
      int digit = at < text.length() ? Character.digit(text.charAt(at), 10) : -1;
      if (digit < 0) {
        return -1;
      }
      value = 10 * value + digit;
    }
    return value;
  }
}
