package dev.gputopo.agent.source.nvml;

import dev.gputopo.agent.ffi.NativeLibrary;
import dev.gputopo.agent.ffi.Struct;
import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.capture.facts.NvmlResult;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Reads a GPU's processes, memory use and load. If NVML refuses a query, its fact is left out, and
 * that does not count as a fault of the GPU.
 */
final class UsageQueries {
  private static final int MAX_PROCESSES = 1024;
  private static final int PROCESS_SIZE = 24;
  private static final int MEMORY_SIZE = 40;
  private static final int MEMORY_VERSION = MEMORY_SIZE | (2 << 24);
  private static final int MEMORY_USED = 32;
  private static final int SAMPLES = 4;
  private static final Duration BETWEEN_SAMPLES = Duration.ofMillis(400);

  private UsageQueries() {}

  static void ask(NativeLibrary library, NvmlDevice gpu, Facts usage) {
    if (gpu.isLost()) {
      return;
    }
    NvmlChild.announce("the questions on the use of GPU" + gpu.index);
    if (listProcesses(library, "Compute", gpu, usage)) {
      usage.put("listed", 1);
      listProcesses(library, "Graphics", gpu, usage);
    }
    Struct memory = Struct.ofSize(MEMORY_SIZE).with(0, MEMORY_VERSION);
    if (library.call("nvmlDeviceGetMemoryInfo_v2", gpu.handle, memory.memory())
        == NvmlResult.SUCCESS) {
      usage.put("usedMib", memory.i64(MEMORY_USED) >> 20);
    }
    // Without persistence mode, waking the GPU up shows as load for a moment.
    Struct rates = Struct.ofSize(2 * Integer.BYTES);
    for (int sample = 0; sample < SAMPLES && !usage.is("busyPercent", 0); sample++) {
      LockSupport.parkNanos(sample == 0 ? 0 : BETWEEN_SAMPLES.toNanos());
      if (library.call("nvmlDeviceGetUtilizationRates", gpu.handle, rates.memory())
          != NvmlResult.SUCCESS) {
        return;
      }
      usage.put("busyPercent", rates.u32(0));
    }
  }

  private static boolean listProcesses(
      NativeLibrary library, String kind, NvmlDevice gpu, Facts usage) {
    Struct processes = Struct.ofSize(MAX_PROCESSES * PROCESS_SIZE);
    for (String version : List.of("_v3", "_v2")) {
      Struct count = Struct.ofSize(Integer.BYTES).with(0, MAX_PROCESSES);
      if (library.call(
              "nvmlDeviceGet" + kind + "RunningProcesses" + version,
              gpu.handle,
              count.memory(),
              processes.memory())
          == NvmlResult.SUCCESS) {
        for (int index = 0; index < Math.min(count.u32(0), MAX_PROCESSES); index++) {
          usage.branch("process").put(processes.u32(index * PROCESS_SIZE), kind);
        }
        return true;
      }
    }
    return false;
  }
}
