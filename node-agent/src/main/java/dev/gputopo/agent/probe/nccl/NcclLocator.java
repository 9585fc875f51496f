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
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds NCCL by loading each candidate file in a child process. That touches no GPU. */
public record NcclLocator(
    DriverLibraryLocator driverFiles, Map<String, String> environment, Duration timeout) {
  private static final String NCCL = "libnccl.so.2";
  private static final List<String> RCCL =
      List.of("librccl.so.1", "librccl.so", "/opt/rocm/lib/librccl.so.1");

  /** Throws {@link NoGpuRuntimeException} if none loads. */
  public NcclRun.Library find(RuntimeLibrary runtime, Optional<Path> given)
      throws InterruptedException {
    List<String> files =
        given
            .map(path -> List.of(path.toString()))
            .orElseGet(() -> runtime.vendor() == Vendor.AMD ? RCCL : driverFiles.candidates(NCCL));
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
