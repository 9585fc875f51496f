package dev.gputopo.core.shell;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A position in a script. */
final class Cursor {
  static final char END = '\0';

  private static final int MAX_DEPTH = 32;

  final String text;
  int at;
  private int depth;

  Cursor(String text) {
    this.text = text;
  }

  boolean atEnd() {
    return at >= text.length();
  }

  char peek() {
    return peek(0);
  }

  char peek(int ahead) {
    return at + ahead < text.length() ? text.charAt(at + ahead) : END;
  }

  boolean take(String expected) {
    boolean found = text.startsWith(expected, at);
    at += found ? expected.length() : 0;
    return found;
  }

  /** What the pattern matches here, or "". */
  String match(Pattern pattern) {
    Matcher matcher = pattern.matcher(text).region(Math.min(at, text.length()), text.length());
    return matcher.lookingAt() ? matcher.group() : "";
  }

  String take(Pattern pattern) {
    String found = match(pattern);
    at += found.length();
    return found;
  }

  /** Skips spaces, continued lines and a comment, but not the end of the line. */
  void skipBlanks() {
    while (take(" ") || take("\t") || take("\\\n")) {}
    if (peek() == '#') {
      at = lineEnd();
    }
  }

  int lineEnd() {
    int newline = text.indexOf('\n', at);
    return newline < 0 ? text.length() : newline;
  }

  void nested(Runnable reading) {
    if (++depth > MAX_DEPTH) {
      throw new UnreadableScriptException("it is nested deeper than the limit of " + MAX_DEPTH);
    }
    reading.run();
    depth--;
  }

  void failAtEnd(String unclosed) {
    if (atEnd()) {
      throw new UnreadableScriptException(unclosed + " is never closed");
    }
  }
}
