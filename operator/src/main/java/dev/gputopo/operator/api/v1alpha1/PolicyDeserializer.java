package dev.gputopo.operator.api.v1alpha1;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.introspect.AnnotatedMember;
import com.fasterxml.jackson.databind.introspect.BeanPropertyDefinition;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.text.Excerpt;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reads a policy that a later release may have written. A field or value that this release does not
 * know is left out and listed in {@link GpuTopologyPolicy#unknownFields}, and the rest still
 * applies.
 *
 * <p>An unknown value gets its field's default, with two exceptions that keep the policy from
 * changing pods it was not meant for: an unknown {@code action} only audits, and a selector that
 * cannot be read whole matches nothing.
 */
public final class PolicyDeserializer extends JsonDeserializer<GpuTopologyPolicy> {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** This selector matches nothing, because a label cannot both exist and not exist. */
  private static final String MATCHES_NOTHING =
      """
      {"matchExpressions": [{"key": "unreadable", "operator": "Exists"}, {"key": "unreadable", "operator": "DoesNotExist"}]}
      """;

  private static final Map<JavaType, Map<String, BeanPropertyDefinition>> PROPERTIES =
      new ConcurrentHashMap<>();

  @Override
  public GpuTopologyPolicy deserialize(JsonParser parser, DeserializationContext context)
      throws IOException {
    JsonNode tree = context.readTree(parser);
    var unknown = new ArrayList<String>();
    var policy = new GpuTopologyPolicy();
    if (tree.hasNonNull("metadata")) {
      policy.setMetadata(context.readTreeAsValue(tree.get("metadata"), ObjectMeta.class));
    }
    policy.setSpec(read(tree, "spec", PolicySpec.class, unknown));
    policy.setStatus(read(tree, "status", PolicyStatus.class, unknown));
    policy.unknownFields = List.copyOf(unknown);
    return policy;
  }

  private static <T> @Nullable T read(
      JsonNode policy, String field, Class<T> type, List<String> unknown) throws IOException {
    JsonNode value = policy.path(field);
    return value.isObject()
        ? JSON.treeToValue(known(value, JSON.constructType(type), field, unknown), type)
        : null;
  }

  /** Returns the part of the value that fits the type, or null if none does. */
  private static @Nullable JsonNode known(
      JsonNode value, JavaType type, String path, List<String> unknown) throws IOException {
    if (type.hasRawClass(Selector.class)) {
      int before = unknown.size();
      JsonNode selector = value.isObject() ? knownFields(value, type, path, unknown) : null;
      if (selector == null) {
        unknown.add(describe(path, value));
      }
      return unknown.size() == before ? selector : JSON.readTree(MATCHES_NOTHING);
    }
    if (type.isRecordType() && value.isObject()) {
      return knownFields(value, type, path, unknown);
    }
    if (type.isMapLikeType() && value.isObject()) {
      ObjectNode entries = JSON.createObjectNode();
      for (Map.Entry<String, JsonNode> entry : value.properties()) {
        if (path.endsWith(".env") && !isAllowedVariable(entry.getKey(), entry.getValue())) {
          unknown.add(Excerpt.line(path + "." + entry.getKey()));
          continue;
        }
        JsonNode kept =
            known(entry.getValue(), type.getContentType(), path + "." + entry.getKey(), unknown);
        if (kept != null) {
          entries.set(entry.getKey(), kept);
        }
      }
      return entries;
    }
    if (type.isCollectionLikeType() && value.isArray()) {
      return knownItems(value, type.getContentType(), path, unknown);
    }
    try {
      JSON.treeToValue(value, type);
      return value;
    } catch (JsonProcessingException e) {
      unknown.add(describe(path, value));
      return null;
    }
  }

  private static ArrayNode knownItems(
      JsonNode list, JavaType itemType, String path, List<String> unknown) throws IOException {
    ArrayNode items = JSON.createArrayNode();
    for (int index = 0; index < list.size(); index++) {
      JsonNode kept = known(list.get(index), itemType, path + "[" + index + "]", unknown);
      if (kept != null) {
        items.add(kept);
      }
    }
    return items;
  }

  private static ObjectNode knownFields(
      JsonNode object, JavaType type, String path, List<String> unknown) throws IOException {
    ObjectNode fields = JSON.createObjectNode();
    for (Map.Entry<String, JsonNode> field : object.properties()) {
      String fieldPath = path + "." + field.getKey();
      BeanPropertyDefinition property = propertiesOf(type).get(field.getKey());
      if (property == null) {
        unknown.add(Excerpt.line(fieldPath));
        continue;
      }
      JsonNode kept = null;
      if (isAllowed(field.getValue(), property.getAccessor())) {
        kept = known(field.getValue(), property.getPrimaryType(), fieldPath, unknown);
      } else {
        unknown.add(describe(fieldPath, field.getValue()));
      }
      kept = kept == null ? fallback(property) : kept;
      if (kept != null) {
        fields.set(field.getKey(), kept);
      }
    }
    return fields;
  }

  /**
   * Checks a variable again, so that even with a laxer CRD in the cluster, a policy cannot set a
   * name such as LD_PRELOAD or add a line to NCCL's file.
   */
  private static boolean isAllowedVariable(String name, JsonNode value) {
    return name.matches(ProfileValues.NAME)
        && !name.matches(ProfileValues.RESERVED)
        && (!value.isTextual() || value.asText().matches(ProfileValues.VALUE));
  }

  /** Checks a value against this release's limits, because a later CRD may allow more. */
  private static boolean isAllowed(JsonNode value, AnnotatedMember field) {
    Pattern pattern = field.getAnnotation(Pattern.class);
    Min min = field.getAnnotation(Min.class);
    Max max = field.getAnnotation(Max.class);
    if (value.isNumber()) {
      return (min == null || value.asDouble() >= min.value())
          && (max == null || value.asDouble() <= max.value());
    }
    return pattern == null || !value.isTextual() || value.asText().matches(pattern.value());
  }

  private static @Nullable JsonNode fallback(BeanPropertyDefinition property) throws IOException {
    if (property.getPrimaryType().hasRawClass(PolicySpec.Action.class)) {
      return JSON.valueToTree(PolicySpec.Action.AUDIT);
    }
    Default declared = property.getAccessor().getAnnotation(Default.class);
    if (declared == null) {
      return null;
    }
    return property.getPrimaryType().isEnumType()
            || property.getPrimaryType().hasRawClass(String.class)
        ? JSON.getNodeFactory().textNode(declared.value())
        : JSON.readTree(declared.value());
  }

  private static Map<String, BeanPropertyDefinition> propertiesOf(JavaType record) {
    return PROPERTIES.computeIfAbsent(
        record,
        _ ->
            JSON.getSerializationConfig().introspect(record).findProperties().stream()
                .filter(BeanPropertyDefinition::hasConstructorParameter)
                .collect(Collectors.toMap(BeanPropertyDefinition::getName, property -> property)));
  }

  private static String describe(String path, JsonNode value) {
    return Excerpt.line(path)
        + ": "
        + Excerpt.of(value.isValueNode() ? value.asText() : value.toString());
  }
}
