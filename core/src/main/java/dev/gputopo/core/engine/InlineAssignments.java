package dev.gputopo.core.engine;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Variables that the command sets itself, as in {@code env A=1 ...} or {@code export A=1}. */
public final class InlineAssignments {
  /**
   * Matches a shell comment. After other text, it matches only if it has no quote in it, because
   * the {@code #} may be inside a string.
   */
  private static final Pattern COMMENT =
      Pattern.compile("(?m)^[ \\t]*+#.*|[ \\t]#[^'\"\\n]{0,400}+$");

  /** Matches {@code A=1}, {@code A=${A:-1}} and {@code : ${A:=1}}, but not {@code echo A=$A}. */
  private static final Pattern ASSIGNMENT =
      Pattern.compile(
          """
          (?: (?<![^\\s;&(]) ([A-Z]\\w{0,127}+) = (?! ["'\\[<]? (?: \\$\\{?\\1 | % ) ) ["']?
            | (?<!\\w) ([A-Z]\\w{0,127}+) ="?\\$\\{ \\2 :?[-=] (?=\\w)
            | :\\ "?\\$\\{ ([A-Z]\\w{0,127}+) :?[-=] (?=\\w)
          ) ([^\\s;&"'}]*+)
          """,
          Pattern.COMMENTS);

  private InlineAssignments() {}

  public static String withoutComments(String script) {
    return script.indexOf('#') < 0 ? script : COMMENT.matcher(script).replaceAll("");
  }

  /** The last value that the words assign to each of the wanted variables. */
  public static Map<String, String> in(List<String> argv, Predicate<String> wanted) {
    var values = new LinkedHashMap<String, String>();
    for (String word : argv) {
      if (word.indexOf('=') < 0 && !word.contains("${")) {
        continue;
      }
      Matcher match = ASSIGNMENT.matcher(withoutComments(word));
      while (match.find()) {
        String name = match.group(match.start(1) >= 0 ? 1 : match.start(2) >= 0 ? 2 : 3);
        if (wanted.test(name)) {
          values.put(name, match.group(4));
        }
      }
    }
    return values;
  }

  public static Optional<String> valueOf(String name, List<String> argv) {
    List<String> mentions = argv.stream().filter(word -> word.contains(name)).toList();
    return Optional.ofNullable(in(mentions, name::equals).get(name));
  }
}
