package dev.gputopo.agent.probe.nccl;

import dev.gputopo.agent.ffi.LoaderError;
import dev.gputopo.agent.probe.child.NcclRank;
import dev.gputopo.agent.probe.child.RankCommand;
import dev.gputopo.agent.probe.child.RuntimeLibrary;
import dev.gputopo.agent.source.DriverLibraryLocator;
import dev.gputopo.agent.source.NoGpuRuntimeException;
import dev.gputopo.agent.source.ProbeStore;
import dev.gputopo.core.probe.NcclRun;
import dev.gputopo.core.topology.Vendor;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds NCCL by loading each candidate file in a child process. That touches no GPU. */
public record NcclLocator(
    DriverLibraryLocator driverFiles, Map<String, String> environment, Duration timeout) {
  private static final String NCCL = "libnccl.so.2";
  private static final List<String> RCCL =
      List.of("librccl.so.1", "librccl.so", "/opt/rocm/lib/librccl.so.1");

  /**
   * Returns the first NCCL library that loads. Throws {@link NoGpuRuntimeException} if none does.
   *
   * @param pipFirst whether a Python package's copy comes before the system's, as it does for
   *     PyTorch
   */
  public NcclRun.Library find(RuntimeLibrary runtime, Optional<Path> given, boolean pipFirst)
      throws InterruptedException {
    List<String> files =
        given
            .map(path -> List.of(path.toString()))
            .orElseGet(
                () -> {
                  boolean amd = runtime.vendor() == Vendor.AMD;
                  List<String> system = amd ? RCCL : driverFiles.candidates(NCCL);
                  List<String> pip =
                      inPythonPackages(
                          environment, amd ? "torch/lib/librccl.so" : "nvidia/nccl/lib/" + NCCL);
                  return (pipFirst ? Stream.of(pip, system) : Stream.of(system, pip))
                      .flatMap(List::stream)
                      .toList();
                });
    String problem =
        given.map(Path::toString).orElse(runtime.vendor() == Vendor.AMD ? RCCL.getFirst() : NCCL)
            + " was not found";
    for (String file : files) {
      try {
        return load(runtime, file);
      } catch (RankFailure e) {
        String reason = String.valueOf(e.getMessage()).replaceFirst("^failed: ", "");
        if (!reason.startsWith(RuntimeLibrary.NOT_LOADED)) {
          problem = "loading " + file + " " + e.getMessage();
        } else if (!LoaderError.isNotFound(
            file, reason.substring(RuntimeLibrary.NOT_LOADED.length()))) {
          problem = file + " " + reason;
        }
      }
    }
    throw new NoGpuRuntimeException(
        NoGpuRuntimeException.Kind.FAILED,
        problem
            + ". NCCL is no part of the driver: name the file that your jobs use with --library"
            + " (for the agent --nccl-library, and in the chart probes.nccl.image). PyTorch's is"
            + " site-packages/nvidia/nccl/lib/libnccl.so.2");
  }

  /** Searches the packages of each Python that the environment names, and of the usual ones. */
  static List<String> inPythonPackages(Map<String, String> environment, String file) {
    Stream<String> prefixes =
        Stream.of(
                Stream.of("VIRTUAL_ENV", "CONDA_PREFIX")
                    .flatMap(name -> Stream.ofNullable(environment.get(name))),
                Stream.of(environment.getOrDefault("PATH", "").split(":", -1))
                    .filter(directory -> directory.endsWith("/bin"))
                    .map(directory -> directory + "/.."),
                Stream.ofNullable(environment.get("HOME")).map(home -> home + "/.local"),
                Stream.of("/usr/local", "/usr", "/opt/conda", "/opt/venv"))
            .flatMap(found -> found);
    return prefixes
        .flatMap(
            prefix ->
                Stream.of("lib", "lib64")
                    .flatMap(
                        lib ->
                            Stream.ofNullable(
                                new File(prefix, lib)
                                    .listFiles((_, name) -> name.startsWith("python3")))))
        .flatMap(pythons -> Stream.of(pythons).sorted())
        .flatMap(
            python ->
                Stream.of("site-packages/", "dist-packages/")
                    .map(packages -> python.toPath().resolve(packages + file).normalize()))
        .filter(Files::isRegularFile)
        .map(Path::toString)
        .distinct()
        .toList();
  }

  private NcclRun.Library load(RuntimeLibrary runtime, String file)
      throws RankFailure, InterruptedException {
    var processes = new RankProcesses(new Timeouts(timeout, timeout), () -> {}, _ -> {});
    try {
      processes.start(NcclRank.command(runtime), environment);
      String[] answer =
          processes.call(List.of(0), _ -> RankCommand.LOAD.line(file)).getFirst().split(" ", 2);
      Path path = Path.of(answer[1]).toAbsolutePath();
      return new NcclRun.Library(
          path.toString(), answer[0], ProbeStore.fingerprint(path).orElse(""));
    } finally {
      processes.end();
    }
  }
}
