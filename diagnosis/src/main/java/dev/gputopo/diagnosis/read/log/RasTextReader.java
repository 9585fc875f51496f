package dev.gputopo.diagnosis.read.log;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.read.ras.RasReport;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads RAS reports in text, as {@code ncclras} prints them. They name only the ranks that stand
 * out.
 */
public final class RasTextReader implements SectionReader {
  private static final int MAX_MEMBERS = 100_000;
  private static final int MAX_REPORTS = 64;

  /** A report ends after this many other lines in a row. Fewer may be the job's own output. */
  private static final int MAX_STRAY_LINES = 20;

  private static final Pattern GROUP =
      Pattern.compile("(?:^| )\\d+ \\d+ \\d+ [\\d-]+ (\\d{1,6}) \\d+ [A-Z]+ ([A-Z]+)$");
  private static final Pattern COMMUNICATOR =
      Pattern.compile("#\\d+-\\d+ \\((\\p{XDigit}{16})\\) (INCOMPLETE|ERROR|MISMATCH)");
  private static final Pattern PROCESS =
      Pattern.compile("Process (\\d{1,9}) on node (\\S{1,80}) managing");
  private static final Pattern OPERATION =
      Pattern.compile("have different (\\w{1,20}) operation counts");
  private static final Pattern COUNT =
      Pattern.compile("ha(?:s|ve) (?:launched up to operation (\\d{1,18})|not launched any)");

  /** Matches a number of ranks. NCCL lists them below it only if they are few. */
  private static final Pattern RANKS =
      Pattern.compile("\\b(\\d{1,6}) ranks?(?: have | reported |$)(?<!on \\d{1,6} ranks?)");

  private static final Pattern STATUS =
      Pattern.compile("status (INIT|NOCOMM|RUNNING|FINALIZE|ABORT|UNKNOWN)");
  private static final Pattern RANK =
      Pattern.compile(
          "Rank (\\d{1,6}) .{0,60}?-- (?:GPU (\\S{1,20}).{0,20}? managed by process (\\d{1,9}) on"
              + " node (\\S{1,80})|\\[process)");
  private static final Pattern OTHER_LINE =
      Pattern.compile(
          "(?i)^=+$|\\b(?:rank|process|group|communicat|error|warning|nodes|total|timeout|incomplete|dead)|^[\\d"
              + " ]+$");

  public final List<RasReport> reports = new ArrayList<>();

  private final Map<RasReport.RankProcess, RasReport.State> processes = new HashMap<>();
  private List<RasReport.Member> members = new ArrayList<>();
  private RasReport.State state = RasReport.State.RUNNING;
  private String hash = "";
  private String operation = "";
  private Map<String, Long> counts = Map.of();
  private RasReport.State missing = RasReport.State.ABSENT;
  private int strayLines = MAX_STRAY_LINES;
  private int size;
  private int taken;

  @Override
  public List<LineRule> rules() {
    return List.of(
        new LineRule(
            "Communicators\\.\\.\\. ?(?:\\([\\d.]+s\\))?$",
            (_, _) -> {
              strayLines = reports.size() < MAX_REPORTS ? 0 : MAX_STRAY_LINES;
              if (isOpen()) {
                reports.add(new RasReport(new ArrayList<>()));
              }
              processes.clear();
              missing = RasReport.State.ABSENT;
              hash = "";
            }));
  }

  @Override
  public boolean isOpen() {
    return strayLines < MAX_STRAY_LINES;
  }

  @Override
  public void take(LogLine line) {
    String text = line.text();
    Matcher found = COMMUNICATOR.matcher(text);
    int strayBefore = strayLines;
    strayLines = 0;
    if (found.find()) {
      hash = found.group(1);
      if (taken < MAX_MEMBERS) {
        reports.getLast().communicators().removeIf(RasReport.Communicator::isUnread);
      }
      begin("");
      state =
          switch (found.group(2)) {
            case "INCOMPLETE" -> RasReport.State.ABSENT;
            case "ERROR" -> RasReport.State.FAILED;
            default -> RasReport.State.RUNNING;
          };
    } else if (found.usePattern(GROUP).find(0)) {
      size = reports.getLast().communicators().isEmpty() ? Integer.parseInt(found.group(1)) : size;
      hash =
          size == 0 || text.contains(" INIT ")
              ? "0"
              : found.group(2).equals("OK") ? "unnamed" : RasReport.Communicator.UNREAD;
      begin("");
    } else if (text.endsWith("DEAD") || text.endsWith("INCOMPLETE")) {
      state = text.endsWith("DEAD") ? RasReport.State.DEAD : RasReport.State.SILENT;
      missing = state;
    } else if (found.usePattern(PROCESS).find(0) && taken++ < MAX_MEMBERS) {
      processes.put(
          new RasReport.RankProcess(Excerpt.line(found.group(2)), Long.parseLong(found.group(1))),
          state);
    } else if (found.usePattern(OPERATION).find(0)) {
      begin(found.group(1));
      state = RasReport.State.RUNNING;
    } else if (!rank(text) && !OTHER_LINE.matcher(text).find()) {
      strayLines = strayBefore + 1;
    }
  }

  /**
   * Starts a new communicator. The report lists each kind of collective separately, so each kind
   * becomes a communicator of its own.
   */
  private void begin(String kind) {
    operation = kind;
    counts = Map.of();
    members = new ArrayList<>();
    if (taken++ < MAX_MEMBERS) {
      reports.getLast().communicators().add(new RasReport.Communicator(hash, size, members));
    }
  }

  private boolean rank(String text) {
    Matcher count = COUNT.matcher(text);
    if (count.find()) {
      counts = count.group(1) == null ? Map.of() : Map.of(operation, Long.valueOf(count.group(1)));
    }
    Matcher status = STATUS.matcher(text);
    if (status.find()) {
      state =
          switch (status.group(1)) {
            case "INIT" -> RasReport.State.STARTING;
            case "NOCOMM" -> RasReport.State.ABSENT;
            default -> RasReport.State.RUNNING;
          };
    }
    Matcher ranks = RANKS.matcher(text);
    for (int unnamed = ranks.find() ? Integer.parseInt(ranks.group(1)) : 0;
        unnamed > 0 && taken++ < MAX_MEMBERS;
        unnamed--) {
      members.add(
          new RasReport.Member(
              -1,
              new RasReport.RankProcess("", taken),
              "",
              text.contains("Missing") ? missing : state,
              counts));
    }
    Matcher rank = RANK.matcher(text);
    if (!rank.find() || taken++ >= MAX_MEMBERS) {
      return false;
    }
    var process =
        rank.group(3) == null
            ? new RasReport.RankProcess("", taken)
            : new RasReport.RankProcess(Excerpt.line(rank.group(4)), Long.parseLong(rank.group(3)));
    // A rank that is listed below a count is one of those that were counted.
    if (!text.contains(" has ") && !text.contains(" reported ")) {
      members.stream()
          .filter(member -> member.rank() < 0 && member.counts().equals(counts))
          .reduce((_, last) -> last)
          .ifPresent(members::remove);
    }
    members.add(
        new RasReport.Member(
            Integer.parseInt(rank.group(1)),
            process,
            Excerpt.line(requireNonNullElse(rank.group(2), "")),
            state == RasReport.State.ABSENT ? processes.getOrDefault(process, state) : state,
            counts));
    return true;
  }
}
