package dev.gputopo.core.text;

import java.util.List;
import java.util.regex.Pattern;

/** Makes someone else's text safe to quote in a one-line message. */
public final class Excerpt {
  private static final int MAX_LENGTH = 40;
  private static final int FEW = 3;

  public static final int MAX_LINE_LENGTH = 200;

  /**
   * Matches control characters other than tab and line end, and invisible characters that reorder
   * or hide text, such as U+202E.
   */
  public static final Pattern UNPRINTABLE =
      Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}&&[^\\n\\t]]");

  private Excerpt() {}

  /**
   * Returns text from outside in a form that cannot send commands to a terminal, or look like other
   * text.
   */
  public static String printable(String text) {
    return UNPRINTABLE.matcher(text).replaceAll("?");
  }

  /**
   * Returns the first non-blank line as short, printable ASCII without quotes around it. Use it for
   * a name or another program's error.
   */
  public static String line(String text) {
    String line = text.strip().lines().findFirst().orElse("");
    return line.substring(0, Math.min(line.length(), MAX_LINE_LENGTH))
        .replaceAll("\\h+", " ")
        .strip()
        .replaceAll("[^ -~]", "?");
  }

  public static String of(String text) {
    String shown = text.length() > MAX_LENGTH ? text.substring(0, MAX_LENGTH) + "..." : text;
    return "'" + shown.replaceAll("[^ -~]", "?") + "'";
  }

  /** Lists the first three names, and says how many more there are. */
  public static String few(List<String> names) {
    return names.size() <= FEW
        ? String.join(", ", names)
        : String.join(", ", names.subList(0, FEW)) + " and " + (names.size() - FEW) + " more";
  }

  /** Gives "train-2" for "logs/train-2.log.1.gz". */
  public static String fileStem(String path) {
    return line(
        path.substring(path.lastIndexOf('/') + 1)
            .replaceFirst("\\.(?:log|txt|out|err|jsonl?)(?:[.-].*)?$", ""));
  }
}
