package dev.gputopo.core.diagnosis.log;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** How a job failed, where no line says why: the class of NCCL's error, or a hang. */
final class FailureFacts {
  /** A program's own warnings speak of hangs too. Their lines have a level, a rank or a time. */
  private static final Pattern FROM_A_PROGRAM =
      Pattern.compile(
          "INFO|WARN|DEBUG|ERROR|Warning|Error|\\[rank|\\[pod/|pid=|\\d\\d:\\d\\d:\\d\\d|^#"
              + " [a-z]|^//");

  private static final Pattern DENIAL =
      Pattern.compile("(?i)\\b(?:no|not|never|longer|without|if|when) (?:\\w+ ){0,2}$");

  private final Occurrences hangInWords = new Occurrences();
  boolean systemError;
  boolean remoteError;
  boolean cudaError;
  boolean invalidUsage;
  boolean engine;
  boolean guessedGpu;

  List<LineRule> rules() {
    var rules = new ArrayList<LineRule>();
    Stream.of(
            "\\bhangs\\b",
            "\\b(?:is|was|kept|keeps|just) hanging",
            "\\b(?:is|are|gets?|got) stuck\\b",
            "\\bdeadlock(?:s|ed)\\b",
            "\\bfreezes\\b")
        .forEach(regex -> rules.add(new LineRule(regex, this::sentence)));
    rules.add(new LineRule("unhandled system error", (_, _) -> systemError = true));
    rules.add(new LineRule("ncclSystemError", (_, _) -> systemError = true));
    rules.add(new LineRule("remote process exited or there", (_, _) -> remoteError = true));
    rules.add(new LineRule("unhandled cuda error", (_, _) -> cudaError = true));
    rules.add(new LineRule("ncclUnhandledCudaError", (_, _) -> cudaError = true));
    rules.add(new LineRule("[:,'] ?invalid usage", (_, _) -> invalidUsage = true));
    rules.add(new LineRule("ncclInvalidUsage", (_, _) -> invalidUsage = true));
    Stream.of("is using nccl==", "vllm(?: serve|\\.entrypoints)", "sglang\\.launch_server")
        .forEach(regex -> rules.add(new LineRule(regex, (_, _) -> engine = true)));
    rules.add(
        new LineRule("to perform barrier as devices used by this", (_, _) -> guessedGpu = true));
    return rules;
  }

  /** A hang prints nothing, so often only the sentence of the person who reports it tells. */
  Optional<Occurrences> hangInWords() {
    return Optional.of(hangInWords).filter(Occurrences::any);
  }

  private void sentence(LogLine line, MatchResult match) {
    String before = line.text().substring(Math.max(0, match.start() - 60), match.start());
    if (line.pod().isEmpty()
        && !hangInWords.any()
        && !FROM_A_PROGRAM.matcher(line.text()).find()
        && !DENIAL.matcher(before).find()) {
      hangInWords.add(line, match.start());
    }
  }
}
