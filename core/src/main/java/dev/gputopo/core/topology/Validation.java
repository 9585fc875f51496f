package dev.gputopo.core.topology;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Checks on the model's values, which may come from a Node annotation that anyone has edited. */
final class Validation {
  private Validation() {}

  static void that(boolean holds, String otherwise) {
    if (!holds) {
      throw new BadInputException(otherwise);
    }
  }

  static void printable(@Nullable String text, String what) {
    that(text == null || text.equals(Excerpt.line(text)), what + " is not one short line of ASCII");
  }

  /**
   * Returns a copy of the list. Null becomes an empty list, because the annotation omits empty
   * lists.
   */
  static <T> List<T> entries(@Nullable List<T> list) {
    that(list == null || list.stream().allMatch(Objects::nonNull), "a list holds a null");
    return list == null ? List.of() : List.copyOf(list);
  }

  static <T> T present(@Nullable T value, String what) {
    if (value == null) {
      throw new BadInputException(what + " is missing");
    }
    return value;
  }
}
