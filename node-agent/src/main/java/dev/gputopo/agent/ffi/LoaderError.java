package dev.gputopo.agent.ffi;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Asks the dynamic loader why a library does not load. The JDK's exception does not say. */
@SuppressWarnings("restricted")
public final class LoaderError {
  private static final int RTLD_LAZY = 1;

  private LoaderError() {}

  static String of(String nameOrPath) {
    // Both functions are linked first, as looking a symbol up clears the loader's error.
    MethodHandle dlopen = link("dlopen", FunctionDescriptor.of(ADDRESS, ADDRESS, JAVA_INT));
    MethodHandle dlerror = link("dlerror", FunctionDescriptor.of(ADDRESS));
    try (Arena arena = Arena.ofConfined()) {
      var _ = (MemorySegment) dlerror.invokeExact();
      var _ = (MemorySegment) dlopen.invokeExact(arena.allocateFrom(nameOrPath), RTLD_LAZY);
      var error = (MemorySegment) dlerror.invokeExact();
      return error.address() == 0
          ? nameOrPath + " cannot be loaded"
          : error.reinterpret(Long.MAX_VALUE).getString(0);
    } catch (Throwable e) {
      throw new IllegalStateException("cannot call dlopen", e);
    }
  }

  /**
   * Whether the loader's reason says that the file itself is absent, rather than a library that it
   * depends on.
   */
  public static boolean isNotFound(String nameOrPath, String reason) {
    return reason.startsWith(nameOrPath + ": cannot open shared object file: No such file");
  }

  private static MethodHandle link(String function, FunctionDescriptor signature) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(linker.defaultLookup().findOrThrow(function), signature);
  }
}
