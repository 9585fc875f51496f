package dev.gputopo.core.topology;

import dev.gputopo.core.BadInputException;
import org.jspecify.annotations.Nullable;

/** The model also comes from Node annotations, so it trusts nothing that it is given. */
final class Checks {
  private Checks() {}

  static void that(boolean holds, String otherwise) {
    if (!holds) {
      throw new BadInputException(otherwise);
    }
  }

  static <T> T present(@Nullable T value, String what) {
    if (value == null) {
      throw new BadInputException(what + " is missing");
    }
    return value;
  }
}
