package dev.gputopo.operator.cache;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.gputopo.core.Keys;
import dev.gputopo.operator.mutation.pod.PodJson;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Reads one Kubernetes object as a tree, within the limits of an admission review. It leaves out
 * the bulky fields that nothing here uses.
 */
final class ResourceJson {
  /**
   * Any user can create an object that is very deep or has very long field names. Such an object
   * must not fail the whole list, and its names must not stay in Jackson's symbol table.
   */
  static final ObjectMapper MAPPER =
      new ObjectMapper(
          JsonFactory.builder()
              .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
              .streamReadConstraints(
                  StreamReadConstraints.builder()
                      .maxNestingDepth(20_000)
                      .maxNameLength(4 << 20)
                      .build())
              .build());

  private static final ObjectReader TREE = MAPPER.readerFor(JsonNode.class);

  /** The fields that are left out, keyed by the top-level field that holds them. */
  private static final Map<String, String> SKIPPED =
      Map.of("metadata", "managedFields", "status", "images");

  private final JsonParser parser;
  private long tokensLeft = PodJson.MAX_TOKENS;
  private boolean cutShort;

  private ResourceJson(JsonParser parser) {
    this.parser = parser;
  }

  static ObjectNode read(String object) {
    try (JsonParser parser = MAPPER.createParser(object)) {
      parser.nextToken();
      return read(parser);
    } catch (IOException e) {
      throw new UncheckedIOException("the API server's response is not JSON", e);
    }
  }

  /**
   * The parser starts on the opening brace, and is left on the closing one. An object that exceeds
   * a limit keeps its name and its node's name, and is marked with {@link PodJson#CUT_SHORT}.
   */
  static ObjectNode read(JsonParser parser) throws IOException {
    var reader = new ResourceJson(parser);
    ObjectNode object = MAPPER.createObjectNode();
    for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
      parser.nextToken();
      object.set(name, reader.value(1, SKIPPED.get(name)));
      // gputopo's own resources have no token limit. Only an administrator writes them, and a
      // truncated selector would match too much.
      if (name.equals("apiVersion") && object.path(name).asText().startsWith(Keys.PREFIX)) {
        reader.tokensLeft = Long.MAX_VALUE;
      }
    }
    return reader.cutShort ? object.put(PodJson.CUT_SHORT, true) : object;
  }

  static JsonNode tree(JsonParser parser) throws IOException {
    return TREE.readValue(parser);
  }

  /**
   * Returns null for a value that is left out. Scalars in the top two levels, such as the name, are
   * always kept.
   */
  private @Nullable JsonNode value(int depth, @Nullable String skipped) throws IOException {
    JsonToken token = parser.currentToken();
    tokensLeft -= token.isStructStart() ? 2 : 1;
    if ((tokensLeft < 0 && depth > (token.isStructStart() ? 1 : 2)) || depth > PodJson.MAX_DEPTH) {
      cutShort = true;
      parser.skipChildren();
      return null;
    }
    if (token == JsonToken.START_ARRAY) {
      ArrayNode items = MAPPER.createArrayNode();
      while (parser.nextToken() != JsonToken.END_ARRAY) {
        Optional.ofNullable(value(Math.max(depth + 1, 3), null)).ifPresent(items::add);
      }
      return items;
    }
    if (token == JsonToken.START_OBJECT) {
      ObjectNode fields = MAPPER.createObjectNode();
      for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
        parser.nextToken();
        tokensLeft--;
        if (name.equals(skipped)) {
          parser.skipChildren();
        } else {
          JsonNode kept = value(depth + 1, null);
          if (kept != null) {
            fields.set(name, kept);
          }
        }
      }
      return fields;
    }
    return token == JsonToken.VALUE_STRING ? TextNode.valueOf(parser.getText()) : tree(parser);
  }
}
