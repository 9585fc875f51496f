package dev.gputopo.diagnosis.read.log;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.capture.paste.PasteCleaner;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A line that a pattern has matched.
 *
 * @param pod the pod whose log is being read, or empty
 * @param position its place among all the lines of all the logs
 */
record LogLine(String text, String source, String pod, long number, long position) {
  private static final int MAX_QUOTE = 300;
  private static final int QUOTED_BEFORE_MATCH = 120;

  /** Prefixes stand within this many characters of a line's start. */
  private static final int MAX_PREFIX = 400;

  private static final Pattern POD = Pattern.compile("\\[pod/([\\w.-]{1,253})/");
  private static final Pattern NCCL_WRITER =
      Pattern.compile("([A-Za-z0-9][\\w.-]{0,80}+):(\\d{1,8}):\\d{1,8} \\[(\\d{1,3})\\]");

  /** Ray's address of a worker, syslog's host, and the host that nccl-tests names. */
  private static final Pattern HOST =
      Pattern.compile(
          "pid=\\d+, ip=([\\d.]{7,15})\\)|^(?:[A-Z][a-z]{2} \\d+ [\\d:]{8}|\\d{4}-\\S{15,30})"
              + " ([\\w.-]{1,80}) [\\w.-]+(?:\\[\\d+\\])?: |^([\\w.-]{1,80}): Test ");

  /**
   * The patterns for a rank, most trusted first. PyTorch's prefix has the global rank, while its
   * messages have the rank within a group.
   */
  private static final List<Pattern> RANKS =
      Stream.of(
              "\\[rank(\\d{1,6})\\]",
              "\\[\\d+,(\\d{1,6})\\]<std",
              "\\(\\w{0,40}(?: rank=|_TP| TP)(\\d{1,6})",
              "[ \\[]TP(\\d{1,6})[ \\]]",
              "[ \\[]Rank (\\d{1,6})\\]",
              "\\[default(\\d{1,6})\\]:",
              "^(\\d{1,6}): ",
              "(?:local_rank: |\\bRank |\\brank )(\\d{1,6}) (?:\\(pid|with PID)")
          .map(Pattern::compile)
          .toList();

  /** RFC 3339 and NCCL's dates, glog's "E1229 02:44:55", and vLLM's "12-29 02:44:55". */
  private static final Pattern TIME =
      Pattern.compile(
          "(?:\\d{4}-|[IWEF]|[A-Z] )([01]?\\d)-?([0-3]\\d)[T"
              + " ](\\d\\d):(\\d\\d):(\\d\\d)(?:[.,](\\d{3}))?");

  private static final Pattern RAY_REPEAT =
      Pattern.compile("\\[repeated (\\d{1,6})x across cluster\\]");

  /** A process that uses one GPU. Its rank can be looked up by this. */
  record NcclProcess(String host, String pid, String gpu) {}

  /** Who wrote a line. Each part is empty where the line does not say. */
  record Origin(Optional<Integer> rank, String pod, String host, Optional<NcclProcess> process) {}

  Origin origin() {
    String prefix = prefix();
    Optional<NcclProcess> nccl = process();
    return new Origin(
        RANKS.stream()
            .flatMap(pattern -> firstGroup(pattern, prefix).stream())
            .findFirst()
            .map(Integer::valueOf),
        firstGroup(POD, prefix).orElse(pod),
        nccl.map(NcclProcess::host).or(() -> firstGroup(HOST, prefix)).orElse(""),
        nccl);
  }

  /** The writer of a line that has NCCL's prefix, "host:pid:thread [gpu]". */
  Optional<NcclProcess> process() {
    for (int gpu = text.indexOf(" [");
        gpu >= 0 && gpu < MAX_PREFIX;
        gpu = text.indexOf(" [", gpu + 1)) {
      int start = gpu;
      for (int colons = 0; start > 0 && isNamePart(text.charAt(start - 1), colons); start--) {
        colons += text.charAt(start - 1) == ':' ? 1 : 0;
      }
      Matcher writer = NCCL_WRITER.matcher(text).region(start, text.length());
      if (writer.lookingAt()) {
        return Optional.of(new NcclProcess(writer.group(1), writer.group(2), writer.group(3)));
      }
    }
    return Optional.empty();
  }

  private static boolean isNamePart(char c, int colonsAfter) {
    return Character.isLetterOrDigit(c)
        || c == '.'
        || c == '-'
        || c == '_'
        || (c == ':' && colonsAfter < 2);
  }

  /**
   * Milliseconds from the start of a year whose months all have 31 days. Good for ordering only.
   */
  OptionalLong time() {
    Matcher time = TIME.matcher(prefix());
    if (!time.find()) {
      return OptionalLong.empty();
    }
    long value = 0;
    int[] radixes = {1, 31, 24, 60, 60, 1000};
    for (int field = 0; field < radixes.length; field++) {
      value =
          value * radixes[field] + Long.parseLong(requireNonNullElse(time.group(field + 1), "0"));
    }
    return OptionalLong.of(value);
  }

  /** How many lines this one stands for. Ray prints a repeated line once, with a count. */
  long weight() {
    return firstGroup(RAY_REPEAT, text).map(Long::valueOf).orElse(1L);
  }

  /** The text around a match, with nothing that a terminal would act on. */
  String quote(int matchAt) {
    int start =
        text.length() <= MAX_QUOTE
            ? 0
            : Math.clamp(matchAt - QUOTED_BEFORE_MATCH, 0, text.length() - MAX_QUOTE);
    int end = Math.min(text.length(), start + MAX_QUOTE);
    return (start > 0 ? "..." : "")
        + text.substring(start, end).replaceAll("[^ -~]", "?")
        + (end < text.length() ? "..." : "");
  }

  private String prefix() {
    String start = text.substring(0, Math.min(text.length(), MAX_PREFIX));
    return PasteCleaner.removeAll(start);
  }

  private static Optional<String> firstGroup(Pattern pattern, String text) {
    Matcher matcher = pattern.matcher(text);
    return matcher.find()
        ? IntStream.rangeClosed(1, matcher.groupCount())
            .mapToObj(matcher::group)
            .filter(Objects::nonNull)
            .findFirst()
        : Optional.empty();
  }
}
