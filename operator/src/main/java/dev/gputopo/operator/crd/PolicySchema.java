package dev.gputopo.operator.crd;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.api.v1alpha1.NodePool;
import dev.gputopo.operator.api.v1alpha1.PolicySpec;
import dev.gputopo.operator.api.v1alpha1.ProfileValues;
import dev.gputopo.operator.api.v1alpha1.Selector;
import dev.gputopo.operator.policy.Policy;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.apiextensions.v1.JSONSchemaProps;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Validates a policy from a file and fills in its defaults, as the API server does on apply. Limits
 * and defaults are read from the CRD, so each is declared once; only its CEL rules are repeated
 * here.
 */
public final class PolicySchema {
  private static final ObjectMapper JSON = new ObjectMapper();

  private PolicySchema() {}

  /** These constants are read once, on first use, because reading them parses the whole CRD. */
  private static final class Packaged {
    static final JSONSchemaProps SPEC =
        requireNonNull(
            Crds.schemaOf(Crds.load(GpuTopologyPolicy.class)).getProperties().get("spec"));
    static final Policy DEFAULT = new Policy("default", readSpec(JSON.createObjectNode()));
  }

  public static Policy defaultPolicy() {
    return Packaged.DEFAULT;
  }

  public static Policy read(JsonNode manifest) {
    String apiVersion = HasMetadata.getApiVersion(GpuTopologyPolicy.class);
    String name = manifest.at("/metadata/name").asText("");
    check(
        manifest.path("apiVersion").asText("").equals(apiVersion),
        "apiVersion",
        "must be " + apiVersion);
    check(name.length() <= 63, "metadata.name", GpuTopologyPolicy.NAME_RULE);
    check(
        name.matches("[a-z0-9]([-a-z0-9.]*[a-z0-9])?") && !name.matches(".*(\\.[.-]|-\\.).*"),
        "metadata.name",
        "must be a lower-case DNS name");
    var known = Set.of("apiVersion", "kind", "metadata", "spec", "status");
    manifest
        .fieldNames()
        .forEachRemaining(
            field -> check(known.contains(field), Excerpt.of(field), "unknown field"));
    PolicySpec spec =
        readSpec(
            manifest.hasNonNull("spec")
                ? manifest.get("spec").deepCopy()
                : JSON.createObjectNode());
    checkSelector(spec.namespaceSelector(), "spec.namespaceSelector");
    checkSelector(spec.podSelector(), "spec.podSelector");
    var policy = new Policy(name, spec);
    policy
        .env()
        .forEach(
            (variable, values) -> {
              checkVariable(variable, "spec.env");
              check(
                  variable.startsWith("NCCL_") || values.otherwise() != null,
                  "spec.env",
                  ProfileValues.DEFAULT_RULE);
            });
    int splitSize = policy.options().allocator().maxSplitSizeMb();
    check(splitSize == 0 || splitSize > 20, "spec.allocator", PolicySpec.Allocator.SIZE_RULE);
    var poolNames = new HashSet<String>();
    for (NodePool pool : policy.pools()) {
      check(poolNames.add(pool.name()), "spec.nodePools", NodePool.UNIQUE_RULE);
      checkSelector(pool.nodeSelector(), "spec.nodePools[].nodeSelector");
      for (String variable : pool.variables().keySet()) {
        checkVariable(variable, "spec.nodePools[].env");
        check(
            variable.startsWith("NCCL_") || policy.env().containsKey(variable),
            "spec.nodePools[].env",
            NodePool.DEFAULT_RULE);
      }
    }
    return policy;
  }

  private static void checkVariable(String name, String path) {
    check(name.matches(ProfileValues.NAME), path, ProfileValues.NAME_RULE);
    check(!name.matches(ProfileValues.RESERVED), path, ProfileValues.RESERVED_RULE);
  }

  private static PolicySpec readSpec(JsonNode spec) {
    conform(spec, Packaged.SPEC, "spec");
    return JSON.convertValue(spec, PolicySpec.class);
  }

  private static void checkSelector(Selector selector, String path) {
    check(selector.keys().allMatch(key -> key.matches(Selector.KEY)), path, Selector.KEY_RULE);
    check(
        selector.requirements().allMatch(Selector.Requirement::hasValuesToMatchOperator),
        path,
        Selector.VALUES_RULE);
  }

  private static void conform(JsonNode value, JSONSchemaProps schema, String path) {
    switch (schema.getType()) {
      case "object" -> {
        check(value.isObject(), path, "must be a mapping");
        conformFields((ObjectNode) value, schema, path);
      }
      case "array" -> {
        check(value.isArray(), path, "must be a list");
        value.forEach(item -> conform(item, schema.getItems().getSchema(), path + "[]"));
      }
      case "integer" ->
          check(
              value.isIntegralNumber()
                  && value.asDouble() >= schema.getMinimum()
                  && value.asDouble() <= schema.getMaximum(),
              path,
              "must be a whole number from %.0f to %.0f"
                  .formatted(schema.getMinimum(), schema.getMaximum()));
      default -> {
        List<JsonNode> allowed = schema.getEnum();
        check(allowed.isEmpty() || allowed.contains(value), path, "must be one of " + allowed);
        check(value.isTextual(), path, "must be a string; put it in quotes");
        String pattern = schema.getPattern();
        check(pattern == null || value.asText().matches(pattern), path, "must match " + pattern);
      }
    }
    Long most = value.isArray() ? schema.getMaxItems() : schema.getMaxProperties();
    check(most == null || value.size() <= most, path, "may have at most " + most + " entries");
  }

  private static void conformFields(ObjectNode object, JSONSchemaProps schema, String path) {
    object.removeNulls();
    schema
        .getProperties()
        .forEach(
            (name, field) -> {
              if (!object.has(name) && field.getDefault() != null) {
                object.set(name, field.getDefault().deepCopy());
              }
            });
    schema.getRequired().forEach(name -> check(object.has(name), path + "." + name, "is required"));
    for (var field : object.properties()) {
      JSONSchemaProps fieldSchema =
          schema.getAdditionalProperties() == null
              ? schema.getProperties().get(field.getKey())
              : schema.getAdditionalProperties().getSchema();
      if (fieldSchema == null) {
        throw new BadInputException(path + ": unknown field " + Excerpt.of(field.getKey()));
      }
      conform(field.getValue(), fieldSchema, path + "." + field.getKey());
    }
  }

  private static void check(boolean holds, String path, String problem) {
    if (!holds) {
      throw new BadInputException(path + ": " + problem);
    }
  }
}
