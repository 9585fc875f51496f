package dev.gputopo.diagnosis.read.log;

import java.util.function.BiConsumer;
import java.util.regex.MatchResult;

/** What to do with each line that matches a pattern. Unlike signatures, several may take a line. */
record LineRule(LinePattern pattern, BiConsumer<LogLine, MatchResult> action) {
  LineRule(String regex, BiConsumer<LogLine, MatchResult> action) {
    this(new LinePattern(regex), action);
  }
}
