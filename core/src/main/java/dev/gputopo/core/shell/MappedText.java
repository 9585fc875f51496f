package dev.gputopo.core.shell;

import java.util.Arrays;
import java.util.regex.Pattern;

/**
 * Text that maps back to the manifest. For each character it stores a gap: the offset in the
 * manifest's text that corresponds to the position after that character.
 */
public final class MappedText {
  /** Stands for text that the manifest does not show. */
  public static final char UNKNOWN = '\uE000';

  /** Stands for text that the manifest does not show and that looks like a list of options. */
  public static final char UNKNOWN_LIST = '\uE001';

  /** Stands for the variable that holds the engine's flag. */
  public static final char FLAG = '\uE002';

  /** Marks a position that has no offset in the manifest, such as one inside a variable's value. */
  public static final int NOWHERE = -1;

  private static final Pattern LIST_NAME =
      Pattern.compile("(?i)(?:ARGS|OPTS|OPTIONS|FLAGS|PARAMS|EXTRA)");

  private final StringBuilder text = new StringBuilder();
  private int[] gaps = new int[8];

  public static char unknown(String variable) {
    return LIST_NAME.matcher(variable).find() ? UNKNOWN_LIST : UNKNOWN;
  }

  /**
   * Whether the text has a part that is not known. An unexpanded {@code $(NAME)} counts, because
   * envFrom may define it.
   */
  public static boolean hasUnknown(String text) {
    return text.contains("$(") || text.indexOf(UNKNOWN) >= 0 || text.indexOf(UNKNOWN_LIST) >= 0;
  }

  public void append(char character, int gap) {
    if (text.length() == gaps.length) {
      gaps = Arrays.copyOf(gaps, gaps.length * 2);
    }
    gaps[text.length()] = gap;
    text.append(character);
  }

  /** Appends a value. Only the position after its last character maps to the manifest. */
  public void append(String value, int gapAtEnd) {
    for (int i = 0; i < value.length(); i++) {
      append(value.charAt(i), i == value.length() - 1 ? gapAtEnd : NOWHERE);
    }
  }

  /**
   * Returns the manifest offset that corresponds to this offset in the text, or {@link #NOWHERE}.
   */
  public int gapAt(int offset) {
    return gaps[offset - 1];
  }

  public int length() {
    return text.length();
  }

  char charAt(int offset) {
    return text.charAt(offset);
  }

  @Override
  public String toString() {
    return text.toString();
  }
}
