package dev.gputopo.core.capture;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.NodeTopology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A topology, with what the user should know about how it was read. */
public record Capture(NodeTopology topology, List<String> warnings) {
  public static final int MAX_FILES = 64;

  /** Each kind of output that can be read contains at least one of these strings. */
  private static final List<String> MARKERS =
      List.of(
          "GPU0",
          "GPU1",
          "GPU 0",
          "(UUID",
          "Attached",
          "gputopo facts",
          "\"vendor\"",
          "nvidia_smi_log",
          "<system",
          "TABLE",
          "pciBusID",
          "GPU models",
          "-microsoft-standard",
          "-WSL2");

  /** A warning can hold a file's name, which is text from outside. */
  public Capture {
    warnings = warnings.stream().map(Excerpt::printable).toList();
  }

  /** Reads files that describe one machine. The kind of each is told from its content. */
  public static Capture of(String source, List<TextFile> files) {
    var contents = new CaptureContents();
    files.forEach(contents::add);
    return new CaptureMerger(contents)
        .merge()
        .orElseThrow(
            () ->
                new BadInputException(
                    "%s: no topology in its %s; expected the output of `nvidia-smi topo -m`, from the header line that starts with GPU0, or of `gputopo capture`, `amd-smi topology` or `rocm-smi --showtopo`"
                        .formatted(source, Plural.of(contents.lines, "line"))));
  }

  /**
   * Works like {@link #of}, for files that may be only logs. Returns empty if none of them shows a
   * GPU.
   */
  public static Optional<Capture> find(List<TextFile> files) {
    var contents = new CaptureContents();
    files.forEach(contents::add);
    contents.unrecognisedFiles.clear();
    return new CaptureMerger(contents).merge();
  }

  /** Tests quickly whether the text may add to a capture. If this returns false, it does not. */
  public static boolean mayBeIn(String text) {
    return MARKERS.stream().anyMatch(text::contains);
  }

  /** Reads a file, or the files directly inside a directory. */
  public static Capture read(Path path) {
    if (!Files.isDirectory(path)) {
      return of(path.toString(), List.of(TextFile.read(path)));
    }
    var files = new ArrayList<TextFile>();
    long length = 0;
    for (Path file : list(path)) {
      files.add(TextFile.read(file));
      length += files.getLast().text().length();
      if (length > TextFile.MAX_BYTES) {
        throw new BadInputException(path + ": its files together are over the limit of 8 MiB");
      }
    }
    return of(path.toString(), files);
  }

  private static List<Path> list(Path directory) {
    try (Stream<Path> entries = Files.list(directory)) {
      List<Path> files =
          entries
              .filter(file -> !file.getFileName().toString().startsWith("."))
              .filter(Files::isRegularFile)
              .limit(MAX_FILES + 1)
              .sorted()
              .toList();
      if (files.size() > MAX_FILES) {
        throw new BadInputException(directory + ": more files than the limit of " + MAX_FILES);
      }
      return files;
    } catch (IOException e) {
      throw new BadInputException(directory + ": cannot list this directory", e);
    }
  }
}
