package dev.gputopo.diagnosis.read.recorder;

import dev.gputopo.core.BadInputException;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import net.razorvine.pickle.Opcodes;
import net.razorvine.pickle.PickleException;
import net.razorvine.pickle.Unpickler;
import org.jspecify.annotations.Nullable;

/**
 * Reads a pickle as plain data. It refuses each instruction that would build an object or call
 * anything.
 */
final class DataUnpickler extends Unpickler {
  static final int MAX_INSTRUCTIONS = 3_000_000;
  static final int MAX_DEPTH = 64;

  private static final int MAX_CONTAINERS = 400_000;
  private static final int MAX_MEMO = 500_000;

  private final ByteArrayInputStream bytes;
  private int instructions;
  private int containers;
  private int depth;

  private DataUnpickler(ByteArrayInputStream bytes) {
    this.bytes = bytes;
  }

  static @Nullable Object read(byte[] pickle) {
    var bytes = new ByteArrayInputStream(pickle);
    try {
      return new DataUnpickler(bytes).load(bytes);
    } catch (PickleException
        | IOException
        | IndexOutOfBoundsException
        | ClassCastException
        | NullPointerException e) {
      throw new BadInputException("the pickle is damaged or cut short", e);
    }
  }

  @Override
  protected Object dispatch(short instruction) throws IOException {
    limit(
        ++instructions <= MAX_INSTRUCTIONS && memo.size() <= MAX_MEMO,
        "3,000,000 instructions and 500,000 shared values");
    switch (instruction) {
      case Opcodes.MARK -> limit(++depth <= MAX_DEPTH, "64 levels of nesting");
      case Opcodes.APPENDS -> depth--;
      case Opcodes.SETITEMS -> {
        depth--;
        return setItems(stack.pop_all_since_marker());
      }
      case Opcodes.SETITEM -> {
        Object value = stack.pop();
        return setItems(Arrays.asList(stack.pop(), value));
      }
      case Opcodes.EMPTY_DICT,
          Opcodes.EMPTY_LIST,
          Opcodes.EMPTY_TUPLE,
          Opcodes.TUPLE1,
          Opcodes.TUPLE2,
          Opcodes.TUPLE3,
          Opcodes.TUPLE -> {
        depth -= instruction == Opcodes.TUPLE ? 1 : 0;
        limit(++containers <= MAX_CONTAINERS, "400,000 lists and dictionaries");
      }
      case Opcodes.BINUNICODE -> {
        // The library would allocate whatever length the file claims.
        bytes.mark(0);
        long length =
            Integer.toUnsignedLong(
                ByteBuffer.wrap(Arrays.copyOf(bytes.readNBytes(4), 4))
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .getInt());
        bytes.reset();
        if (length > bytes.available()) {
          throw new EOFException();
        }
      }
      case Opcodes.PROTO,
          Opcodes.FRAME,
          Opcodes.STOP,
          Opcodes.APPEND,
          Opcodes.NONE,
          Opcodes.NEWTRUE,
          Opcodes.NEWFALSE,
          Opcodes.BININT,
          Opcodes.BININT1,
          Opcodes.BININT2,
          Opcodes.LONG1,
          Opcodes.BINFLOAT,
          Opcodes.SHORT_BINUNICODE,
          Opcodes.BINPUT,
          Opcodes.LONG_BINPUT,
          Opcodes.MEMOIZE,
          Opcodes.BINGET,
          Opcodes.LONG_BINGET -> {}
      default ->
          throw new BadInputException(
              "the pickle holds more than plain data (instruction 0x%02x), so it is no flight recorder dump"
                  .formatted(instruction));
    }
    return super.dispatch(instruction);
  }

  /**
   * Adds the items to the dictionary on top of the stack. A key must be text or a number, as
   * hashing a list that holds itself would never end.
   */
  @SuppressWarnings("unchecked")
  private Object setItems(List<Object> keysAndValues) {
    var map = (Map<Object, Object>) stack.peek();
    for (int at = 0; at < keysAndValues.size(); at += 2) {
      Object key = keysAndValues.get(at);
      map.put(key instanceof Number ? key.toString() : (String) key, keysAndValues.get(at + 1));
    }
    return NO_RETURN_VALUE;
  }

  private static void limit(boolean holds, String limit) {
    if (!holds) {
      throw new BadInputException("the pickle is past the limit of " + limit);
    }
  }
}
