package dev.gputopo.agent.probe.child;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.gputopo.agent.ffi.NativeLibrary;
import dev.gputopo.agent.ffi.Struct;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.List;

/** The binding of NCCL, and of RCCL, which has the same functions. */
@SuppressWarnings("restricted")
public final class Nccl {
  /** Every function that is called. A library that lacks one is refused when it is loaded. */
  public static final List<String> FUNCTIONS =
      List.of(
          "ncclGetVersion",
          "ncclGetErrorString",
          "ncclGetUniqueId",
          "ncclCommInitRank",
          "ncclAllReduce",
          "ncclCommDestroy");

  private static final int UNIQUE_ID_BYTES = 128;
  private static final int FLOAT32 = 7;
  private static final int SUM = 0;
  private static final int DL_INFO_BYTES = 32;

  private final NativeLibrary library;

  Nccl(String nameOrPath) {
    library = new NativeLibrary(nameOrPath, GpuRuntime.MISSING);
    for (String function : FUNCTIONS) {
      if (library.find(function).isEmpty()) {
        throw new UnsatisfiedLinkError(nameOrPath + " is not NCCL 2: it has no " + function);
      }
    }
  }

  /**
   * Returns the version, such as "2.28.9". Before NCCL 2.9, the version code had one digit less.
   */
  String version() {
    Struct out = Struct.ofSize(Integer.BYTES);
    call("ncclGetVersion", out.memory());
    int code = out.i32(0);
    int major = code < 10_000 ? 1000 : 10_000;
    return code / major + "." + code % major / 100 + "." + code % 100;
  }

  /** Returns the path of the library file that the loader found. */
  String path() {
    Struct info = Struct.ofSize(DL_INFO_BYTES);
    invoke(
        Linker.nativeLinker().defaultLookup().findOrThrow("dladdr"),
        FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS),
        address("ncclGetVersion"),
        info.memory());
    return string(info.pointer());
  }

  /**
   * Creates a communicator's ID. The calling process must outlive the other ranks' {@link #join},
   * as they connect to it.
   */
  byte[] uniqueId() {
    Struct id = Struct.ofSize(UNIQUE_ID_BYTES);
    call("ncclGetUniqueId", id.memory());
    return id.bytes(0, UNIQUE_ID_BYTES);
  }

  /** Returns the communicator. The ID is passed by value, so this call needs its own signature. */
  long join(int ranks, int rank, byte[] id) {
    Struct communicator = Struct.ofSize(Long.BYTES);
    MemoryLayout byValue =
        MemoryLayout.structLayout(MemoryLayout.sequenceLayout(UNIQUE_ID_BYTES, JAVA_BYTE));
    check(
        "ncclCommInitRank",
        (int)
            invoke(
                address("ncclCommInitRank"),
                FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_INT, byValue, JAVA_INT),
                communicator.memory(),
                ranks,
                Arena.global().allocateFrom(JAVA_BYTE, id),
                rank));
    return communicator.i64(0);
  }

  /** Queues a sum of floats on the default stream. */
  void allReduce(long communicator, long from, long to, long bytes) {
    call("ncclAllReduce", from, to, bytes / Float.BYTES, FLOAT32, SUM, communicator, 0L);
  }

  void destroy(long communicator) {
    call("ncclCommDestroy", communicator);
  }

  private void call(String function, Object... arguments) {
    check(function, library.call(function, arguments));
  }

  private void check(String function, int code) {
    if (code != 0) {
      var meaning =
          (MemorySegment)
              invoke(address("ncclGetErrorString"), FunctionDescriptor.of(ADDRESS, JAVA_INT), code);
      // What follows a bracket is advice to turn on the log, which the probe has done.
      throw new CallFailedException(function, code, string(meaning).replaceFirst(" \\(.*", ""));
    }
  }

  private MemorySegment address(String function) {
    return library.find(function).orElseThrow();
  }

  private static Object invoke(
      MemorySegment function, FunctionDescriptor signature, Object... arguments) {
    MethodHandle handle = Linker.nativeLinker().downcallHandle(function, signature);
    try {
      return handle.invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new IllegalStateException("cannot call NCCL", e);
    }
  }

  static String string(MemorySegment pointer) {
    return pointer.address() == 0 ? "" : pointer.reinterpret(Long.MAX_VALUE).getString(0);
  }
}
