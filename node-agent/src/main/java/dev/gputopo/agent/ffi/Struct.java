package dev.gputopo.agent.ffi;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Zeroed native memory for a call to fill in, read at the offsets that the C header gives its
 * fields on LP64.
 */
public record Struct(MemorySegment memory) {
  /** Allocates memory that is freed only when the short-lived child process ends. */
  public static Struct ofSize(int bytes) {
    return new Struct(Arena.global().allocate(bytes, Long.BYTES));
  }

  public Struct with(int offset, int value) {
    memory.set(JAVA_INT, offset, value);
    return this;
  }

  public int u8(int offset) {
    return Byte.toUnsignedInt(memory.get(JAVA_BYTE, offset));
  }

  public int i32(int offset) {
    return memory.get(JAVA_INT, offset);
  }

  public long u32(int offset) {
    return Integer.toUnsignedLong(i32(offset));
  }

  public long i64(int offset) {
    return memory.get(JAVA_LONG, offset);
  }

  public MemorySegment pointer() {
    return memory.get(ADDRESS, 0);
  }

  public byte[] bytes(int offset, int length) {
    return memory.asSlice(offset, length).toArray(JAVA_BYTE);
  }

  /** Reads a C string up to the first NUL, or to the end of the array if it has none. */
  public String string(int offset, int capacity) {
    String text = new String(bytes(offset, capacity), UTF_8);
    int end = text.indexOf('\0');
    return end < 0 ? text : text.substring(0, end);
  }
}
