package dev.gputopo.core.shell;

import dev.gputopo.core.shell.Word.Part;
import dev.gputopo.core.text.Excerpt;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Reads one word: its quotes, escapes and expansions. */
final class WordReader {
  private static final String DELIMITERS = " \t\n;&|<>()";
  private static final Pattern NAME = Pattern.compile("[A-Za-z_]\\w*+|[\\d@*#?$!-]");
  private static final Pattern BRACED_NAME = Pattern.compile("\\w++|[@*]");
  private static final Pattern ARRAY_START = Pattern.compile("[A-Za-z_]\\w*+\\+?=\\(");

  private final Cursor cursor;
  private final Runnable substitution;
  private final Consumer<String> hiddenText;

  /**
   * @param substitution reads commands up to and including a closing parenthesis
   * @param hiddenText takes text that may be run later, and is not read here
   */
  WordReader(Cursor cursor, Runnable substitution, Consumer<String> hiddenText) {
    this.cursor = cursor;
    this.substitution = substitution;
    this.hiddenText = hiddenText;
  }

  boolean atWord() {
    return !cursor.atEnd() && (DELIMITERS.indexOf(cursor.peek()) < 0 || atProcessSubstitution());
  }

  Word read() {
    if (!atWord()) {
      throw new UnreadableScriptException(
          "a word is missing before " + Excerpt.of(cursor.text.substring(cursor.at)));
    }
    int start = cursor.at;
    var parts = new ArrayList<Part>();
    String arrayStart = cursor.take(ARRAY_START);
    if (!arrayStart.isEmpty()) {
      parts.add(new Word.Text(start, cursor.at - 1, false));
      cursor.nested(() -> parts.add(readArray(arrayStart)));
    }
    int end = cursor.at;
    while (atWord()) {
      if (!cursor.take("\\\n")) {
        readPart(parts);
        end = cursor.at;
      }
    }
    return new Word(start, end, parts);
  }

  /** Skips an arithmetic expression. The cursor must be just after its two opening parentheses. */
  void skipArithmetic() {
    for (int open = 2; open > 0; ) {
      cursor.failAtEnd("`((`");
      char next = cursor.peek();
      if (next == '(' || next == ')') {
        open += next == '(' ? 1 : -1;
        cursor.at++;
        if (open == 1 && cursor.peek() != ')') {
          throw new UnreadableScriptException("`((` may be arithmetic or two subshells");
        }
      } else {
        skipInside(false);
      }
    }
  }

  private boolean atProcessSubstitution() {
    return (cursor.peek() == '<' || cursor.peek() == '>') && cursor.peek(1) == '(';
  }

  private void readPart(List<Part> parts) {
    if (atProcessSubstitution()) {
      cursor.at += 2;
      cursor.nested(substitution);
      parts.add(new Word.Computed(cursor.at, false));
    } else if (cursor.take("\\")) {
      cursor.failAtEnd("a backslash's line");
      parts.add(new Word.Text(cursor.at, ++cursor.at, false));
    } else if (cursor.take("$'")) {
      readEscapedString(parts);
    } else if (cursor.take("'")) {
      int start = cursor.at;
      skipSingleQuoted();
      parts.add(new Word.Text(start, cursor.at - 1, true));
    } else if (cursor.take("\"")) {
      cursor.nested(() -> readDoubleQuoted(parts));
    } else {
      add(parts, readCharacterOrExpansion(false));
    }
  }

  private void skipSingleQuoted() {
    int close = cursor.text.indexOf('\'', cursor.at);
    cursor.at = close < 0 ? cursor.text.length() : close;
    cursor.failAtEnd("a single quote");
    cursor.at++;
  }

  /**
   * Reads a {@code $'...'} string. An escaped quote is refused, because older dash lacks this
   * syntax and would end the string there.
   */
  private void readEscapedString(List<Part> parts) {
    int start = cursor.at;
    skipSingleQuoted();
    if (cursor.text.substring(start, cursor.at).replace("\\\\", "").endsWith("\\'")) {
      throw new UnreadableScriptException("shells disagree on a quote inside $'...'");
    }
    parts.add(new Word.Computed(cursor.at, false));
  }

  private void readDoubleQuoted(List<Part> parts) {
    if (cursor.peek() == '"') {
      parts.add(new Word.Text(cursor.at, cursor.at, true));
    }
    while (!cursor.take("\"")) {
      cursor.failAtEnd("a double quote");
      if (cursor.peek() == '\\' && "$`\"\\".indexOf(cursor.peek(1)) >= 0) {
        cursor.at += 2;
        parts.add(new Word.Text(cursor.at - 1, cursor.at, true));
      } else if (!cursor.take("\\\n")) {
        add(parts, readCharacterOrExpansion(true));
      }
    }
  }

  private Part readCharacterOrExpansion(boolean quoted) {
    int start = cursor.at;
    if (cursor.take("$((")) {
      cursor.nested(this::skipArithmetic);
    } else if (cursor.take("$(")) {
      cursor.nested(substitution);
    } else if (cursor.take("`")) {
      while (!cursor.take("`")) {
        cursor.failAtEnd("a backquote");
        cursor.at += cursor.peek() == '\\' ? 2 : 1;
      }
      hiddenText.accept(cursor.text.substring(start + 1, cursor.at - 1));
    } else if (cursor.take("${")) {
      String name = cursor.take(BRACED_NAME);
      int operation = cursor.at;
      cursor.nested(() -> skipToClosingBrace(quoted));
      return new Word.Parameter(
          name, cursor.text.substring(operation, cursor.at - 1), cursor.at, quoted);
    } else if (cursor.take("$[")) {
      throw new UnreadableScriptException("shells disagree on `$[`");
    } else {
      cursor.at++;
      String name = cursor.text.charAt(start) == '$' ? cursor.take(NAME) : "";
      return name.isEmpty()
          ? new Word.Text(start, cursor.at, quoted)
          : new Word.Parameter(name, "", cursor.at, quoted);
    }
    return new Word.Computed(cursor.at, quoted);
  }

  private void skipToClosingBrace(boolean quoted) {
    while (!cursor.take("}")) {
      cursor.failAtEnd("`${`");
      skipInside(quoted);
    }
  }

  private void skipInside(boolean quoted) {
    int start = cursor.at;
    if (cursor.peek() == '\\') {
      cursor.at += 2;
    } else if (cursor.take("'")) {
      skipSingleQuoted();
      if (quoted
          && cursor
              .text
              .substring(start, cursor.at)
              .chars()
              .anyMatch(inside -> "}\"$`".indexOf(inside) >= 0)) {
        throw new UnreadableScriptException("shells disagree on single quotes inside \"${...}\"");
      }
    } else if (cursor.take("\"")) {
      cursor.nested(() -> readDoubleQuoted(new ArrayList<>()));
    } else {
      readCharacterOrExpansion(quoted);
    }
  }

  private Word.Array readArray(String head) {
    int start = cursor.at;
    var elements = new ArrayList<Word>();
    for (cursor.skipBlanks(); !cursor.take(")"); cursor.skipBlanks()) {
      if (!cursor.take("\n")) {
        elements.add(read());
      }
    }
    String source = cursor.text.substring(start, cursor.at);
    hiddenText.accept(source);
    return new Word.Array(
        head.replaceFirst("\\+?=\\($", ""), head.contains("+"), elements, source, cursor.at);
  }

  /** Joins adjacent text into one part, so that a long script needs few objects. */
  private static void add(List<Part> parts, Part part) {
    if (part instanceof Word.Text next
        && !parts.isEmpty()
        && parts.getLast() instanceof Word.Text last
        && last.end() == next.start()
        && last.quoted() == next.quoted()) {
      parts.set(parts.size() - 1, new Word.Text(last.start(), next.end(), next.quoted()));
    } else {
      parts.add(part);
    }
  }
}
