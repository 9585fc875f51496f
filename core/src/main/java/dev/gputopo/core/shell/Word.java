package dev.gputopo.core.shell;

import java.util.List;
import java.util.Optional;

/** One word of a script, with offsets into it. */
record Word(int start, int end, List<Part> parts) {
  /**
   * One part of a word. {@code quoted} is false for a character after a backslash, because a space
   * added there would split the word.
   */
  sealed interface Part {}

  record Text(int start, int end, boolean quoted) implements Part {}

  /** {@code $NAME}, or {@code ${NAME...}} with what follows the name. */
  record Parameter(String name, String operation, int end, boolean quoted) implements Part {
    boolean keepsItemsApart() {
      return name.equals("@") || operation.equals("[@]");
    }
  }

  /** The parentheses of {@code NAME=(...)} or {@code NAME+=(...)}. */
  record Array(String name, boolean appends, List<Word> elements, String source, int end)
      implements Part {}

  /** A substitution or arithmetic. */
  record Computed(int end, boolean quoted) implements Part {}

  /** The array that this word assigns, if that is all it does. */
  Optional<Array> array() {
    return parts.size() == 2 && parts.getLast() instanceof Array array
        ? Optional.of(array)
        : Optional.empty();
  }
}
