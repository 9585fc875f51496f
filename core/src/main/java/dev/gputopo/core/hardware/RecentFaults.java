package dev.gputopo.core.hardware;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * A node's annotation of the faults of the last day, with the latest first.
 *
 * @param written when the agent last wrote it
 */
public record RecentFaults(List<Fault> faults, Instant written) {
  public static final RecentFaults NONE = new RecentFaults(List.of(), Instant.EPOCH);
  public static final Duration KEPT = Duration.ofDays(1);

  private static final int MAX_FAULTS = 16;
  private static final int MAX_LENGTH = 8192;

  /**
   * One kind of fault of one device.
   *
   * @param device such as GPU3 or mlx5_0:1
   */
  public record Fault(FaultKind kind, String device, Instant last) {}

  public RecentFaults {
    faults =
        faults.stream()
            .sorted(
                Comparator.comparing(Fault::last)
                    .reversed()
                    .thenComparing(Fault::device)
                    .thenComparing(Fault::kind))
            .limit(MAX_FAULTS)
            .toList();
  }

  /**
   * Parses the annotation and leaves out what cannot be read, such as a kind from a later release.
   * A device must be a plain name, because a compromised node can write any text.
   */
  public static RecentFaults read(String annotation) {
    try {
      JsonNode json =
          new ObjectMapper()
              .readTree(
                  annotation.isEmpty() || annotation.length() > MAX_LENGTH ? "{}" : annotation);
      var faults = new ArrayList<Fault>();
      for (JsonNode fault : json.path("faults")) {
        String device = fault.path("device").asText();
        Stream.of(FaultKind.values())
            .filter(
                kind ->
                    kind.text().equals(fault.path("kind").asText())
                        && device.matches("[\\w.:-]{1,70}"))
            .forEach(
                kind ->
                    faults.add(
                        new Fault(kind, device, Instant.parse(fault.path("last").asText()))));
      }
      return faults.isEmpty()
          ? NONE
          : new RecentFaults(faults, Instant.parse(json.path("written").asText()));
    } catch (JsonProcessingException | DateTimeException e) {
      return NONE;
    }
  }

  public String write() {
    ObjectNode json =
        JsonNodeFactory.instance.objectNode().put("version", 1).put("written", written.toString());
    faults.forEach(
        fault ->
            json.withArrayProperty("faults")
                .addObject()
                .put("kind", fault.kind().text())
                .put("device", fault.device())
                .put("last", fault.last().toString()));
    return json.toString();
  }

  public List<Fault> since(Instant start) {
    return faults.stream().filter(fault -> fault.last().isAfter(start)).toList();
  }
}
