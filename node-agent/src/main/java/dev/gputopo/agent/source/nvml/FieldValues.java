package dev.gputopo.agent.source.nvml;

import dev.gputopo.agent.ffi.Struct;
import dev.gputopo.core.capture.facts.NvmlResult;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** An array of {@code nvmlFieldValue_t}. Each element has a result and a type of its own. */
final class FieldValues {
  private static final int SIZE = 40;
  private static final int SCOPE = 4;
  private static final int TYPE = 24;
  private static final int RESULT = 28;
  private static final int VALUE = 32;

  private final Struct array;
  private final int count;

  /** Asks for one field in {@code count} scopes, such as links, from {@code firstScope} on. */
  FieldValues(int id, int firstScope, int count) {
    this.count = count;
    array = Struct.ofSize(count * SIZE);
    reset(id, firstScope);
  }

  void reset(int id, int firstScope) {
    for (int index = 0; index < count; index++) {
      int at = index * SIZE;
      array.with(at, id).with(at + SCOPE, firstScope + index);
      array.with(at + RESULT, NvmlResult.NOT_SUPPORTED);
    }
  }

  int count() {
    return count;
  }

  MemorySegment memory() {
    return array.memory();
  }

  int result(int index) {
    return array.i32(index * SIZE + RESULT);
  }

  Optional<Long> value(int index) {
    if (result(index) != NvmlResult.SUCCESS) {
      return Optional.empty();
    }
    int at = index * SIZE + VALUE;
    return switch (array.i32(index * SIZE + TYPE)) {
      case 0 -> Optional.of((long) Double.longBitsToDouble(array.i64(at)));
      case 1 -> Optional.of(array.u32(at));
      case 2, 3, 4 -> Optional.of(array.i64(at));
      case 5 -> Optional.of((long) array.i32(at));
      case 6 -> Optional.of(array.u32(at) & 0xffff);
      default -> Optional.empty();
    };
  }
}
