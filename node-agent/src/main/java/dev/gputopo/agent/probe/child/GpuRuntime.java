package dev.gputopo.agent.probe.child;

import dev.gputopo.agent.ffi.NativeLibrary;
import dev.gputopo.agent.ffi.Struct;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.stream.Stream;

/** What CUDA's driver API and HIP have in common. Device memory is a bare address. */
abstract class GpuRuntime {
  static final int MISSING = -1;
  static final int PORTABLE = 1;

  private final NativeLibrary library;

  GpuRuntime(String nameOrPath) {
    library = new NativeLibrary(nameOrPath, MISSING);
  }

  abstract void initialise();

  abstract int find(String busId);

  /** Selects the device that the calls below work on. */
  abstract void use(int device);

  abstract long allocate(long bytes);

  abstract MemorySegment allocatePinned(long bytes);

  abstract void upload(long to, MemorySegment from);

  abstract void download(MemorySegment to, long from);

  abstract void synchronise();

  abstract boolean canAccessPeer(int device, int peer);

  /** Enables peer access. Without it, a copy between devices silently goes through the host. */
  abstract void enablePeer(int peer);

  abstract void disablePeer(int peer);

  abstract void copyPeer(long to, int toDevice, long from, int fromDevice, long bytes);

  final void call(String function, Object... arguments) {
    int code = library.call(function, arguments);
    if (code != 0) {
      throw new CallFailedException(function, code);
    }
  }

  /**
   * Calls a function whose first parameter is its only output, of up to 64 bits, and returns that
   * output.
   */
  final Struct callForValue(String function, Object... arguments) {
    Struct out = Struct.ofSize(Long.BYTES);
    call(function, Stream.concat(Stream.of(out.memory()), Stream.of(arguments)).toArray());
    return out;
  }

  @SuppressWarnings("restricted")
  static MemorySegment sized(Struct pointer, long bytes) {
    return pointer.pointer().reinterpret(bytes);
  }

  static MemorySegment text(String text) {
    return Arena.global().allocateFrom(text);
  }
}
