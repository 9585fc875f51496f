package dev.gputopo.diagnosis.read.log;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A regular expression that ignores case, with a keyword that every match contains. A scan tries
 * the expression only on lines that have the keyword.
 */
final class LinePattern {
  /** One element of an expression: an escape, a class, a repeat count, or a character. */
  private static final Pattern ELEMENT =
      Pattern.compile("\\\\.|\\[(?:\\\\.|[^\\]\\\\])++\\]|\\{[\\d,]+\\}|.");

  private final String regex;
  private final String keyword;
  private final boolean startsWithKeyword;
  private volatile @Nullable Pattern compiled;

  LinePattern(String regex) {
    this.regex = regex;
    List<String> runs = literalRuns(regex);
    keyword = Collections.max(runs, Comparator.comparingInt(String::length));
    startsWithKeyword = keyword.equals(runs.getFirst());
    if (keyword.length() < KeywordIndex.MIN_LENGTH) {
      throw new IllegalArgumentException("no literal of 4 characters outside groups: " + regex);
    }
  }

  String keyword() {
    return keyword;
  }

  /** Returns the pattern. It is compiled on first use, as most keywords never appear in a log. */
  Pattern pattern() {
    Pattern pattern = compiled;
    if (pattern == null) {
      pattern = Pattern.compile(regex, Pattern.CASE_INSENSITIVE);
      compiled = pattern;
    }
    return pattern;
  }

  /** The first match in a line whose first keyword is at this offset. */
  Optional<Matcher> find(String line, int keywordAt) {
    Matcher matcher = pattern().matcher(line);
    return matcher.find(startsWithKeyword ? keywordAt : 0)
        ? Optional.of(matcher)
        : Optional.empty();
  }

  /** The runs of plain characters outside groups. The first is the one at the start, if any. */
  private static List<String> literalRuns(String regex) {
    var runs = new ArrayList<String>();
    var run = new StringBuilder();
    int depth = 0;
    for (Matcher elements = ELEMENT.matcher(regex); elements.find(); ) {
      String element = elements.group();
      char first = element.charAt(0);
      char last = element.charAt(element.length() - 1);
      if (first == '|' && depth == 0) {
        throw new IllegalArgumentException("a | outside groups: " + regex);
      }
      depth += first == '(' ? 1 : first == ')' ? -1 : 0;
      boolean plain =
          first == '\\' ? !Character.isLetterOrDigit(last) : "()[.^$?*+{".indexOf(first) < 0;
      if (plain && depth == 0) {
        run.append(last);
      } else {
        boolean optional = "?*{".indexOf(first) >= 0 && !run.isEmpty();
        runs.add(run.substring(0, run.length() - (optional ? 1 : 0)));
        run.setLength(0);
      }
    }
    runs.add(run.toString());
    return runs;
  }
}
