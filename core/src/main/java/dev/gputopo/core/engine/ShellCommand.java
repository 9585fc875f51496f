package dev.gputopo.core.engine;

import java.util.List;
import java.util.OptionalInt;
import java.util.regex.Pattern;

/** Finds the script of {@code sh -c}, however the shell's options are spelled. */
final class ShellCommand {
  private static final Pattern SHELL = Pattern.compile("(?:ba|da|a|z|k)?sh");

  private ShellCommand() {}

  /**
   * Returns the index of the script. The words after it are its {@code $0}, {@code $1} and so on.
   */
  static OptionalInt scriptIn(List<String> words) {
    int at = Wrappers.programIn(words);
    if (at >= words.size() || !SHELL.matcher(Wrappers.baseName(words.get(at++))).matches()) {
      return OptionalInt.empty();
    }
    boolean takesScript = false;
    while (at < words.size() && words.get(at).matches("[-+][\\w-]*")) {
      String option = words.get(at++);
      if (option.matches("--?")) {
        break;
      }
      if (option.startsWith("--")) {
        at += option.matches("--(?:rcfile|init-file)") ? 1 : 0;
      } else {
        takesScript |= option.startsWith("-") && option.contains("c");
        at += (int) option.chars().filter(letter -> letter == 'o' || letter == 'O').count();
      }
    }
    return takesScript && at < words.size() ? OptionalInt.of(at) : OptionalInt.empty();
  }
}
