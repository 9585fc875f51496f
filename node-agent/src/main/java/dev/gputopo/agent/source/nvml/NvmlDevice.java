package dev.gputopo.agent.source.nvml;

import dev.gputopo.agent.ffi.NativeLibrary;
import dev.gputopo.agent.ffi.Struct;
import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.capture.facts.NvmlFacts;
import dev.gputopo.core.capture.facts.NvmlResult;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Optional;

/**
 * NVML calls on one GPU. A value that it does not have is empty, and an unexpected error is
 * recorded in the facts.
 *
 * <p>A scan makes over a thousand of these calls in an interpreter, so they use no streams.
 */
final class NvmlDevice {
  /**
   * The output is preset to this value. Zero is a real answer in NVML's enums, so an unwritten zero
   * would read as "P2P is OK".
   */
  private static final int UNWRITTEN = -1;

  final int index;
  final Facts facts;
  final MemorySegment handle;

  private final NativeLibrary library;
  private final String onThisGpu;
  private final Struct number = Struct.ofSize(Integer.BYTES);
  private final FieldValues field = new FieldValues(0, 0, 1);
  private int failures;
  private boolean lastCallFailed;

  NvmlDevice(NativeLibrary library, int index, MemorySegment handle, Facts facts) {
    this.library = library;
    this.index = index;
    this.handle = handle;
    this.facts = facts;
    onThisGpu = " on GPU".concat(String.valueOf(index));
  }

  boolean isLost() {
    return facts.text("error").isPresent();
  }

  boolean lastCallFailed() {
    return lastCallFailed;
  }

  int failures() {
    return failures;
  }

  /**
   * Calls {@code nvmlDeviceGet<what>} with this GPU's handle first, and returns the result code.
   */
  int call(String what, Object... arguments) {
    if (isLost()) {
      return NvmlResult.GPU_LOST;
    }
    String function = "nvmlDeviceGet".concat(what);
    NvmlChild.announce(function.concat(onThisGpu));
    var all = new Object[arguments.length + 1];
    all[0] = handle;
    System.arraycopy(arguments, 0, all, 1, arguments.length);
    int result = library.call(function, all);
    // If the call names two GPUs, "lost" may be about the other one.
    boolean alone = !(arguments[0] instanceof MemorySegment first && first.byteSize() == 0);
    note(function, result, alone);
    return result;
  }

  boolean ask(String what, Object... arguments) {
    return call(what, arguments) == NvmlResult.SUCCESS;
  }

  /**
   * Calls a function whose last parameter is its only output, of 32 bits, and returns that output.
   */
  Optional<Long> number(String what, Object... arguments) {
    Object[] all = Arrays.copyOf(arguments, arguments.length + 1);
    all[arguments.length] = number.with(0, UNWRITTEN).memory();
    int value = ask(what, all) ? number.i32(0) : UNWRITTEN;
    return value == UNWRITTEN ? Optional.empty() : Optional.of(Integer.toUnsignedLong(value));
  }

  Optional<Long> field(int id, int scope) {
    field.reset(id, scope);
    if (!ask("FieldValues", 1, field.memory())) {
      return Optional.empty();
    }
    note("nvmlDeviceGetFieldValues", field.result(0), true);
    return field.value(0);
  }

  private void note(String function, int result, boolean alone) {
    lastCallFailed = result != NvmlResult.SUCCESS && !NvmlResult.meansAbsent(result);
    if (result == NvmlResult.GPU_LOST && alone) {
      facts.put("error", result);
    } else if (lastCallFailed) {
      facts.branch(NvmlFacts.FAILED).put(function, result);
      failures++;
    }
  }
}
