package dev.gputopo.core.launch;

import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Kubernetes' own {@code $(NAME)} syntax in env values, command and args. One instance serves one
 * container: values can refer to earlier ones and double each time, so it has a budget.
 */
public final class References {
  static final int MAX_GROWTH = 1 << 20;

  private static final Pattern REFERENCE = Pattern.compile("\\$\\$|\\$\\(([^)$]{0,256})\\)");

  private int growth;

  public static String to(String name) {
    return "$(" + name + ")";
  }

  /** A name that is not given stays as written, as in the kubelet. So does one past the budget. */
  public String expand(String text, Map<String, String> values) {
    return REFERENCE
        .matcher(text)
        .replaceAll(
            reference ->
                Matcher.quoteReplacement(
                    valueOf(reference.group(1), values).orElseGet(reference::group)));
  }

  private Optional<String> valueOf(@Nullable String name, Map<String, String> values) {
    if (name == null) {
      return Optional.of("$");
    }
    String value = values.get(name);
    if (value == null || growth + value.length() > MAX_GROWTH) {
      return Optional.empty();
    }
    growth += value.length();
    return Optional.of(value);
  }
}
