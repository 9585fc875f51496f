package dev.gputopo.diagnosis.read.recorder;

import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The collectives that one rank recorded in one process group. It keeps four bytes of each. */
public final class History {
  private static final int MAX_SPAN = 1 << 16;

  private final long first;
  private final int[] calls;
  private final long completed;
  private final Map<Long, String> lines;

  /** One entry of a dump. {@code line} is looked up only for the few that are kept. */
  record Entry(long sequence, int call, boolean completed, Supplier<String> line) {}

  /** Takes at least one entry, in the order in which they were recorded. */
  History(List<Entry> entries) {
    long last = entries.stream().mapToLong(Entry::sequence).max().orElseThrow();
    // Limit the span, so that sequence numbers that lie far apart do not need a large array.
    first =
        Math.max(
            entries.stream().mapToLong(Entry::sequence).min().orElseThrow(),
            last + 1 - Math.min(MAX_SPAN, 2L * entries.size()));
    calls = new int[(int) (last - first + 1)];
    entries.stream()
        .filter(entry -> entry.sequence() >= first)
        .forEach(entry -> calls[(int) (entry.sequence() - first)] = entry.call());
    completed =
        entries.stream()
            .filter(Entry::completed)
            .mapToLong(Entry::sequence)
            .max()
            .orElse(first - 1);
    lines =
        Stream.concat(
                entries.stream().filter(entry -> entry.sequence() > completed).limit(1),
                Stream.of(entries.getLast()))
            .collect(
                Collectors.toUnmodifiableMap(
                    Entry::sequence, entry -> entry.line().get().intern(), (line, _) -> line));
  }

  public long first() {
    return first;
  }

  public long last() {
    return first + calls.length - 1;
  }

  public long completed() {
    return completed;
  }

  /**
   * Returns a hash of the collective, its size and its type, or 0 where the buffer no longer has
   * it.
   */
  public int call(long sequence) {
    return sequence < first || sequence > last() ? 0 : calls[(int) (sequence - first)];
  }

  /**
   * Returns the line of the user's program that called this collective. It is kept only for the
   * first unfinished collective and for the last one, and is empty for the others.
   */
  public String line(long sequence) {
    return lines.getOrDefault(sequence, "");
  }
}
