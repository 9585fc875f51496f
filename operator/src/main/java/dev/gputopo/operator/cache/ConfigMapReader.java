package dev.gputopo.operator.cache;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.WorkBudget;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Predicate;

/**
 * Reads only the wanted keys of a ConfigMap. A ConfigMap may have 150,000 keys, so the others are
 * skipped while parsing.
 */
final class ConfigMapReader {

  private ConfigMapReader() {}

  static JsonNode read(String json, Predicate<String> keys) {
    ObjectNode configMap = ResourceJson.MAPPER.createObjectNode();
    ObjectNode data = configMap.putObject("data");
    try (JsonParser parser = ResourceJson.MAPPER.createParser(json)) {
      parser.nextToken();
      for (String field = parser.nextFieldName(); field != null; field = parser.nextFieldName()) {
        if (parser.nextToken() == JsonToken.START_OBJECT && field.equals("data")) {
          readData(parser, keys, data);
        } else {
          parser.skipChildren();
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException("the API server's response is not JSON", e);
    }
    return configMap;
  }

  private static void readData(JsonParser parser, Predicate<String> keys, ObjectNode data)
      throws IOException {
    for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
      parser.nextToken();
      WorkBudget.spend(key.length());
      if (keys.test(key)) {
        WorkBudget.spend(parser.getTextLength());
        data.put(key, parser.getText());
      }
    }
  }
}
