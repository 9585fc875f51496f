package dev.gputopo.operator.model;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.operator.api.v1alpha1.Selector;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One requirement of a node selector or a label selector. */
public record LabelRequirement(String key, String operator, Set<String> values) {
  private static final Predicate<String> NUMBER = Pattern.compile("-?\\d{1,18}").asMatchPredicate();

  public static LabelRequirement in(String key, String value) {
    return new LabelRequirement(key, "In", Set.of(value));
  }

  public static List<LabelRequirement> of(Selector selector) {
    return selector
        .asRequirements()
        .map(
            one ->
                new LabelRequirement(
                    one.key(),
                    switch (one.operator()) {
                      case IN -> "In";
                      case NOT_IN -> "NotIn";
                      case EXISTS -> "Exists";
                      case DOES_NOT_EXIST -> "DoesNotExist";
                    },
                    Set.copyOf(requireNonNullElse(one.values(), List.of()))))
        .toList();
  }

  /**
   * Returns the opposite requirement. It is correct only for the operators of a label selector, not
   * for Gt and Lt.
   */
  LabelRequirement negated() {
    return new LabelRequirement(
        key,
        switch (operator) {
          case "In" -> "NotIn";
          case "NotIn" -> "In";
          case "Exists" -> "DoesNotExist";
          default -> "Exists";
        },
        values);
  }

  public static boolean allMatch(List<LabelRequirement> requirements, Map<String, String> labels) {
    for (LabelRequirement requirement : requirements) {
      if (!requirement.matches(labels.get(requirement.key()))) {
        return false;
      }
    }
    return true;
  }

  /**
   * Whether some labels could meet all the requirements. Numeric comparisons are taken to be
   * satisfiable.
   */
  static boolean canAllMatch(Stream<LabelRequirement> requirements) {
    return requirements
        .filter(one -> !one.operator().equals("Gt") && !one.operator().equals("Lt"))
        .collect(Collectors.groupingBy(LabelRequirement::key))
        .values()
        .stream()
        .allMatch(
            ofKey ->
                // The candidates are a missing label, a value that no requirement lists, and each
                // listed value.
                Stream.concat(
                        Stream.<@Nullable String>of(null, " "),
                        ofKey.stream().flatMap(one -> one.values().stream()))
                    .anyMatch(value -> ofKey.stream().allMatch(one -> one.matches(value))));
  }

  private boolean matches(@Nullable String actual) {
    return switch (operator) {
      case "In" -> actual != null && values.contains(actual);
      case "NotIn" -> actual == null || !values.contains(actual);
      case "Exists" -> actual != null;
      case "DoesNotExist" -> actual == null;
      case "Gt" -> actual != null && values.size() == 1 && isLess(values.iterator().next(), actual);
      case "Lt" -> actual != null && values.size() == 1 && isLess(actual, values.iterator().next());
      default -> true;
    };
  }

  private static boolean isLess(String a, String b) {
    return NUMBER.test(a) && NUMBER.test(b) && Long.parseLong(a) < Long.parseLong(b);
  }
}
