package dev.gputopo.agent.ffi;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.ref.Reference;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * Calls a native library's functions by name. Each function returns a result code, and takes only
 * pointers and integers.
 */
@SuppressWarnings("restricted")
public final class NativeLibrary {
  /** The most arguments that a call can have. {@code cuLaunchKernel} takes this many. */
  private static final int WORDS = 11;

  /**
   * All functions share this handle, as linking is most of what a scan costs. On x86-64 and arm64
   * Linux each such argument has a 64-bit register or stack slot, and a function ignores the extra
   * arguments.
   */
  private static final MethodHandle CALLER =
      Linker.nativeLinker()
          .downcallHandle(
              FunctionDescriptor.of(
                  ValueLayout.JAVA_INT,
                  Collections.nCopies(WORDS, ValueLayout.JAVA_LONG).toArray(new MemoryLayout[0])));

  private final SymbolLookup symbols;
  private final Map<String, Optional<MemorySegment>> addresses = new HashMap<>();
  private final int missing;

  /**
   * Loads the library. A bare file name is searched for as {@code dlopen} does.
   *
   * @param missing the result of a function that the library lacks
   * @throws IllegalArgumentException with the loader's reason, if the library does not load
   */
  public NativeLibrary(String nameOrPath, int missing) {
    this.missing = missing;
    try {
      symbols = SymbolLookup.libraryLookup(nameOrPath, Arena.global());
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(LoaderError.of(nameOrPath), e);
    }
  }

  /** Returns the address of a function whose signature {@link #call} cannot express. */
  public Optional<MemorySegment> find(String function) {
    return symbols.find(function);
  }

  public int call(String function, Object... arguments) {
    Optional<MemorySegment> address = addresses.get(function);
    if (address == null) {
      address = symbols.find(function);
      addresses.put(function, address);
    }
    if (address.isEmpty()) {
      return missing;
    }
    var words = new long[WORDS];
    for (int index = 0; index < arguments.length; index++) {
      words[index] =
          arguments[index] instanceof MemorySegment memory
              ? memory.address()
              : ((Number) arguments[index]).longValue();
    }
    try {
      return (int)
          CALLER.invokeExact(
              address.get(),
              words[0],
              words[1],
              words[2],
              words[3],
              words[4],
              words[5],
              words[6],
              words[7],
              words[8],
              words[9],
              words[10]);
    } catch (Throwable e) {
      throw new IllegalStateException("cannot call " + function, e);
    } finally {
      Reference.reachabilityFence(arguments);
    }
  }
}
