package dev.gputopo.agent.process;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.UserPrincipal;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A class-data archive for a child JVM that is started again and again. The first child writes it
 * as it ends, and the later ones start faster. It takes under 2 MiB in the temporary directory.
 */
public final class ClassArchive {
  private static final Logger LOG = LoggerFactory.getLogger(ClassArchive.class);
  private static final String FILE = "child.jsa";
  private static final Pattern DIRECTORY = Pattern.compile("gputopo-(\\d{1,10})-\\d+");

  private final Path directory;
  private final UserPrincipal owner;

  /** Only this user may enter the new directory, as the archive holds code. */
  ClassArchive(Path parent) throws IOException {
    removeAbandoned(parent);
    directory = Files.createTempDirectory(parent, "gputopo-" + ProcessHandle.current().pid() + "-");
    owner = Files.getOwner(directory);
    directory.toFile().deleteOnExit();
    directory.resolve(FILE).toFile().deleteOnExit();
  }

  /** Returns empty if no archive can be made. The child works without one. */
  public static Optional<ClassArchive> create(Class<?> main) {
    // The JVM refuses to archive classes that are not in a jar.
    if (!Files.isRegularFile(JavaChild.location(main))) {
      return Optional.empty();
    }
    try {
      return Optional.of(new ClassArchive(Path.of(System.getProperty("java.io.tmpdir"))));
    } catch (IOException e) {
      LOG.debug("no class archive: {}", e.toString());
      return Optional.empty();
    }
  }

  /**
   * Returns the JVM options that use the archive. Returns none once a clean-up has removed the
   * directory, as another user could then recreate it.
   */
  public List<String> jvmOptions() {
    try {
      return Files.getOwner(directory, LinkOption.NOFOLLOW_LINKS).equals(owner)
          ? List.of(
              "-XX:+AutoCreateSharedArchive",
              "-XX:SharedArchiveFile=" + directory.resolve(FILE),
              "-Xlog:disable")
          : List.of();
    } catch (IOException e) {
      return List.of();
    }
  }

  /**
   * Deletes the archives that killed agents have left. An archive with this process's ID is
   * abandoned too, as a restarted container reuses the ID.
   */
  private static void removeAbandoned(Path parent) throws IOException {
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(parent, "gputopo-*")) {
      for (Path entry : entries) {
        Matcher name = DIRECTORY.matcher(entry.getFileName().toString());
        if (name.matches()
            && Files.isDirectory(entry, LinkOption.NOFOLLOW_LINKS)
            && ProcessHandle.of(Long.parseLong(name.group(1)))
                .orElseGet(ProcessHandle::current)
                .equals(ProcessHandle.current())) {
          var _ = entry.resolve(FILE).toFile().delete();
          var _ = entry.toFile().delete();
        }
      }
    }
  }
}
