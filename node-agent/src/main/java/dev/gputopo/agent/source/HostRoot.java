package dev.gputopo.agent.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gputopo.core.capture.facts.Facts;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The directory that holds the machine's {@code sys}, {@code dev} and {@code proc}. */
public record HostRoot(Path directory) {
  static final int MAX_FILE_BYTES = 64 << 10;
  static final int MAX_ENTRIES = 16_384;

  private static final int MAX_LINKS_FOLLOWED = 40;

  public Path resolve(String absolute) {
    return directory.resolve(absolute.replaceFirst("^/+", ""));
  }

  /**
   * Resolves a path as the machine itself would, so absolute links start at this directory. Returns
   * empty if the path does not exist.
   */
  public Optional<Path> find(String absolute) {
    Path root = directory.toAbsolutePath().normalize();
    Path current = root;
    var remaining = new ArrayDeque<>(names(absolute));
    int followed = 0;
    while (!remaining.isEmpty()) {
      String name = remaining.removeFirst();
      Path next =
          name.equals("..") && current.equals(root) ? root : current.resolve(name).normalize();
      if (!Files.isSymbolicLink(next) || next.equals(root)) {
        current = next;
        continue;
      }
      if (++followed > MAX_LINKS_FOLLOWED) {
        return Optional.empty();
      }
      try {
        Path target = Files.readSymbolicLink(next);
        names(target.toString()).reversed().forEach(remaining::addFirst);
        current = target.isAbsolute() ? root : current;
      } catch (IOException e) {
        return Optional.empty();
      }
    }
    return Optional.of(current).filter(Files::exists);
  }

  private static List<String> names(String path) {
    return Stream.of(path.split("/", -1)).filter(name -> !name.isEmpty()).toList();
  }

  /**
   * Reads up to 64 KiB of a kernel file. Returns empty if it cannot be read, as many such files
   * exist but refuse a read.
   */
  public static Optional<String> read(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      return Optional.of(new String(in.readNBytes(MAX_FILE_BYTES), UTF_8).strip());
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /**
   * Lists a directory with shorter names first, which puts mlx5_2 before mlx5_10. A missing
   * directory counts as empty.
   */
  public static List<String> list(Path directory) throws IOException {
    try (Stream<Path> entries = Files.list(directory)) {
      List<String> names =
          entries
              .limit(MAX_ENTRIES + 1)
              .map(entry -> entry.getFileName().toString())
              .sorted(
                  Comparator.comparingInt(String::length).thenComparing(Comparator.naturalOrder()))
              .toList();
      if (names.size() > MAX_ENTRIES) {
        throw new IOException(directory + " has more entries than the limit of " + MAX_ENTRIES);
      }
      return names;
    } catch (NoSuchFileException e) {
      return List.of();
    }
  }

  public static void copy(Path directory, Facts facts, String... names) {
    for (String name : names) {
      facts.put(name, read(directory.resolve(name)));
    }
  }
}
