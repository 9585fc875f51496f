package dev.gputopo.core.capture.facts;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.LowerCaseNamed;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One source's facts as text: a header, a {@code path/to/name = value} line each, and an end line.
 */
public record FactFile(Kind kind, Facts facts) {
  /**
   * The format's version. Raise it only for a change that an older reader would misread, not for
   * new names.
   */
  public static final int VERSION = 1;

  static final int MAX_FACTS = 200_000;
  static final int MAX_DEPTH = 8;
  static final int MAX_VALUE_LENGTH = 2048;

  private static final String END = "end of gputopo facts";
  private static final Pattern HEADER = Pattern.compile("gputopo facts (\\d{1,6}): ([a-z-]{1,32})");
  private static final Pattern SPACE = Pattern.compile("\\h+");
  private static final Pattern UNPRINTABLE = Pattern.compile("[^ -~]");

  /** The source of the facts. */
  public enum Kind implements LowerCaseNamed {
    NVML,
    KFD,
    PCIE,
    RDMA,
    IMEX,
    HOST,
    PROBE,
    /** The problems that came up while the other sources were read. */
    WARNINGS
  }

  public TextFile toFile() {
    var text = new StringBuilder("gputopo facts " + VERSION + ": " + kind.text() + "\n");
    write("", facts, text);
    return new TextFile(kind.text() + ".txt", text.append(END).append('\n').toString());
  }

  private static void write(String prefix, Facts facts, StringBuilder text) {
    facts
        .values()
        .forEach(
            (name, value) -> {
              String clipped = value.substring(0, Math.min(value.length(), MAX_VALUE_LENGTH));
              text.append(prefix)
                  .append(name)
                  .append(" = ")
                  .append(printable(clipped))
                  .append('\n');
            });
    facts.branches().forEach((name, branch) -> write(prefix + name + "/", branch, text));
  }

  /** Returns every set of facts in the text. A kind that this release does not know is skipped. */
  public static List<FactFile> findAll(String text) {
    var found = new ArrayList<FactFile>();
    Iterator<String> lines = text.lines().iterator();
    for (int number = 1; lines.hasNext(); number++) {
      String line = lines.next();
      Matcher header = HEADER.matcher(line.contains("gputopo") ? printable(line) : "");
      if (header.find()) {
        if (Integer.parseInt(header.group(1)) != VERSION) {
          throw BadInputException.atLine(
              number,
              "these facts have version %s, and this release reads %d"
                  .formatted(header.group(1), VERSION));
        }
        var facts = new Facts();
        number = readUntilEnd(lines, number, header.start(), facts);
        Stream.of(Kind.values())
            .filter(kind -> kind.text().equals(header.group(2)))
            .forEach(kind -> found.add(new FactFile(kind, facts)));
      }
    }
    return found;
  }

  /** Returns the number of the end line. */
  private static int readUntilEnd(
      Iterator<String> lines, int headerLine, int prefixLength, Facts facts) {
    int number = headerLine;
    while (lines.hasNext()) {
      String line = printable(lines.next()) + " ";
      if (++number - headerLine > MAX_FACTS) {
        throw BadInputException.atLine(number, "more facts than the limit of " + MAX_FACTS);
      }
      int equals = line.indexOf(" = ");
      if (equals > 0) {
        // Whatever stands before the name is a quote mark or a log's prefix.
        String path = line.substring(line.lastIndexOf(' ', equals - 1) + 1, equals);
        put(facts, path, line.substring(equals + 3).strip(), number);
      } else if (line.contains(END)) {
        return number;
      } else if (line.chars().skip(prefixLength).anyMatch(Character::isLetterOrDigit)) {
        throw BadInputException.atLine(
            number,
            Excerpt.of(line.strip())
                + " is not `name = value`; the facts are damaged or truncated");
      }
    }
    throw BadInputException.atLine(number, "`" + END + "` is missing; the facts are truncated");
  }

  private static void put(Facts root, String path, String value, int line) {
    String[] names = path.split("/", MAX_DEPTH + 1);
    if (names.length > MAX_DEPTH || value.length() > MAX_VALUE_LENGTH) {
      throw BadInputException.atLine(
          line,
          "a fact is over the limit of %d levels or %d characters"
              .formatted(MAX_DEPTH, MAX_VALUE_LENGTH));
    }
    Facts facts = root;
    for (int level = 0; level < names.length - 1; level++) {
      facts = facts.branch(names[level]);
    }
    facts.put(names[names.length - 1], value);
  }

  private static String printable(String text) {
    // Nearly every line is clean, and the patterns would be most of the cost of a scan.
    return isClean(text) ? text.strip() : cleaned(text);
  }

  private static boolean isClean(String text) {
    byte previous = 0;
    for (byte each : text.getBytes(UTF_8)) {
      if (each < ' ' || each > '~' || (each == ' ' && previous == ' ')) {
        return false;
      }
      previous = each;
    }
    return true;
  }

  private static String cleaned(String text) {
    return UNPRINTABLE.matcher(SPACE.matcher(text).replaceAll(" ").strip()).replaceAll("?");
  }
}
