package dev.gputopo.cli.manifest;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.TextFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.DumperOptions;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.constructor.SafeConstructor;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.Tag;
import org.yaml.snakeyaml.representer.Representer;
import org.yaml.snakeyaml.resolver.Resolver;

/** YAML or JSON text as JSON trees, with anchors and merge keys resolved as kubectl does. */
final class Documents {
  private static final int MAX_DEPTH = 100;

  /**
   * Values are counted after aliases are expanded, as a few lines of aliases can stand for
   * billions.
   */
  private static final int MAX_VALUES = 500_000;

  private static final Pattern FENCE = Pattern.compile("(?m)^```\\w*[ \\t]*$");
  private static final ObjectMapper JSON =
      new ObjectMapper(
          JsonFactory.builder()
              .streamReadConstraints(
                  StreamReadConstraints.builder().maxNestingDepth(MAX_DEPTH).build())
              .build());

  private int values;

  private Documents() {}

  static List<JsonNode> parse(String pasted) {
    String text = FENCE.matcher(pasted).replaceAll("");
    // YAML covers JSON, except JSON that is indented with tabs.
    return text.stripLeading().startsWith("{")
        ? json(text).orElseGet(() -> yaml(text))
        : yaml(text);
  }

  private static Optional<List<JsonNode>> json(String text) {
    try (var documents = JSON.readerFor(JsonNode.class).<JsonNode>readValues(text)) {
      return Optional.of(documents.readAll());
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  private static List<JsonNode> yaml(String text) {
    var options = new LoaderOptions();
    options.setNestingDepthLimit(MAX_DEPTH);
    options.setCodePointLimit(TextFile.MAX_BYTES);
    options.setMaxAliasesForCollections(1000);
    var dumper = new DumperOptions();
    var yaml =
        new Yaml(
            new SafeConstructor(options),
            new Representer(dumper),
            dumper,
            options,
            new KubernetesScalars());
    var converter = new Documents();
    var documents = new ArrayList<JsonNode>();
    try {
      yaml.loadAll(text).forEach(document -> documents.add(converter.toJson(document, 0)));
    } catch (MarkedYAMLException e) {
      throw new BadInputException(
          "line %d: not valid YAML: %s".formatted(e.getProblemMark().getLine() + 1, e.getProblem()),
          e);
    } catch (YAMLException | IllegalArgumentException | ClassCastException e) {
      throw new BadInputException("not valid YAML: " + e.getMessage(), e);
    }
    return documents;
  }

  private JsonNode toJson(@Nullable Object value, int depth) {
    if (++values > MAX_VALUES || depth > MAX_DEPTH) {
      throw new BadInputException(
          "more than the limit of %d values or %d levels".formatted(MAX_VALUES, MAX_DEPTH));
    }
    return switch (value) {
      case null -> JSON.nullNode();
      case String text -> JSON.getNodeFactory().textNode(text);
      case Map<?, ?> map -> {
        ObjectNode object = JSON.createObjectNode();
        map.forEach(
            (key, field) -> object.set(toJson(key, depth + 1).asText(), toJson(field, depth + 1)));
        yield object;
      }
      case List<?> list ->
          JSON.createArrayNode()
              .addAll(list.stream().map(item -> toJson(item, depth + 1)).toList());
      case Number _, Boolean _ -> JSON.valueToTree(value);
      default -> throw new BadInputException("a YAML tag gives a value that JSON cannot hold");
    };
  }

  /** Kubernetes keeps dates, and numbers such as 8000:80, as text. */
  private static final class KubernetesScalars extends Resolver {
    @Override
    public void addImplicitResolver(Tag tag, Pattern pattern, String first, int limit) {
      if (!tag.equals(Tag.TIMESTAMP)) {
        super.addImplicitResolver(
            tag, Pattern.compile("(?!.*:)" + pattern.pattern()), first, limit);
      }
    }
  }
}
