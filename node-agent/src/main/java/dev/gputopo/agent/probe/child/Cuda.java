package dev.gputopo.agent.probe.child;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.HashMap;
import java.util.Map;

/** CUDA's driver API. A name without its {@code _v2} would bind the old 32-bit function. */
final class Cuda extends GpuRuntime {
  private static final int THREADS_IN_A_BLOCK = 256;

  private final Map<Integer, Long> contexts = new HashMap<>();

  Cuda(String nameOrPath) {
    super(nameOrPath);
  }

  @Override
  void initialise() {
    call("cuInit", 0);
  }

  @Override
  int find(String busId) {
    return callForValue("cuDeviceGetByPCIBusId", text(busId)).i32(0);
  }

  @Override
  void use(int device) {
    call("cuCtxSetCurrent", context(device));
  }

  @Override
  long allocate(long bytes) {
    return callForValue("cuMemAlloc_v2", bytes).i64(0);
  }

  @Override
  MemorySegment allocatePinned(long bytes) {
    return sized(callForValue("cuMemHostAlloc", bytes, PORTABLE), bytes);
  }

  @Override
  void upload(long to, MemorySegment from) {
    call("cuMemcpyHtoD_v2", to, from, from.byteSize());
  }

  @Override
  void download(MemorySegment to, long from) {
    call("cuMemcpyDtoH_v2", to, from, to.byteSize());
  }

  @Override
  void synchronise() {
    call("cuCtxSynchronize");
  }

  @Override
  boolean canAccessPeer(int device, int peer) {
    return callForValue("cuDeviceCanAccessPeer", device, peer).i32(0) == 1;
  }

  @Override
  void enablePeer(int peer) {
    call("cuCtxEnablePeerAccess", context(peer), 0);
  }

  @Override
  void disablePeer(int peer) {
    call("cuCtxDisablePeerAccess", context(peer));
  }

  @Override
  void copyPeer(long to, int toDevice, long from, int fromDevice, long bytes) {
    call("cuMemcpyPeer", to, context(toDevice), from, context(fromDevice), bytes);
  }

  /** Has the driver compile peer-access.ptx for the device in use. */
  long loadKernel() {
    try (InputStream ptx = requireNonNull(Cuda.class.getResourceAsStream("/peer-access.ptx"))) {
      long module =
          callForValue("cuModuleLoadData", text(new String(ptx.readAllBytes(), UTF_8))).i64(0);
      return callForValue("cuModuleGetFunction", module, text("xor_words")).i64(0);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Runs the kernel that XORs each word with the key. {@code bytes} must fill whole thread blocks.
   */
  void xorWords(long kernel, long to, long from, long bytes, int key) {
    Arena arena = Arena.global();
    MemorySegment parameters =
        arena.allocateFrom(
            ValueLayout.JAVA_LONG,
            arena.allocateFrom(ValueLayout.JAVA_LONG, to).address(),
            arena.allocateFrom(ValueLayout.JAVA_LONG, from).address(),
            arena.allocateFrom(ValueLayout.JAVA_INT, key).address());
    int blocks = (int) (bytes / Integer.BYTES / THREADS_IN_A_BLOCK);
    call(
        "cuLaunchKernel",
        kernel,
        blocks,
        1,
        1,
        THREADS_IN_A_BLOCK,
        1,
        1,
        0,
        MemorySegment.NULL,
        parameters,
        MemorySegment.NULL);
    synchronise();
  }

  private long context(int device) {
    return contexts.computeIfAbsent(
        device, _ -> callForValue("cuDevicePrimaryCtxRetain", device).i64(0));
  }
}
