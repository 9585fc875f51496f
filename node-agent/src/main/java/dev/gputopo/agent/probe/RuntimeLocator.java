package dev.gputopo.agent.probe;

import dev.gputopo.agent.ffi.LoaderError;
import dev.gputopo.agent.probe.child.ProbeChild;
import dev.gputopo.agent.probe.child.RuntimeLibrary;
import dev.gputopo.agent.process.ChildRunner;
import dev.gputopo.agent.process.ProcessResult;
import dev.gputopo.agent.source.DriverLibraryLocator;
import dev.gputopo.agent.source.NoGpuRuntimeException;
import dev.gputopo.core.probe.Probe;
import dev.gputopo.core.topology.Vendor;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds CUDA's driver API or HIP, by starting each candidate file in a child process. */
record RuntimeLocator(DriverLibraryLocator driverFiles, ChildRunner runner, Duration timeout) {
  private static final String CUDA = "libcuda.so.1";

  private static final List<String> HIP =
      List.of(
          "libamdhip64.so",
          "libamdhip64.so.7",
          "libamdhip64.so.6",
          "libamdhip64.so.5",
          "/opt/rocm/lib/libamdhip64.so");

  /** CUDA opens the first of these libraries by name, and NCCL opens the second. */
  private static final List<String> PRELOADS =
      List.of("libnvidia-ptxjitcompiler.so.1", "libnvidia-ml.so.1");

  /** Returns the first runtime that starts. Starting a runtime creates no context on any GPU. */
  RuntimeLibrary find(Vendor vendor) throws InterruptedException {
    String problem = (vendor == Vendor.AMD ? HIP.getFirst() : CUDA) + " was not found";
    for (String file : vendor == Vendor.AMD ? HIP : driverFiles.candidates(CUDA)) {
      Stream<String> preloads = vendor == Vendor.AMD ? Stream.empty() : PRELOADS.stream();
      var library =
          new RuntimeLibrary(
              vendor,
              file,
              preloads.flatMap(name -> DriverLibraryLocator.beside(file, name).stream()).toList());
      var parser = new ProbeOutputParser(Probe.PCIE, new ArrayDeque<>());
      ProcessResult child =
          runner.run(
              ProbeChild.command(
                  library, Probe.PCIE, new ProbeChild.Options(false, false), List.of()));
      child.output().lines().forEach(parser::accept);
      if (parser.runtimeStarted()) {
        return library;
      }
      Optional<String> loaderError = parser.loaderError();
      if (loaderError.isEmpty()) {
        problem = file + ": " + parser.problem(child, timeout);
      } else if (!LoaderError.isNotFound(file, loaderError.get())) {
        problem = file + " " + RuntimeLibrary.NOT_LOADED + loaderError.get();
      }
    }
    throw new NoGpuRuntimeException(NoGpuRuntimeException.Kind.FAILED, problem);
  }
}
