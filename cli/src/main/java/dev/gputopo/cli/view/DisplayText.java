package dev.gputopo.cli.view;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.text.Excerpt;
import java.io.PrintWriter;
import java.io.Writer;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Prepares text from manifests, Nodes and logs for display. */
public final class DisplayText {
  private DisplayText() {}

  /** Breaks lines only at spaces, and not inside a `command`, so that it can be copied. */
  public static List<String> wrapped(String text, int width) {
    var lines = new ArrayList<String>();
    var line = new StringBuilder();
    for (String word :
        Pattern.compile("(?:`[^`\\n]*+`|\\S)++")
            .matcher(Excerpt.printable(text))
            .results()
            .map(MatchResult::group)
            .toList()) {
      if (!line.isEmpty() && line.length() + 1 + word.length() > width) {
        lines.add(line.toString());
        line.setLength(0);
      }
      line.append(line.isEmpty() ? "" : " ").append(word);
    }
    lines.add(line.toString());
    return lines;
  }

  /**
   * Replaces unprintable characters by escapes. That loses nothing in JSON, or in YAML whose
   * strings are all quoted.
   */
  static String escaped(String document) {
    return Excerpt.UNPRINTABLE
        .matcher(document)
        .replaceAll(
            found -> found.group().chars().mapToObj("\\\\u%04x"::formatted).collect(joining()));
  }

  /** Returns a writer through which all text is printable. */
  public static PrintWriter printable(PrintWriter out) {
    return new PrintWriter(
        new Writer() {
          @Override
          public void write(char[] text, int offset, int length) {
            out.write(Excerpt.printable(new String(text, offset, length)));
          }

          @Override
          public void flush() {
            out.flush();
          }

          @Override
          public void close() {
            out.close();
          }
        },
        true);
  }
}
