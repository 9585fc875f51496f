package dev.gputopo.agent.probe.child;

import dev.gputopo.core.probe.ProbeResult;
import dev.gputopo.core.probe.Verdict;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Checks and times copies between one GPU and the host. */
record PcieCheck(GpuBuffers buffers, List<Long> sizes) {
  /**
   * After a good result, the child goes on copying until the parent kills it, so that the link can
   * be read under load.
   */
  void run(String busId) {
    ProbeMessage.PREPARING.send("opening the GPU");
    GpuRuntime runtime = buffers.runtime;
    GpuBuffers.Buffer gpu = buffers.open(busId);
    ProbeMessage.TESTING.send("a copy to the GPU and back");
    if (!buffers.holds(gpu, buffers.fill(gpu), 0)) {
      ProbeMessage.result(Verdict.BROKEN, "a copy to the GPU and back gave wrong data");
      return;
    }
    for (long size : sizes) {
      ProbeMessage.TESTING.send("copies of " + size + " bytes");
      MemorySegment host = buffers.pinned(size);
      ProbeMessage.FIGURE.send(
          ProbeResult.TO_GPU
              + size
              + " "
              + GpuBuffers.rate(
                  size,
                  () -> {
                    runtime.upload(gpu.address(), host);
                    runtime.synchronise();
                  }));
      ProbeMessage.FIGURE.send(
          ProbeResult.TO_HOST
              + size
              + " "
              + GpuBuffers.rate(size, () -> runtime.download(host, gpu.address())));
    }
    ProbeMessage.result(Verdict.VERIFIED, "");
    while (true) {
      runtime.upload(gpu.address(), buffers.pinned(ProbeResult.TRANSFER_BYTES));
    }
  }
}
