package dev.gputopo.diagnosis.read.recorder;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.read.Frames;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What the dumps of a job's ranks hold, by process group. */
public final class FlightRecords {
  public static final int MAX_BYTES = 16 << 20;

  private static final int MAX_RANK = 1 << 17;
  private static final int MAX_ENTRIES = 12_000_000;
  private static final int MAX_HISTORIES = 100_000;
  private static final int MAX_DESCRIPTIONS = 20_000;
  private static final Pattern RANK_IN_NAME =
      Pattern.compile("(\\d{1,6})(?:\\.[a-zA-Z]{2,6}){0,2}$");
  private static final Pattern NUMBER = Pattern.compile("\\d{1,6}");

  /**
   * Matches the collectives to which every rank must pass the same size. In others, such as
   * all-to-all, sizes may differ.
   */
  private static final Pattern SAME_SIZE =
      Pattern.compile("all_?reduce|_?broadcast|reduce|_all_?gather_base|_reduce_scatter_base");

  private static final ObjectMapper JSON =
      new ObjectMapper(
          JsonFactory.builder()
              .streamReadConstraints(
                  StreamReadConstraints.builder()
                      .maxNestingDepth(DataUnpickler.MAX_DEPTH)
                      .maxTokenCount(1_500_000)
                      .build())
              .build());

  /** One process group. {@code members} is empty if no dump lists the group's ranks. */
  public record Group(String name, BitSet members, SortedMap<Integer, History> histories) {}

  private final Map<String, Group> groups = new LinkedHashMap<>();
  private final Map<Integer, String> descriptions = new HashMap<>();
  private final BitSet dumped = new BitSet();
  private final BitSet wrapped = new BitSet();
  private final BitSet inSendOrReceive = new BitSet();
  private long entriesRead;
  private int historiesRead;

  public static boolean isPickle(byte[] head) {
    return head.length > 2 && head[0] == (byte) 0x80 && head[1] >= 2 && head[1] <= 5;
  }

  public static boolean startsIn(String head) {
    return head.stripLeading().startsWith("{")
        && (head.contains("\"collective_seq_id\"") || head.contains("\"pg_config\""));
  }

  public Collection<Group> groups() {
    return groups.values();
  }

  public boolean isEmpty() {
    return dumped.isEmpty();
  }

  public boolean hasDump(int rank) {
    return dumped.get(rank);
  }

  /** Whether the rank's buffer has dropped its oldest entries. */
  public boolean hasWrapped(int rank) {
    return wrapped.get(rank);
  }

  /** Returns the ranks whose last entry is a send or a receive that has not ended. */
  public List<Integer> inSendOrReceive() {
    return inSendOrReceive.stream().boxed().toList();
  }

  /** Describes a hash from {@link History#call}, as in "all_reduce of 1024 Float". */
  public String describe(int call) {
    return descriptions.getOrDefault(
        call, "a collective with the signature " + Integer.toHexString(call));
  }

  public void addPickle(String file, byte[] pickle) {
    add(file, DataUnpickler.read(pickle));
  }

  public void addJson(String file, String json) {
    try {
      add(file, JSON.readValue(json, Object.class));
    } catch (JsonProcessingException e) {
      throw new BadInputException(
          "the flight recorder dump is not whole, valid JSON: "
              + Excerpt.line(e.getOriginalMessage()),
          e);
    }
  }

  private void add(String file, @Nullable Object dump) {
    if (field(dump, "entries") == null && field(dump, "pg_config") == null) {
      throw new BadInputException("it is no flight recorder dump, as it has no entries");
    }
    int rank =
        RANK_IN_NAME
            .matcher(file)
            .results()
            .map(found -> Integer.valueOf(found.group(1)))
            .filter(number -> number < MAX_RANK)
            .findFirst()
            .orElseThrow(
                () ->
                    new BadInputException(
                        "a dump's rank is only in its file's name, and this name ends in no"
                            + " number"));
    if (dumped.get(rank)) {
      throw new BadInputException(
          "it is a second dump of rank " + rank + "; give the dumps of one run at a time");
    }
    List<?> entries = list(field(dump, "entries"));
    var byGroup = new LinkedHashMap<String, List<History.Entry>>();
    for (Object entry : entries) {
      long sequence =
          number(
              field(
                  entry,
                  field(entry, "collective_seq_id") == null ? "seq_id" : "collective_seq_id"));
      List<?> group = list(field(entry, "process_group"));
      if (!Boolean.TRUE.equals(field(entry, "is_p2p")) && sequence > 0) {
        byGroup
            .computeIfAbsent(group.isEmpty() ? "" : text(group.getFirst()), _ -> new ArrayList<>())
            .add(entry(entry, sequence));
      }
    }
    entriesRead += entries.size();
    historiesRead += byGroup.size();
    if (entriesRead > MAX_ENTRIES || historiesRead > MAX_HISTORIES) {
      throw new BadInputException(
          "the dumps are past the limit of 12,000,000 entries, or 100,000 groups, in all");
    }
    dumped.set(rank);
    inSendOrReceive.set(
        rank,
        !entries.isEmpty()
            && Boolean.TRUE.equals(field(entries.getLast(), "is_p2p"))
            && !isCompleted(entries.getLast()));
    wrapped.set(rank, !entries.isEmpty() && number(field(entries.getFirst(), "record_id")) > 0);
    byGroup.forEach(
        (name, own) -> {
          Group group =
              groups.computeIfAbsent(
                  name, _ -> new Group(Excerpt.line(name), new BitSet(), new TreeMap<>()));
          group.histories().put(rank, new History(own));
          if (group.members().isEmpty()) {
            // Gloo lists one group's ranks without its name.
            Object config =
                field(
                    field(dump, "pg_config"),
                    byGroup.size() == 1 && field(field(dump, "pg_config"), name) == null
                        ? ""
                        : name);
            Object ranks = field(config, "ranks");
            (ranks instanceof String text
                    ? NUMBER.matcher(text).results().map(found -> Long.valueOf(found.group()))
                    : list(ranks).stream().map(FlightRecords::number))
                .filter(member -> member < MAX_RANK)
                .forEach(member -> group.members().set(member.intValue()));
          }
        });
  }

  private History.Entry entry(@Nullable Object entry, long sequence) {
    String name = text(field(entry, "profiling_name"));
    String operation = name.substring(name.indexOf(':') + 1);
    var call = new StringBuilder(operation);
    if (SAME_SIZE.matcher(operation).matches()) {
      list(field(entry, "input_sizes")).stream()
          .limit(1)
          .forEach(
              sizes ->
                  call.append(" of ")
                      .append(
                          list(sizes).stream()
                              .limit(16)
                              .mapToLong(FlightRecords::number)
                              .reduce(1, (a, b) -> a * b)));
      list(field(entry, "input_dtypes")).stream()
          .limit(1)
          .forEach(type -> call.append(' ').append(text(type)));
    }
    String description = call.toString();
    int hash = description.hashCode() == 0 ? 1 : description.hashCode();
    if (descriptions.size() < MAX_DESCRIPTIONS) {
      descriptions.computeIfAbsent(hash, _ -> Excerpt.line(description));
    }
    return new History.Entry(
        sequence,
        hash,
        isCompleted(entry),
        () ->
            list(field(entry, "frames")).stream()
                .limit(200)
                .filter(frame -> Frames.isUsers(text(field(frame, "filename"))))
                .findFirst()
                .map(
                    frame ->
                        Excerpt.line(text(field(frame, "filename")))
                            + ":"
                            + number(field(frame, "line")))
                .orElse(""));
  }

  /** Gloo never changes an entry's state, and NCCL also retires one that has timed out. */
  private static boolean isCompleted(@Nullable Object entry) {
    return text(field(entry, "profiling_name")).startsWith("gloo")
        ? Boolean.TRUE.equals(field(entry, "retired"))
        : "completed".equals(field(entry, "state"));
  }

  private static @Nullable Object field(@Nullable Object dictionary, String key) {
    return dictionary instanceof Map<?, ?> map ? map.get(key) : null;
  }

  private static List<?> list(@Nullable Object value) {
    return value instanceof List<?> items
        ? items
        : value instanceof Object[] tuple ? Arrays.asList(tuple) : List.of();
  }

  private static String text(@Nullable Object value) {
    return value instanceof String text ? text.substring(0, Math.min(text.length(), 400)) : "";
  }

  private static long number(@Nullable Object value) {
    return value instanceof Number number ? Math.clamp(number.longValue(), 0, 1L << 60) : 0;
  }
}
