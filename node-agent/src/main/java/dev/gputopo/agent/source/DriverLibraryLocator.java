package dev.gputopo.agent.source;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Where a library of NVIDIA's driver may be. */
public record DriverLibraryLocator(HostRoot host, Optional<Path> driverRoot) {

  private static final HostRoot OWN_ROOT = new HostRoot(Path.of("/"));
  private static final String LOADER_CONFIGURATION = "/etc/ld.so.conf.d";
  private static final List<String> DRIVER_ROOTS =
      List.of(
          "/run/nvidia/driver", // NVIDIA's GPU Operator
          "/",
          "/usr/local/nvidia", // GKE, in a container
          "/home/kubernetes/bin/nvidia", // GKE, on the host
          "/usr/local/glibc", // Talos
          "/usr/local",
          "/usr/lib/wsl",
          "/run/opengl-driver"); // NixOS

  private static final List<String> LIBRARY_DIRECTORIES =
      List.of(
          "usr/lib64",
          "usr/lib/" + triplet(),
          "usr/lib",
          "lib64",
          "lib/" + triplet(),
          "lib",
          "usr/lib/nvidia/tesla", // Bottlerocket
          ""); // --driver-root may name the directory itself

  /**
   * Returns the candidates in order: the files under the user's driver root, the bare name for the
   * loader's own search, and the files in the usual places.
   */
  public List<String> candidates(String name) {
    Stream<String> usual =
        Stream.of(host, OWN_ROOT)
            .distinct()
            .flatMap(
                base ->
                    Stream.concat(
                        DRIVER_ROOTS.stream().flatMap(root -> filesIn(base, root, name)),
                        configuredFiles(base, name)));
    return Stream.of(
            driverRoot.stream().flatMap(root -> filesInUsersRoot(root, name)),
            Stream.of(name),
            usual)
        .flatMap(found -> found)
        .distinct()
        .toList();
  }

  /**
   * Returns the library {@code name} from the candidate's directory, so that both are of the same
   * driver. Returns empty if it is not there, or if the candidate is a bare name for the loader's
   * own search.
   */
  public static Optional<String> beside(String candidate, String name) {
    return Optional.ofNullable(Path.of(candidate).getParent())
        .map(directory -> directory.resolve(name))
        .filter(Files::isRegularFile)
        .map(Path::toString);
  }

  private Stream<String> filesInUsersRoot(Path root, String name) {
    Path absolute = root.toAbsolutePath().normalize();
    HostRoot base = absolute.startsWith(host.directory()) ? host : OWN_ROOT;
    return filesIn(base, "/" + base.directory().relativize(absolute), name);
  }

  /**
   * Finds the library under one driver root. An absolute link starts at the driver's root if that
   * is a container's file system, as the GPU Operator's is. Otherwise it starts at the machine's
   * root, as on NixOS.
   */
  private static Stream<String> filesIn(HostRoot machine, String root, String name) {
    return machine.find(root).map(HostRoot::new).stream()
        .flatMap(
            driver ->
                LIBRARY_DIRECTORIES.stream()
                    .map(directory -> "/" + directory + "/" + name)
                    .flatMap(
                        file -> driver.find(file).or(() -> machine.find(root + file)).stream()))
        .filter(Files::isRegularFile)
        .map(Path::toString);
  }

  /** Finds the library in the directories that the machine adds to its own loader's search. */
  private static Stream<String> configuredFiles(HostRoot machine, String name) {
    List<String> files;
    try {
      Optional<Path> directory = machine.find(LOADER_CONFIGURATION);
      files = directory.isEmpty() ? List.of() : HostRoot.list(directory.get());
    } catch (IOException e) {
      return Stream.empty();
    }
    return files.stream()
        .flatMap(
            file ->
                machine
                    .find(LOADER_CONFIGURATION + "/" + file)
                    .filter(Files::isRegularFile)
                    .flatMap(HostRoot::read)
                    .stream())
        .flatMap(String::lines)
        .map(String::strip)
        .filter(line -> line.matches("/[!-~]*"))
        .flatMap(directory -> machine.find(directory + "/" + name).stream())
        .filter(Files::isRegularFile)
        .map(Path::toString);
  }

  private static String triplet() {
    return System.getProperty("os.arch").replace("amd64", "x86_64") + "-linux-gnu";
  }
}
