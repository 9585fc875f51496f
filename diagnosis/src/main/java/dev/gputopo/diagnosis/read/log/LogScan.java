package dev.gputopo.diagnosis.read.log;

import dev.gputopo.core.probe.NcclLog;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.catalogue.Catalogue;
import dev.gputopo.diagnosis.catalogue.CatalogueEntry;
import java.io.IOException;
import java.io.Reader;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Reads the logs of one job, and keeps only what its patterns match. Its memory does not grow with
 * the size of the logs.
 */
public final class LogScan {
  private record Entry(CatalogueEntry signature, LinePattern pattern, boolean needsPrecedingLine) {}

  private static final List<Entry> ENTRIES =
      Catalogue.findings().stream()
          .flatMap(
              signature ->
                  Stream.concat(
                      signature.all("match").stream()
                          .map(regex -> new Entry(signature, new LinePattern(regex), false)),
                      signature.all("then").stream()
                          .map(regex -> new Entry(signature, new LinePattern(regex), true))))
          .toList();

  /** Tells a log in which nothing is wrong from a file that is no log. */
  private static final Pattern LOOKS_LIKE_A_LOG =
      Pattern.compile(
          "[NR]CCL|\\b(?:INFO|WARN|WARNING|ERROR|DEBUG)\\b|Traceback|\\[rank\\d|^\\[pod/|\\d\\d:\\d\\d:\\d\\d|^\\["
              + " ?\\d+\\.\\d{6}\\]|\\w(?:Error|Warning):|nThread \\d|^PATH=|^[\\da-f:]{5,10}\\.\\d"
              + " \\w|^Thread .{0,40}\\((?:idle|active)");

  private static final int ONE_MESSAGE = 600;
  private static final int LINES_TO_RECOGNISE = 1000;

  public final SignatureMatches matches = new SignatureMatches();
  public final LinesByKind lines = new LinesByKind();
  public final EnvironmentReader environment = new EnvironmentReader();
  public final NcclInfoReader nccl = new NcclInfoReader(lines);
  public final BandwidthReader bandwidth = new BandwidthReader();
  public final WatchdogReader watchdog = new WatchdogReader();
  public final PairRunReader pairs = new PairRunReader();
  public final NcclTestsReader tests = new NcclTestsReader(pairs);
  public final GidTableReader gids = new GidTableReader();

  public final RasTextReader ras = new RasTextReader();
  public final StackReader stacks = new StackReader();
  public final ProgressReader progress = new ProgressReader();
  public final SmiFaultReader smi = new SmiFaultReader();

  private final SectionReader[] sections = {bandwidth, ras, stacks};
  private final LastError lastError = new LastError();
  private final PrecedingLines preceding = new PrecedingLines();

  private final List<LineRule> rules =
      Stream.of(
              environment.rules(),
              nccl.rules(),
              lines.rules(),
              bandwidth.rules(),
              watchdog.rules(),
              tests.rules(),
              pairs.rules(),
              gids.rules(),
              ras.rules(),
              stacks.rules(),
              progress.rules(),
              smi.rules(),
              lastError.rules(),
              preceding.rules())
          .flatMap(List::stream)
          .toList();

  /** This index numbers the rules' keywords first, and then the signatures'. */
  private final KeywordIndex index =
      new KeywordIndex(
          Stream.concat(rules.stream().map(LineRule::pattern), ENTRIES.stream().map(Entry::pattern))
              .map(LinePattern::keyword)
              .toList());

  private final int[] offsets = new int[rules.size() + ENTRIES.size()];
  private final BitSet keywords = new BitSet();
  private long position;

  /** The position at which the present log began, and whether it has looked like one so far. */
  private long start;

  private boolean recognised;

  /** The buffer of the last line that was not empty. An empty line does not overwrite it. */
  private char[] lastLine = {};

  private int lastLength;

  /**
   * Reads one log to its end, and returns whether it looks like a log or a report at all.
   *
   * @param source what to call it in a finding
   * @param pod the pod that wrote it, or empty
   */
  public boolean read(String source, String pod, Reader in) throws IOException {
    var log = new LineReader(in);
    var unwrapped = new LineReader(Reader.nullReader());
    start = position;
    recognised = false;
    try {
      while (log.next()) {
        Optional<JsonLine> json =
            log.length() > 0 && log.chars()[0] == '{'
                ? JsonLine.of(new String(log.chars(), 0, log.length()))
                : Optional.empty();
        progress.outerTime = json.isEmpty() ? "" : json.get().time();
        if (json.isEmpty()) {
          scan(log, source, pod, log.number());
          continue;
        }
        unwrapped.restart(Reader.of(json.get().text()));
        while (unwrapped.next()) {
          scan(
              unwrapped,
              source,
              json.get().pod().isEmpty() ? pod : Excerpt.line(json.get().pod()),
              log.number());
        }
      }
    } finally {
      matches.endOfLog(position);
      pairs.endOfRun();
      progress.endOfLog(new String(lastLine, 0, position == start ? 0 : lastLength));
    }
    return recognised;
  }

  private void scan(LineReader line, String source, String pod, long number) {
    if (line.length() == 0) {
      return;
    }
    position++;
    lastLine = line.chars();
    lastLength = line.length();
    keywords.clear();
    index.find(line.chars(), line.length(), keywords, offsets);
    boolean mayTell = !recognised && position - start <= LINES_TO_RECOGNISE;
    if (mayTell
        || !keywords.isEmpty()
        || bandwidth.isOpen()
        || ras.isOpen()
        || stacks.isOpen()
        || lastError.isAt(position)) {
      String text = new String(line.chars(), 0, line.length());
      recognised |= take(new LogLine(text, source, pod, number, position));
      recognised |= mayTell && LOOKS_LIKE_A_LOG.matcher(text).find();
    }
  }

  /** Gives the line to every rule that matches, and to the first signature that does. */
  private boolean take(LogLine line) {
    for (SectionReader section : sections) {
      if (section.isOpen()) {
        section.take(line);
      }
    }
    boolean taken = false;
    for (int at = keywords.nextSetBit(0); at >= 0; at = keywords.nextSetBit(at + 1)) {
      if (at < rules.size()) {
        LineRule rule = rules.get(at);
        Optional<Matcher> match = rule.pattern().find(line.text(), offsets[at]);
        match.ifPresent(result -> rule.action().accept(line, result));
        taken |= match.isPresent();
        continue;
      }
      Entry entry = ENTRIES.get(at - rules.size());
      Optional<Matcher> match = entry.pattern().find(line.text(), offsets[at]);
      if (match.isPresent() && applies(entry, line, line.text(), match.get())) {
        matches.add(entry.signature(), line, match.get());
        return true;
      }
    }
    lastError.asWarning(line).ifPresent(warning -> takeLastError(line, warning));
    return taken;
  }

  private void takeLastError(LogLine line, String warning) {
    keywords.clear();
    index.find(warning.toCharArray(), warning.length(), keywords, offsets);
    for (int at = keywords.nextSetBit(rules.size()); at >= 0; at = keywords.nextSetBit(at + 1)) {
      Entry entry = ENTRIES.get(at - rules.size());
      Optional<Matcher> match = entry.pattern().find(warning, offsets[at]);
      if (match.isPresent() && applies(entry, line, warning, match.get())) {
        matches.addLastError(entry.signature(), line, match.get());
        return;
      }
    }
  }

  /**
   * Returns whether a match counts. NCCL logs an error that it retries or ignores at INFO level, in
   * the same words as a fatal one. So an error's pattern counts on such a line only if the pattern
   * starts with "NCCL INFO".
   */
  private boolean applies(Entry entry, LogLine line, String text, Matcher match) {
    CatalogueEntry signature = entry.signature();
    if (entry.needsPrecedingLine() && !preceding.precede(signature, line)) {
      return false;
    }
    boolean passedOver =
        switch (signature.kind()) {
          case PROBLEM, SUSPECT, NOTE -> false;
          // A paste that has lost its line ends holds more than the harmless message.
          case HARMLESS -> text.length() > ONE_MESSAGE;
          case WARNING ->
              NcclLog.isHarmless(text)
                  || (text.contains("NCCL INFO") && !text.contains("NCCL WARN"));
          default ->
              text.contains("NCCL INFO")
                  && !text.startsWith("NCCL INFO", match.start())
                  && Stream.of("NCCL WARN", "HINT:", "Error:").noneMatch(text::contains);
        };
    return !passedOver && signature.all("unless").stream().noneMatch(text::contains);
  }
}
