package dev.gputopo.core.capture.paste;

import dev.gputopo.core.BadInputException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Pasted text as a stream of words. Columns are never found by position, so tabs, indentation,
 * wrapping, fences, quote marks and table borders make no difference.
 */
public final class Tokenizer {
  /** A comma belongs to a word only inside a CPU list. */
  private static final Pattern WORD =
      Pattern.compile("(?:N/A|[A-Za-z0-9](?:\\w|(?<=\\d)[,-](?=\\d))*+)");

  private static final int MAX_PROMPT_LENGTH = 400;

  /** A word, with its 1-based line and its offsets in the text. */
  public record Word(String text, int line, int start, int end) {}

  private final String text;
  private final Matcher words;

  public Tokenizer(String raw) {
    text = PasteCleaner.removeAll(raw);
    words = WORD.matcher(text);
  }

  /** Returns the text without the residue of terminals and web forms. */
  public String text() {
    return text;
  }

  public @Nullable Word first() {
    return after(new Word("", 1, 0, 0));
  }

  public @Nullable Word after(Word previous) {
    if (!words.find(previous.end())) {
      return null;
    }
    int line = previous.line();
    for (int i = previous.end(); i < words.start(); i++) {
      line += text.charAt(i) == '\n' ? 1 : 0;
    }
    return new Word(words.group(), line, words.start(), words.end());
  }

  /**
   * Returns what follows the first {@code length} characters of a word: the rest of a fused word,
   * or else the next word.
   */
  public @Nullable Word skip(Word word, int length) {
    return length == word.text().length()
        ? after(word)
        : new Word(word.text().substring(length), word.line(), word.start() + length, word.end());
  }

  /** The text shortly before a word, where the command that printed it may stand. */
  public String before(Word word) {
    return text.substring(Math.max(0, word.start() - MAX_PROMPT_LENGTH), word.start());
  }

  /** Whether no other word stands before this one on its line. */
  public boolean startsLine(Word word) {
    String above = before(word);
    return above
        .substring(above.lastIndexOf('\n') + 1)
        .chars()
        .noneMatch(Character::isLetterOrDigit);
  }

  public BadInputException errorAtOffset(int offset, String cause) {
    return BadInputException.atLine((int) text.substring(0, offset + 1).lines().count(), cause);
  }
}
