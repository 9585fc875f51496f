package dev.gputopo.agent.probe.child;

import static java.util.stream.Collectors.toSet;

import dev.gputopo.agent.ffi.NativeLibrary;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Set;
import java.util.stream.LongStream;

/**
 * Keeps {@code /etc/nccl.conf} and {@code ~/.nccl.conf} out of a test. NCCL has no switch for that,
 * and an empty variable is not the same as none. But it reads the files only once, into the
 * process's environment, where their variables can be removed again.
 */
@SuppressWarnings("restricted")
public final class NcclConfigFiles {
  /**
   * This variable is set only during the first NCCL call, so that the call opens no port and reads
   * no address from a file.
   */
  private static final String ROOT_ADDRESS = "NCCL_COMM_ID";

  private NcclConfigFiles() {}

  /**
   * Makes NCCL read its files, then removes the variables that they set. Call this before any other
   * call that makes NCCL read a variable.
   */
  static void ignore(Nccl nccl) {
    var libc = new NativeLibrary("libc.so.6", GpuRuntime.MISSING);
    Set<String> own = namesInEnvironment();
    libc.call("setenv", GpuRuntime.text(ROOT_ADDRESS), GpuRuntime.text("127.0.0.1:1"), 1);
    var _ = nccl.uniqueId();
    namesInEnvironment().stream()
        .filter(name -> !own.contains(name))
        .forEach(name -> libc.call("unsetenv", GpuRuntime.text(name)));
  }

  /** Reads C's {@code environ}, as Java's environment is a copy from the start of the process. */
  private static Set<String> namesInEnvironment() {
    MemorySegment entries =
        Linker.nativeLinker()
            .defaultLookup()
            .findOrThrow("environ")
            .reinterpret(ValueLayout.ADDRESS.byteSize())
            .get(ValueLayout.ADDRESS, 0)
            .reinterpret(Long.MAX_VALUE);
    return LongStream.iterate(0, index -> index + 1)
        .mapToObj(index -> entries.getAtIndex(ValueLayout.ADDRESS, index))
        .takeWhile(entry -> entry.address() != 0)
        .map(entry -> Nccl.string(entry).split("=", 2)[0])
        .collect(toSet());
  }
}
