package dev.gputopo.diagnosis.read.log;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The lines of each {@link LineKind} that a log has. */
public final class LinesByKind {
  /** A program's own warnings speak of hangs too. Their lines have a level, a rank or a time. */
  private static final Pattern FROM_A_PROGRAM =
      Pattern.compile(
          "INFO|WARN|DEBUG|ERROR|Warning|Error|\\[rank|\\[pod/|pid=|\\d\\d:\\d\\d:\\d\\d|^#"
              + " [a-z]|^//");

  private static final Pattern DENIAL =
      Pattern.compile("(?i)\\b(?:no|not|never|longer|without|if|when) (?:\\w+ ){0,2}$");

  private final Map<LineKind, Occurrences> lines = new EnumMap<>(LineKind.class);

  public Optional<Occurrences> get(LineKind kind) {
    return Optional.ofNullable(lines.get(kind));
  }

  public boolean hasAny(LineKind... kinds) {
    return Stream.of(kinds).anyMatch(lines::containsKey);
  }

  void add(LineKind kind, LogLine line, MatchResult match) {
    lines.computeIfAbsent(kind, _ -> new Occurrences()).add(line, match.start());
  }

  List<LineRule> rules() {
    var rules = new ArrayList<LineRule>();
    for (LineKind kind : LineKind.values()) {
      kind.patterns.forEach(
          regex -> rules.add(new LineRule(regex, (line, match) -> add(kind, line, match))));
    }
    Stream.of(
            "\\bhangs\\b",
            "\\b(?:is|was|kept|keeps|just) hanging",
            "\\b(?:is|are|gets?|got) stuck\\b",
            "\\bdeadlock(?:s|ed)\\b",
            "\\bfreezes\\b")
        .forEach(regex -> rules.add(new LineRule(regex, this::sentence)));
    Stream.of("BOOT_IMAGE=", "Kernel command line: ", "^GRUB_CMDLINE_LINUX\\w{0,8}=.{0,400}iommu=")
        .forEach(regex -> rules.add(new LineRule(regex, this::kernelCommandLine)));
    return rules;
  }

  private void sentence(LogLine line, MatchResult match) {
    String before = line.text().substring(Math.max(0, match.start() - 60), match.start());
    if (line.pod().isEmpty()
        && !hasAny(LineKind.HANG_IN_WORDS)
        && !FROM_A_PROGRAM.matcher(line.text()).find()
        && !DENIAL.matcher(before).find()) {
      add(LineKind.HANG_IN_WORDS, line, match);
    }
  }

  private void kernelCommandLine(LogLine line, MatchResult match) {
    boolean passesThrough =
        Stream.of("iommu=pt", "iommu=off", "iommu.passthrough=1").anyMatch(line.text()::contains);
    add(
        passesThrough
            ? LineKind.IOMMU_STATE
            : line.text().contains("iommu=on")
                ? LineKind.IOMMU_TRANSLATES
                : LineKind.NO_IOMMU_OPTION,
        line,
        match);
  }
}
