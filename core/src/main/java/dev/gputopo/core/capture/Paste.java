package dev.gputopo.core.capture;

import dev.gputopo.core.BadInputException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Pasted text as a stream of words. Columns are never found by position, so tabs, indentation,
 * wrapping, fences, quote marks and table borders make no difference.
 */
final class Paste {
  /** The escape byte, and what editors, loggers and web forms leave in its place. */
  private static final String ESCAPE =
      "(?:[\\x1b\\x{fffd}\\x{241b}\\x{2190}]|\\^\\[|ESC|\\\\(?:e|0?33|x1[bB]|u001[bB])|#033|<0x1[bB]>|&#(?:27|x1[bB]);)";

  private static final Pattern TERMINAL_CODES =
      Pattern.compile(
          String.join(
              "|",
              ESCAPE + "\\][^\\x07\\x1b\\n]{0,512}(?:\\x07|\\x1b\\\\)",
              ESCAPE + "(?:\\[[0-9;?]{0,32}[A-Za-z]|\\(B)",
              "[\\[\\x9b][0-9;]{0,32}m(?![a-z])",
              "(?<!\\w)4m(?=GPU)"));

  /** Whitespace that has been spelled out by JSON, cat -A, syslog or HTML. */
  private static final Pattern SPELLED_SPACE =
      Pattern.compile("\\\\[tnr]|\\^[IM]|#01[15]|&#?\\w{1,8};|</?[a-z]{1,5} ?/?>");

  /** A comma belongs to a word only inside a CPU list. */
  private static final Pattern WORD =
      Pattern.compile("(?:N/A|[A-Za-z0-9](?:\\w|(?<=\\d)[,-](?=\\d))*+)");

  private static final int MAX_PROMPT_LENGTH = 400;

  /** A word, with its 1-based line and its offsets in the text. */
  record Word(String text, int line, int start, int end) {
    /** What is left of a fused word after its first characters. */
    Word drop(int length) {
      return new Word(text.substring(length), line, start + length, end);
    }
  }

  private final String text;
  private final Matcher words;

  Paste(String raw) {
    text = SPELLED_SPACE.matcher(TERMINAL_CODES.matcher(raw).replaceAll("")).replaceAll(" ");
    words = WORD.matcher(text);
  }

  @Nullable Word first() {
    return after(new Word("", 1, 0, 0));
  }

  @Nullable Word after(Word previous) {
    if (!words.find(previous.end())) {
      return null;
    }
    int line = previous.line();
    for (int i = previous.end(); i < words.start(); i++) {
      line += text.charAt(i) == '\n' ? 1 : 0;
    }
    return new Word(words.group(), line, words.start(), words.end());
  }

  /** The text shortly before a word, where the command that printed it may stand. */
  String before(Word word) {
    return text.substring(Math.max(0, word.start() - MAX_PROMPT_LENGTH), word.start());
  }

  static BadInputException errorAt(int line, String cause) {
    return new BadInputException("line " + line + ": " + cause);
  }
}
