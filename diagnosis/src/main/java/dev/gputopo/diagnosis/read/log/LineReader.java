package dev.gputopo.diagnosis.read.log;

import dev.gputopo.core.BadInputException;
import java.io.IOException;
import java.io.Reader;

/**
 * Splits a stream into lines in constant memory. It drops terminal colours, and turns each run of
 * white space into one space. A carriage return ends a line too, as progress bars use it.
 */
final class LineReader {
  /** A longer line is read in pieces of this many characters. */
  static final int MAX_LINE = 16_384;

  /** This many characters without a line end are not a log. */
  private static final int MAX_UNBROKEN = 64 << 20;

  private static final long MAX_TOTAL = 16L << 30;
  private static final char ESCAPE = 0x1b;

  private Reader in;
  private final char[] buffer = new char[1 << 16];
  private final char[] line = new char[MAX_LINE];
  private int position;
  private int filled;
  private int length;
  private long total;
  private long unbroken;
  private long number;
  private long nextNumber = 1;

  LineReader(Reader in) {
    this.in = in;
  }

  /** Starts on another stream, with the same buffers. */
  void restart(Reader other) {
    in = other;
    position = 0;
    filled = 0;
    unbroken = 0;
  }

  /** Moves to the next line, which may be empty. Returns false at the end of the stream. */
  boolean next() throws IOException {
    number = nextNumber;
    int size = 0;
    boolean inEscape = false;
    boolean ended = false;
    while (!ended && size < MAX_LINE && (position < filled || fill())) {
      // The hot loop of a scan: it keeps its state in local variables.
      char[] from = buffer;
      char[] to = line;
      int at = position;
      int end = Math.min(filled, at + MAX_LINE - size);
      while (at < end) {
        char c = from[at++];
        if (c > ' ' && c != '\u00a0' && !inEscape) {
          to[size++] = c;
        } else if (c == '\n' || c == '\r') {
          nextNumber += c == '\n' ? 1 : 0;
          unbroken = 0;
          ended = true;
          break;
        } else if (c == ESCAPE || inEscape) {
          inEscape = c == ESCAPE || c == '[' || (c >= '0' && c <= '?');
        } else if (size > 0 && to[size - 1] != ' ') {
          to[size++] = ' ';
        }
      }
      position = at;
    }
    length = size > 0 && line[size - 1] == ' ' ? size - 1 : size;
    return ended || size > 0;
  }

  /**
   * The line's characters, valid up to {@link #length} and until the next call of {@link #next}.
   */
  char[] chars() {
    return line;
  }

  int length() {
    return length;
  }

  long number() {
    return number;
  }

  private boolean fill() throws IOException {
    position = 0;
    filled = Math.max(0, in.read(buffer));
    total += filled;
    unbroken += filled;
    if (unbroken > MAX_UNBROKEN) {
      throw new BadInputException("it has 64 MiB without a line end, so it is not a log");
    }
    if (total > MAX_TOTAL) {
      throw new BadInputException("larger than the limit of 16 GiB");
    }
    return filled > 0;
  }
}
