package dev.gputopo.cli.option;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.TextFile;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** File arguments, where {@code -} is standard input. */
public final class Inputs {
  private Inputs() {}

  public static TextFile read(String argument, InputStream standardInput) {
    try {
      return argument.equals("-")
          ? TextFile.read("standard input", standardInput)
          : TextFile.read(path(argument));
    } catch (IOException e) {
      throw new BadInputException("standard input: " + e.getMessage(), e);
    }
  }

  public static Duration seconds(String option, int value, int least, int most) {
    if (value < least || value > most) {
      throw new BadInputException(
          "%s must be at %s".formatted(option, value < least ? "least " + least : "most " + most));
    }
    return Duration.ofSeconds(value);
  }

  public static Path path(String argument) {
    // An unset shell variable would otherwise mean the current directory.
    if (argument.isEmpty()) {
      throw new BadInputException("a file name is empty");
    }
    try {
      return Path.of(argument);
    } catch (InvalidPathException e) {
      throw new BadInputException(Excerpt.of(argument) + " is not a file name in this locale", e);
    }
  }

  /**
   * Parses HOST:PORT, or HOST alone, without resolving the host. An IPv6 address must be in
   * brackets.
   */
  public static InetSocketAddress address(String option, String text, int defaultPort) {
    Matcher parts =
        Pattern.compile("(?:\\[([\\p{XDigit}:.]{2,45})\\]|([\\w.-]{1,253}))(?::([1-9]\\d{0,4}))?")
            .matcher(text);
    int port =
        !parts.matches()
            ? 0
            : parts.group(3) == null ? defaultPort : Integer.parseInt(parts.group(3));
    if (port < 1 || port > 65_535) {
      throw new BadInputException(option + " takes HOST:PORT, not " + Excerpt.of(text));
    }
    return InetSocketAddress.createUnresolved(
        requireNonNullElse(parts.group(1), parts.group(2)), port);
  }
}
