package dev.gputopo.cli.option;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The {@code -l} option. The API server parses its text, except where it goes into a manifest. */
public final class LabelSelectors {
  private static final Pattern REQUIREMENT =
      Pattern.compile(
          " *(!?) *([\\w./-]{1,317}) *(?:(==?|!=) *([\\w.-]{0,63})| (in|notin) *\\(([\\w.,"
              + " -]{1,4096})\\))? *(?:,(?=.)|$)");

  private LabelSelectors() {}

  /** Returns the selector as the {@code matchExpressions} of a node affinity. */
  public static ArrayNode expressions(String selector) {
    ArrayNode all = JsonNodeFactory.instance.arrayNode();
    Matcher one = REQUIREMENT.matcher(selector);
    for (int at = 0; at < selector.length(); at = one.end()) {
      if (!one.region(at, selector.length()).lookingAt()
          || (!one.group(1).isEmpty() && (one.group(3) != null || one.group(5) != null))) {
        throw new BadInputException(
            "--selector: " + Excerpt.of(selector) + " is no label selector");
      }
      String operator =
          requireNonNullElse(one.group(3), requireNonNullElse(one.group(5), one.group(1)));
      ObjectNode expression =
          all.addObject()
              .put("key", one.group(2))
              .put(
                  "operator",
                  switch (operator) {
                    case "" -> "Exists";
                    case "!" -> "DoesNotExist";
                    case "!=", "notin" -> "NotIn";
                    default -> "In";
                  });
      Stream.of(one.group(4), one.group(6))
          .filter(Objects::nonNull)
          .flatMap(values -> Stream.of(values.split(",", -1)))
          .forEach(value -> expression.withArrayProperty("values").add(value.strip()));
    }
    return all;
  }

  /** Runs a query, and reports the server's refusal of its selector as bad input. */
  public static <T> T check(Supplier<T> query) {
    try {
      return query.get();
    } catch (KubernetesClientException e) {
      if (e.getCode() == HttpURLConnection.HTTP_BAD_REQUEST && e.getStatus() != null) {
        throw new BadInputException("--selector: " + Excerpt.line(e.getStatus().getMessage()), e);
      }
      throw e;
    }
  }
}
