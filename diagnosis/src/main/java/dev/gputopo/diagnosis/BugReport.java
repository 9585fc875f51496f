package dev.gputopo.diagnosis;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.facts.MachineFacts;
import dev.gputopo.diagnosis.facts.Traces;
import dev.gputopo.diagnosis.read.log.JsonLine;
import dev.gputopo.diagnosis.read.log.LogScan;
import dev.gputopo.diagnosis.read.ras.RasReport;
import dev.gputopo.diagnosis.read.recorder.FlightRecords;
import dev.gputopo.diagnosis.result.Diagnosis;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.CharConversionException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * What {@code doctor --from} reads: logs of any size, and a machine's topology if they come with
 * one.
 */
public final class BugReport {

  /** Of a file too large for a capture, this much is searched for a topology. */
  private static final int HEAD_BYTES = 1 << 20;

  private static final int SNIFFED_BYTES = 2048;

  private final LogScan scan = new LogScan();
  private final List<TextFile> topologyFiles = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();
  private final List<RasReport> ras = new ArrayList<>();
  private final FlightRecords dumps = new FlightRecords();
  private final List<String> unreadable = new ArrayList<>();
  private final String name;
  private int topologyLength;
  private boolean hasLog;

  private BugReport(String name) {
    this.name = name;
  }

  public static BugReport read(String name, InputStream in) {
    var report = new BugReport(name);
    report.add(name, () -> in, true);
    return report;
  }

  /**
   * Reads a file or a directory. In a directory, logs are read at any depth, the topology only at
   * the top level, and a file that cannot be read becomes a finding.
   */
  public static BugReport read(Path path) {
    var report = new BugReport(path.toString());
    if (!Files.isDirectory(path)) {
      report.add(path.toString(), () -> Files.newInputStream(path), true);
      return report;
    }
    for (Path file : ReportFiles.in(path)) {
      try {
        report.add(
            file.toString(),
            () -> Files.newInputStream(file),
            path.relativize(file).getNameCount() == 1);
      } catch (BadInputException e) {
        report.unreadable.add(String.valueOf(e.getMessage()));
      }
    }
    return report;
  }

  /**
   * Judges everything that was read.
   *
   * @param jobGpus gives the job's size on the machine, or 0 where it is not known
   * @param warn is told what was skipped
   */
  public Diagnosis diagnose(Function<NodeTopology, Integer> jobGpus, Consumer<List<String>> warn) {
    Optional<Capture> capture;
    try {
      capture = Capture.find(topologyFiles);
    } catch (BadInputException damaged) {
      // A damaged matrix must not hide a cause that the log names, nor pass for a clean result.
      Diagnosis logs = withoutMachine(String.valueOf(damaged.getMessage()));
      if (!logs.needsAction()) {
        throw damaged;
      }
      warn.accept(List.of(damaged.getMessage() + " (skipped)"));
      return logs;
    }
    if (capture.isEmpty() && !hasLog && unreadable.isEmpty()) {
      throw new BadInputException(
          name
              + ": no topology and no log; expected the output of `nvidia-smi topo -m` or `gputopo"
              + " capture`, a job's log, or the output of `dmesg`");
    }
    warn.accept(
        Stream.concat(warnings.stream(), capture.stream().flatMap(one -> one.warnings().stream()))
            .toList());
    return capture
        .map(Capture::topology)
        .map(node -> examine(onMachine(scan, node, jobGpus.apply(node))))
        .orElseGet(() -> withoutMachine("the input has no topology"));
  }

  /** Judges a machine of which there is no log. */
  public static Diagnosis diagnose(NodeTopology node, int jobGpus) {
    return Doctor.diagnose(onMachine(new LogScan(), node, jobGpus));
  }

  private static JobFacts onMachine(LogScan scan, NodeTopology node, int jobGpus) {
    return JobFacts.ofMachines(
        List.of(new MachineFacts("", node, jobGpus, false)), new LogFacts(scan, true), List.of());
  }

  private Diagnosis withoutMachine(String why) {
    return examine(JobFacts.ofLogs(new LogFacts(scan, true), why));
  }

  private Diagnosis examine(JobFacts facts) {
    var doctor = new Doctor();
    unreadable.forEach(error -> doctor.hits().add("unreadable-file", error));
    return doctor.examine(facts.with(new Traces(ras, dumps, false))).diagnosis();
  }

  private interface Source {
    InputStream open() throws IOException;
  }

  private void add(String source, Source file, boolean mayHoldTopology) {
    try (InputStream raw = file.open()) {
      var in = new BufferedInputStream(ReportFiles.unpacked(raw));
      if (readAsTrace(source, in)) {
        hasLog = true;
      } else {
        read(source, in, mayHoldTopology);
      }
    } catch (BadInputException e) {
      throw e.in(source);
    } catch (CharConversionException e) {
      throw TextFile.notText(source, e);
    } catch (IOException e) {
      throw TextFile.unreadable(source, e);
    }
  }

  /**
   * Reads the file if it starts like a flight recorder dump or a RAS report in JSON. Returns
   * whether it did.
   */
  private boolean readAsTrace(String source, BufferedInputStream in) throws IOException {
    in.mark(SNIFFED_BYTES);
    byte[] start = in.readNBytes(SNIFFED_BYTES);
    in.reset();
    if (FlightRecords.isPickle(start)) {
      dumps.addPickle(source, whole(in, FlightRecords.MAX_BYTES));
      return true;
    }
    // Without its NULs and its byte-order mark, UTF-16 reads as ASCII.
    String text = new String(start, ISO_8859_1).replaceAll("[^\\s!-~]", "");
    if (FlightRecords.startsIn(text)) {
      dumps.addJson(source, TextFile.decode(whole(in, FlightRecords.MAX_BYTES)));
    } else if (RasReport.startsIn(text)) {
      RasReport.fromJson(TextFile.decode(whole(in, RasReport.MAX_CHARS)))
          .forEach(
              sample -> {
                if (ras.size() > 1) {
                  ras.removeLast();
                }
                ras.add(sample);
              });
    } else {
      return false;
    }
    return true;
  }

  private static byte[] whole(InputStream in, int limit) throws IOException {
    byte[] bytes = in.readNBytes(limit + 1);
    if (bytes.length > limit) {
      throw new BadInputException("larger than the limit of " + (limit >> 20) + " MiB");
    }
    return bytes;
  }

  private void read(String source, InputStream in, boolean mayHoldTopology) throws IOException {
    var head = new ByteArrayOutputStream();
    // Copy the start of the file while it is scanned. If the file turns out to be cut short, the
    // scan keeps what it has found.
    var copying =
        new FilterInputStream(in) {
          @Override
          public int read(byte[] buffer, int offset, int length) throws IOException {
            int count = super.read(buffer, offset, length);
            if (count > 0 && mayHoldTopology && head.size() <= TextFile.MAX_BYTES) {
              head.write(buffer, offset, count);
            }
            return count;
          }
        };
    boolean isLog = scan.read(source, "", TextFile.reader(copying));
    hasLog |= isLog;
    if (!mayHoldTopology) {
      return;
    }
    TextFile file =
        TextFile.read(
            source,
            new ByteArrayInputStream(
                head.toByteArray(),
                0,
                head.size() > TextFile.MAX_BYTES ? HEAD_BYTES : head.size()));
    if (file.text().lines().anyMatch(line -> JsonLine.of(line).isPresent())) {
      file =
          new TextFile(
              source,
              file.text()
                  .lines()
                  .map(line -> JsonLine.of(line).map(JsonLine::text).orElse(line))
                  .collect(joining("\n", "", "\n")));
    }
    if (!Capture.mayBeIn(file.text())) {
      if (!isLog) {
        warnings.add(source + ": skipped; it holds no output that gputopo reads");
      }
    } else if (topologyLength + file.text().length() > TextFile.MAX_BYTES) {
      warnings.add(
          source
              + ": read only as a log; the files that may hold a topology are over the limit of 8"
              + " MiB");
    } else {
      topologyLength += file.text().length();
      topologyFiles.add(file);
    }
  }
}
