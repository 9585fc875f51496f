package dev.gputopo.demo.controlplane;

import dev.gputopo.agent.process.Programs;
import dev.gputopo.cli.cluster.ClusterException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** Installs packages from conda-forge into the user's cache, once. */
public record CondaForge(Map<String, String> environment, Consumer<String> progress) {
  /**
   * Returns the prefix that holds the packages.
   *
   * @param otherwise what to tell a user who has no micromamba, besides how to get it
   */
  public Path install(String name, List<String> packages, String otherwise)
      throws InterruptedException {
    Path prefix = cache().resolve(name);
    try {
      // This marker is written last, so that an interrupted install is done again.
      Path complete = prefix.resolve(".complete");
      if (!Files.exists(complete)) {
        Path micromamba = micromamba(otherwise);
        Files.createDirectories(cache());
        try (var lockFile =
                FileChannel.open(
                    Path.of(prefix + ".lock"),
                    StandardOpenOption.CREATE,
                    StandardOpenOption.WRITE);
            FileLock _ = lockFile.lock()) {
          if (!Files.exists(complete)) {
            create(micromamba, prefix, packages);
            Files.createFile(complete);
          }
        }
      }
      return prefix;
    } catch (IOException e) {
      throw new ClusterException(
          "cannot install into " + prefix + ": " + e + "; XDG_CACHE_HOME moves it", e);
    }
  }

  private Path cache() {
    String cache = environment.getOrDefault("XDG_CACHE_HOME", "");
    String home = environment.getOrDefault("HOME", System.getProperty("user.home"));
    return (cache.isEmpty() ? Path.of(home, ".cache") : Path.of(cache))
        .resolve("gputopo")
        .toAbsolutePath();
  }

  private Path micromamba(String otherwise) {
    return Programs.onPath("micromamba", environment)
        .or(
            () ->
                Optional.ofNullable(environment.get("MAMBA_EXE"))
                    .map(Path::of)
                    .filter(Files::isExecutable))
        .orElseThrow(
            () ->
                new ClusterException(
                    otherwise
                        + """
                        , or install micromamba,
                        which then fetches them from conda-forge:
                        https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html\
                        """));
  }

  private void create(Path micromamba, Path prefix, List<String> packages)
      throws IOException, InterruptedException {
    progress.accept(
        "Installing %s from conda-forge into %s (once)..."
            .formatted(String.join(", ", packages), prefix));
    FileTrees.delete(prefix);
    Path log = Path.of(prefix + ".log");
    var command =
        new ArrayList<>(
            List.of(
                micromamba.toString(),
                "create",
                "--yes",
                "--prefix",
                prefix.toString(),
                "--override-channels",
                "--channel",
                "conda-forge"));
    command.addAll(packages);
    if (new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start()
            .waitFor()
        != 0) {
      throw new ClusterException(
          "micromamba could not install "
              + String.join(", ", packages)
              + ":\n"
              + FileTrees.tail(log));
    }
  }
}
