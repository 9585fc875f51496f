package dev.gputopo.diagnosis;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.facts.MachineFacts;
import dev.gputopo.diagnosis.read.log.LogScan;
import dev.gputopo.diagnosis.result.Diagnosis;
import java.io.ByteArrayInputStream;
import java.io.CharConversionException;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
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
  private static final int MAX_FILES = 4096;
  private static final int MAX_DEPTH = 8;

  /** Of a file too large for a capture, this much is searched for a topology. */
  private static final int HEAD_BYTES = 1 << 20;

  private final LogScan scan = new LogScan();
  private final List<TextFile> topologyFiles = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();
  private final String name;
  private int topologyLength;
  private boolean hasLog;

  private BugReport(String name) {
    this.name = name;
  }

  public static BugReport read(String name, InputStream in) {
    var report = new BugReport(name);
    try {
      report.add(name, in, true);
    } catch (IOException e) {
      throw new BadInputException(name + ": " + e.getMessage(), e);
    }
    return report;
  }

  /** In a directory, logs are read at any depth, and the topology from the top level only. */
  public static BugReport read(Path path) {
    var report = new BugReport(path.toString());
    for (Path file : Files.isDirectory(path) ? list(path) : List.of(path)) {
      try (InputStream in = Files.newInputStream(file)) {
        report.add(
            file.toString(), in, file.equals(path) || path.relativize(file).getNameCount() == 1);
      } catch (NoSuchFileException e) {
        throw new BadInputException(file + ": no such file", e);
      } catch (AccessDeniedException e) {
        throw new BadInputException(file + ": permission denied", e);
      } catch (IOException e) {
        throw new BadInputException(file + ": " + e.getMessage(), e);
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
    if (capture.isEmpty() && !hasLog) {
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
        .map(node -> diagnose(scan, node, jobGpus.apply(node)))
        .orElseGet(() -> withoutMachine("the input has no topology"));
  }

  /** Judges a machine of which there is no log. */
  public static Diagnosis diagnose(NodeTopology node, int jobGpus) {
    return diagnose(new LogScan(), node, jobGpus);
  }

  private static Diagnosis diagnose(LogScan scan, NodeTopology node, int jobGpus) {
    return Doctor.diagnose(
        JobFacts.ofMachines(
            List.of(new MachineFacts("", node, jobGpus, false)),
            new LogFacts(scan, true),
            List.of()));
  }

  private Diagnosis withoutMachine(String why) {
    return Doctor.diagnose(JobFacts.ofLogs(new LogFacts(scan, true), why));
  }

  private void add(String source, InputStream in, boolean mayHoldTopology) throws IOException {
    byte[] head = in.readNBytes(TextFile.MAX_BYTES + 1);
    boolean isLog;
    try {
      isLog =
          scan.read(
              source,
              "",
              TextFile.reader(new SequenceInputStream(new ByteArrayInputStream(head), in)));
    } catch (BadInputException e) {
      throw e.in(source);
    } catch (CharConversionException e) {
      throw TextFile.notText(source, e);
    }
    hasLog |= isLog;
    if (!mayHoldTopology) {
      return;
    }
    TextFile file =
        TextFile.read(
            source,
            new ByteArrayInputStream(
                head, 0, head.length > TextFile.MAX_BYTES ? HEAD_BYTES : head.length));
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

  private static List<Path> list(Path directory) {
    // The trailing dot makes the walk enter a directory that is named by a symbolic link.
    try (Stream<Path> entries = Files.walk(directory.resolve("."), MAX_DEPTH)) {
      List<Path> files =
          entries
              .limit(2L * MAX_FILES + 2)
              .map(directory.resolve(".")::relativize)
              .filter(file -> !("/" + file).contains("/."))
              .map(directory::resolve)
              .sorted()
              .toList();
      if (files.size() > MAX_FILES) {
        throw new BadInputException(directory + ": more files than the limit of " + MAX_FILES);
      }
      return files.stream().filter(Files::isRegularFile).toList();
    } catch (IOException | UncheckedIOException e) {
      throw new BadInputException(directory + ": cannot list this directory", e);
    }
  }
}
