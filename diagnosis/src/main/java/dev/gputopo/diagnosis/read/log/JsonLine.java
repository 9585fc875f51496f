package dev.gputopo.diagnosis.read.log;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.Optional;

/**
 * A line of a log that Docker or Loki has wrapped in a JSON object.
 *
 * @param time when it was written, or empty
 * @param pod Loki's label, or empty
 */
public record JsonLine(String text, String time, String pod) {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  /**
   * Unwraps the line, or returns empty if it is not such an object. Loki's object may hold
   * Docker's.
   */
  public static Optional<JsonLine> of(String line) {
    if (!line.startsWith("{") || !(line.contains("\"log\"") || line.contains("\"line\""))) {
      return Optional.empty();
    }
    try {
      JsonNode json = MAPPER.readTree(line);
      JsonNode text = json.has("log") ? json.path("log") : json.path("line");
      return Optional.of(text)
          .filter(JsonNode::isTextual)
          .map(
              inner ->
                  new JsonLine(
                      of(inner.asText()).map(JsonLine::text).orElse(inner.asText()).stripTrailing(),
                      json.path("time").asText(json.path("timestamp").asText()),
                      json.at("/labels/pod").asText()));
    } catch (JsonProcessingException e) {
      return Optional.empty();
    }
  }
}
