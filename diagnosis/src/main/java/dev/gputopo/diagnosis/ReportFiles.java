package dev.gputopo.diagnosis;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.TextFile;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;

/** Lists and opens the files of a report. */
final class ReportFiles {
  private static final int MAX_FILES = 16_384;
  private static final int MAX_DEPTH = 8;

  /** The endings that logrotate and the kubelet give: a count, where higher is older, or a date. */
  private static final Pattern ROTATED =
      Pattern.compile("(.*\\.log)(?:\\.(\\d{1,3})|[.-](\\d{8}.*?))?(?:\\.gz)?");

  private ReportFiles() {}

  /**
   * Returns the directory's files sorted by name, with the older parts of a rotated log first.
   * Hidden files are left out.
   */
  static List<Path> in(Path directory) {
    // The trailing dot makes the walk enter a directory that is named by a symbolic link.
    Path root = directory.resolve(".");
    var files = new ArrayList<Path>();
    try {
      Files.walkFileTree(
          root,
          Set.of(),
          MAX_DEPTH,
          new SimpleFileVisitor<>() {
            @Override
            public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
              return add(file);
            }

            // List the file anyway, so that the attempt to read it reports what is wrong.
            @Override
            public FileVisitResult visitFileFailed(Path file, IOException e) {
              return add(file);
            }

            private FileVisitResult add(Path file) {
              if (!("/" + root.relativize(file)).contains("/.")) {
                files.add(directory.resolve(root.relativize(file)));
              }
              return files.size() > MAX_FILES
                  ? FileVisitResult.TERMINATE
                  : FileVisitResult.CONTINUE;
            }
          });
    } catch (IOException e) {
      throw new BadInputException(directory + ": cannot list this directory", e);
    }
    if (files.size() > MAX_FILES) {
      throw new BadInputException(directory + ": more files than the limit of " + MAX_FILES);
    }
    // Skip pipes and devices, as reading one could block forever.
    return files.stream()
        .filter(file -> Files.isRegularFile(file) || !Files.isReadable(file))
        .sorted(Comparator.comparing(ReportFiles::sortKey))
        .toList();
  }

  static InputStream unpacked(InputStream in) throws IOException {
    var start = new BufferedInputStream(in);
    start.mark(2);
    boolean isGzip = (start.read() | start.read() << 8) == GZIPInputStream.GZIP_MAGIC;
    start.reset();
    return TextFile.afterLeadingNuls(isGzip ? new GZIPInputStream(start, 1 << 16) : start);
  }

  private static String sortKey(Path file) {
    Matcher parts = ROTATED.matcher(file.toString());
    if (!parts.matches()) {
      return file.toString();
    }
    return parts.group(1)
        + " "
        + (parts.group(2) != null
            ? String.valueOf(1999 - Integer.parseInt(parts.group(2)))
            : requireNonNullElse(parts.group(3), "~"));
  }
}
