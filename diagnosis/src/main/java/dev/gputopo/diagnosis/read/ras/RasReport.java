package dev.gputopo.diagnosis.read.ras;

import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One answer of NCCL's RAS service: each communicator of a job, with the state of its ranks. */
public record RasReport(List<Communicator> communicators) {
  /**
   * The size limit of a report. It allows about 70,000 ranks, counting each once for every
   * communicator that it is in.
   */
  public static final int MAX_CHARS = 32 << 20;

  private static final int IN_PROGRESS = 7;

  /** Matches a report's first key, also after a program has sorted the keys. */
  private static final Pattern START =
      Pattern.compile("\\{\\s*+\"(?:nccl_version|communicators|cuda_|ras\"|timestamp)");

  private static final ObjectMapper MAPPER = new ObjectMapper();

  /**
   * Finds the line ends where NCCL before 2.29.2 omits a comma, in a report with a missing rank.
   */
  private static final Pattern MISSING_COMMA =
      Pattern.compile("(?<=[\\d\"}\\]e])(?=\\r?\\n\\s*+[\"{])");

  /** What RAS knows of a rank. */
  public enum State {
    RUNNING,
    STARTING,
    FAILED,
    /** Its process answers, and does not have the communicator. */
    ABSENT,
    SILENT,
    DEAD
  }

  /** A process, by the address of its bootstrap interface and its own view of its ID. */
  public record RankProcess(String host, long pid) {}

  /**
   * One rank of one communicator.
   *
   * @param rank within the communicator; -1 where a report in text only counts it
   * @param counts how many collectives of each kind it has launched, without the zeros
   */
  public record Member(
      int rank, RankProcess process, String gpu, State state, Map<String, Long> counts) {
    public long launched() {
      return counts.values().stream().mapToLong(Long::longValue).sum();
    }

    public boolean answers() {
      return state.compareTo(State.ABSENT) < 0;
    }
  }

  /** One communicator. If it is stuck at its start, it has no hash and no ranks yet. */
  public record Communicator(String hash, int size, List<Member> members) {
    /**
     * The hash of a communicator for which a report in text announces errors, and ends before them.
     */
    public static final String UNREAD = "unread";

    public boolean isUnread() {
      return hash.equals(UNREAD);
    }

    public boolean isStarting() {
      return hash.matches("0*")
          || members.stream().anyMatch(member -> member.state() == State.STARTING);
    }
  }

  public Stream<Member> members() {
    return communicators.stream().flatMap(one -> one.members().stream());
  }

  public static boolean startsIn(String head) {
    return head.contains("\"nccl_version\"") && head.contains("\"communicators_count\"");
  }

  /**
   * Reads one report, or several that follow each other. What stands before the first is passed
   * over, and so is the end of a Markdown code block.
   */
  public static List<RasReport> fromJson(String text) {
    Matcher start = START.matcher(text);
    int from = start.find() ? start.start() : 0;
    String json = text.substring(from).replaceFirst("\\n *(?:```|~~~)[^{}]*+$", "");
    try {
      try {
        return parse(json);
      } catch (JsonParseException e) {
        return parse(MISSING_COMMA.matcher(json).replaceAll(",").replaceAll("(?m)^\\},$", "}"));
      }
    } catch (IOException e) {
      throw new BadInputException(
          "the RAS report is not whole, valid JSON: "
              + Excerpt.line(String.valueOf(e.getMessage())),
          e);
    }
  }

  /** Parses the reports as a stream. Only one rank at a time is held as a JSON tree. */
  private static List<RasReport> parse(String json) throws IOException {
    var reports = new ArrayList<RasReport>();
    try (JsonParser parser = MAPPER.createParser(json)) {
      while (parser.nextToken() == JsonToken.START_OBJECT) {
        var communicators = new ArrayList<Communicator>();
        for (String field = parser.nextFieldName(); field != null; field = parser.nextFieldName()) {
          if (parser.nextToken() == JsonToken.START_ARRAY && field.equals("communicators")) {
            while (parser.nextToken() == JsonToken.START_OBJECT) {
              communicators.add(communicator(parser));
            }
          } else {
            parser.skipChildren();
          }
        }
        reports.add(new RasReport(communicators));
      }
    }
    return reports;
  }

  private static Communicator communicator(JsonParser parser) throws IOException {
    String hash = "";
    int size = 0;
    var members = new ArrayList<Member>();
    for (String field = parser.nextFieldName(); field != null; field = parser.nextFieldName()) {
      if (parser.nextToken() == JsonToken.START_ARRAY && field.endsWith("ranks")) {
        while (parser.nextToken() == JsonToken.START_OBJECT) {
          members.add(member(MAPPER.readTree(parser), field.startsWith("missing")));
        }
      } else if (field.equals("hash")) {
        hash = Excerpt.line(parser.getValueAsString("")).replaceFirst("^0x", "");
      } else if (field.equals("size")) {
        size = parser.getValueAsInt();
      }
      parser.skipChildren();
    }
    return new Communicator(hash, size, members);
  }

  private static Member member(JsonNode rank, boolean missing) {
    JsonNode status = rank.path("status");
    int start = status.path("init_state").asInt();
    int error = status.path("async_error").asInt();
    State state;
    if (missing) {
      state =
          status.path("considered_dead").asBoolean()
              ? State.DEAD
              : status.path("unresponsive").asBoolean() ? State.SILENT : State.ABSENT;
    } else {
      state =
          start == IN_PROGRESS
              ? State.STARTING
              : start != 0 || (error != 0 && error != IN_PROGRESS) ? State.FAILED : State.RUNNING;
    }
    return new Member(
        rank.path("rank").asInt(),
        new RankProcess(
            Excerpt.line(rank.path("host").asText()).intern(), rank.path("pid").asLong()),
        Excerpt.line(rank.path("nvml_dev").asText()).intern(),
        state,
        rank.path("collective_counts")
            .propertyStream()
            .filter(count -> count.getValue().asLong() > 0)
            .limit(16)
            .collect(
                Collectors.toUnmodifiableMap(
                    count -> Excerpt.line(count.getKey()).intern(),
                    count -> count.getValue().asLong(),
                    Long::sum)));
  }
}
