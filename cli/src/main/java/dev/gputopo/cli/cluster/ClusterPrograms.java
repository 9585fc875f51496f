package dev.gputopo.cli.cluster;

import static java.util.Objects.requireNonNull;

import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** The programs of a control plane: from PATH, else from conda-forge by micromamba. */
public record ClusterPrograms(Map<String, Path> paths) {
  private static final List<String> NAMES =
      List.of("etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl");
  private static final String KUBERNETES = "1.34";

  public static ClusterPrograms find(Map<String, String> environment, Consumer<String> progress)
      throws InterruptedException {
    var paths = new HashMap<String, Path>();
    NAMES.forEach(name -> onPath(name, environment).ifPresent(path -> paths.put(name, path)));
    List<String> missing = NAMES.stream().filter(name -> !paths.containsKey(name)).toList();
    if (!missing.isEmpty()) {
      Path prefix = cache(environment).resolve("kubernetes-" + KUBERNETES);
      try {
        installIfAbsent(prefix, missing, environment, progress);
      } catch (IOException e) {
        throw new ClusterException(
            "cannot install into " + prefix + ": " + e + "; XDG_CACHE_HOME moves it", e);
      }
      missing.forEach(name -> paths.put(name, prefix.resolve("bin").resolve(name)));
    }
    return new ClusterPrograms(Map.copyOf(paths));
  }

  public String path(String name) {
    return requireNonNull(paths.get(name), name).toString();
  }

  static Optional<Path> onPath(String name, Map<String, String> environment) {
    return Pattern.compile(File.pathSeparator)
        .splitAsStream(environment.getOrDefault("PATH", ""))
        .filter(directory -> !directory.isEmpty())
        .map(directory -> Path.of(directory, name).toAbsolutePath())
        .filter(path -> Files.isRegularFile(path) && Files.isExecutable(path))
        .findFirst();
  }

  private static Path cache(Map<String, String> environment) {
    String cache = environment.getOrDefault("XDG_CACHE_HOME", "");
    String home = environment.getOrDefault("HOME", System.getProperty("user.home"));
    return (cache.isEmpty() ? Path.of(home, ".cache") : Path.of(cache))
        .resolve("gputopo")
        .toAbsolutePath();
  }

  private static void installIfAbsent(
      Path prefix, List<String> missing, Map<String, String> environment, Consumer<String> progress)
      throws IOException, InterruptedException {
    // Written last, so that an interrupted install is done again.
    Path complete = prefix.resolve(".complete");
    if (Files.exists(complete)) {
      return;
    }
    Path micromamba =
        onPath("micromamba", environment)
            .or(
                () ->
                    Optional.ofNullable(environment.get("MAMBA_EXE"))
                        .map(Path::of)
                        .filter(Files::isExecutable))
            .orElseThrow(
                () ->
                    new ClusterException(
                        """
                        not on PATH: %s.
                        Put them there (https://kubernetes.io/releases/download/, https://etcd.io), or install micromamba,
                        which then fetches them from conda-forge:
                        https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html\
                        """
                            .formatted(String.join(", ", missing))));
    Files.createDirectories(requireNonNull(prefix.getParent()));
    Path log = Path.of(prefix + ".log");
    try (var lockFile =
            FileChannel.open(
                Path.of(prefix + ".lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        FileLock _ = lockFile.lock()) {
      if (Files.exists(complete)) {
        return;
      }
      progress.accept(
          "Installing etcd and Kubernetes %s from conda-forge into %s (once)..."
              .formatted(KUBERNETES, prefix));
      FileTrees.delete(prefix);
      Process install =
          new ProcessBuilder(
                  micromamba.toString(),
                  "create",
                  "--yes",
                  "--prefix",
                  prefix.toString(),
                  "--override-channels",
                  "--channel",
                  "conda-forge",
                  "etcd",
                  "kubernetes-server=" + KUBERNETES,
                  "kubernetes-client=" + KUBERNETES)
              .redirectErrorStream(true)
              .redirectOutput(log.toFile())
              .start();
      if (install.waitFor() != 0) {
        throw new ClusterException(
            "micromamba could not install the cluster programs:\n" + FileTrees.tail(log));
      }
      Files.createFile(complete);
    }
  }
}
