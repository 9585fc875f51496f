package dev.gputopo.operator.api.v1alpha1;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A Kubernetes label selector. It declares its own validation, because the API server does not
 * check selectors in a custom resource.
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
@ValidationRule(
    value =
        "!has(self.matchLabels) || self.matchLabels.all(key, key.matches('" + Selector.KEY + "'))",
    message = Selector.KEY_RULE)
public record Selector(
    @JsonPropertyDescription("Labels that must all be present with these values.") @Size(max = 64)
        @Nullable Map<String, @Pattern(Selector.VALUE) String> matchLabels,
    @JsonPropertyDescription("Requirements that must all hold.") @Size(max = 64)
        @Nullable List<Requirement> matchExpressions) {
  private static final String NAME = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";
  public static final String KEY = "^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?" + NAME + "$";
  static final String VALUE = "^(" + NAME + ")?$";
  public static final String KEY_RULE = "every key must be a valid label key";
  public static final String VALUES_RULE =
      "In and NotIn need values; Exists and DoesNotExist take none";

  /** How a label is compared. */
  public enum Operator {
    @JsonProperty("In")
    IN,
    @JsonProperty("NotIn")
    NOT_IN,
    @JsonProperty("Exists")
    EXISTS,
    @JsonProperty("DoesNotExist")
    DOES_NOT_EXIST
  }

  /** One entry of {@code matchExpressions}. */
  @JsonInclude(JsonInclude.Include.NON_NULL)
  @ValidationRule(
      value = "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
      message = Selector.VALUES_RULE)
  public record Requirement(
      @JsonPropertyDescription("The label's key.") @Required @Pattern(Selector.KEY) String key,
      @JsonPropertyDescription("How the label is compared.") @Required Operator operator,
      @JsonPropertyDescription("The values for In and NotIn.") @Size(max = 1024)
          @Nullable List<@Pattern(Selector.VALUE) String> values) {
    boolean matches(Map<String, String> labels) {
      boolean present = labels.containsKey(key);
      boolean listed = present && values != null && values.contains(labels.get(key));
      return switch (operator) {
        case IN -> listed;
        case NOT_IN -> !listed;
        case EXISTS -> present;
        case DOES_NOT_EXIST -> !present;
      };
    }

    boolean implies(Requirement other) {
      List<String> own = requireNonNullElse(values, List.of());
      return key.equals(other.key)
          && switch (operator) {
            case IN -> own.stream().allMatch(value -> other.matches(Map.of(key, value)));
            case DOES_NOT_EXIST -> other.matches(Map.of());
            case EXISTS -> other.operator == Operator.EXISTS;
            case NOT_IN ->
                other.operator == Operator.NOT_IN
                    && own.containsAll(requireNonNullElse(other.values, List.of()));
          };
    }

    public boolean hasValuesToMatchOperator() {
      return (operator == Operator.IN || operator == Operator.NOT_IN)
          == (values != null && !values.isEmpty());
    }
  }

  /** Converts a built-in label selector, such as a webhook's. */
  public static Selector of(KubernetesClient client, LabelSelector selector) {
    return client.getKubernetesSerialization().convertValue(selector, Selector.class);
  }

  public boolean matches(Map<String, String> labels) {
    return (matchLabels == null || hasAll(labels, matchLabels))
        && (matchExpressions == null
            || requirements().allMatch(requirement -> requirement.matches(labels)));
  }

  @JsonIgnore
  public boolean isEmpty() {
    return (matchLabels == null || matchLabels.isEmpty())
        && (matchExpressions == null || matchExpressions.isEmpty());
  }

  /**
   * Whether {@code labels} has every wanted label. It looks up each key, because {@code
   * containsAll} on the entry set of an immutable map would scan the whole set.
   */
  public static boolean hasAll(Map<String, String> labels, Map<String, String> wanted) {
    for (Map.Entry<String, String> label : wanted.entrySet()) {
      if (!label.getValue().equals(labels.get(label.getKey()))) {
        return false;
      }
    }
    return true;
  }

  /** Whether this selector provably matches every set of labels that the other one matches. */
  public boolean covers(Selector other) {
    return asRequirements()
        .allMatch(needed -> other.asRequirements().anyMatch(given -> given.implies(needed)));
  }

  /** Whether some set of labels matches both this and the other. */
  public boolean overlaps(Selector other) {
    return Stream.concat(asRequirements(), other.asRequirements())
        .collect(groupingBy(Requirement::key))
        .entrySet()
        .stream()
        .allMatch(
            key -> {
              // Three cases are tried: the label is absent, has a listed value, or has some other
              // value.
              Stream<String> values =
                  Stream.concat(
                      key.getValue().stream()
                          .flatMap(
                              one -> requireNonNullElse(one.values(), List.<String>of()).stream()),
                      Stream.of("some other value"));
              return Stream.concat(
                      Stream.of(Map.<String, String>of()),
                      values.map(value -> Map.of(key.getKey(), value)))
                  .anyMatch(labels -> key.getValue().stream().allMatch(one -> one.matches(labels)));
            });
  }

  public Stream<Requirement> asRequirements() {
    return Stream.concat(
        requireNonNullElse(matchLabels, Map.<String, String>of()).entrySet().stream()
            .map(label -> new Requirement(label.getKey(), Operator.IN, List.of(label.getValue()))),
        requirements());
  }

  /**
   * Returns labels that match this selector. They may not match if it has several requirements on
   * one key.
   */
  public Map<String, String> example() {
    var labels = new HashMap<String, String>();
    asRequirements()
        .filter(needed -> needed.operator() == Operator.IN || needed.operator() == Operator.EXISTS)
        .forEach(
            needed ->
                labels.putIfAbsent(
                    needed.key(),
                    requireNonNullElse(needed.values(), List.<String>of()).stream()
                        .findFirst()
                        .orElse("any")));
    return labels;
  }

  /** Returns every label key that this selector tests. */
  public Stream<String> keys() {
    return Stream.concat(
        matchLabels == null ? Stream.empty() : matchLabels.keySet().stream(),
        requirements().map(Requirement::key));
  }

  public Stream<Requirement> requirements() {
    return matchExpressions == null ? Stream.empty() : matchExpressions.stream();
  }
}
