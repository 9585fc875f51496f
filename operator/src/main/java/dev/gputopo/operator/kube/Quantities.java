package dev.gputopo.operator.kube;

import com.fasterxml.jackson.databind.JsonNode;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.Optional;
import java.util.regex.Pattern;

/** Parses Kubernetes quantities, as counts of devices or as sizes. */
public final class Quantities {
  /** This pattern rejects a quantity such as 1e999999999 before its value is computed. */
  private static final Pattern COUNT =
      Pattern.compile("\\+?\\d{1,9}(?:\\.\\d{1,9})?(?:[mk]|[eE]\\d)?");

  private static final Pattern SIZE = Pattern.compile("\\d{1,15}(?:\\.\\d{1,9})?(?:k|Ki|[MGT]i?)?");

  private Quantities() {}

  /** Returns empty if the quantity is missing or is not a size. */
  public static Optional<Long> bytes(JsonNode quantity) {
    return Optional.of(quantity.asText(""))
        .filter(SIZE.asMatchPredicate())
        .map(text -> new Quantity(text).getNumericalAmount().longValue());
  }

  /** Returns 0 if the quantity is missing or is not a count. */
  public static int count(JsonNode quantity) {
    String text = quantity.asText("");
    return COUNT.matcher(text).matches()
        ? (int) new Quantity(text).getNumericalAmount().doubleValue()
        : 0;
  }
}
