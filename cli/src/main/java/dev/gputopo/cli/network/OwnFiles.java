package dev.gputopo.cli.network;

import dev.gputopo.core.BadInputException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.stream.Stream;

/**
 * Copies gputopo out of its image, so that a container with another image can run it. The image has
 * no {@code cp}.
 */
public final class OwnFiles {
  private OwnFiles() {}

  public static void copyTo(Path target) {
    Path home = Path.of(System.getProperty("java.home"), "..").normalize();
    if (Files.notExists(home.resolve("app/gputopo.jar"))) {
      throw new BadInputException("--copy-to works only in gputopo's image or archive");
    }
    try (Stream<Path> files = Files.walk(home)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        Path copy = target.resolve(home.relativize(file));
        Files.createDirectories(copy.getParent());
        Files.copy(file, copy, StandardCopyOption.REPLACE_EXISTING);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("cannot copy gputopo to " + target + ": " + e, e);
    }
  }
}
