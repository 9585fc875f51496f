package dev.gputopo.core.launch;

import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Kubernetes' own {@code $(NAME)} syntax in env values, command and args. */
public final class References {
  /** Values can refer to earlier ones and double in length each time. */
  static final int MAX_GROWTH = 4096;

  private static final Pattern REFERENCE = Pattern.compile("\\$\\$|\\$\\(([^)$]{0,256})\\)");

  private References() {}

  public static String to(String name) {
    return "$(" + name + ")";
  }

  /** A name that is not given stays as written, as in the kubelet. So does one past the limit. */
  public static String expand(String text, Map<String, String> values) {
    Matcher reference = REFERENCE.matcher(text);
    var expanded = new StringBuilder();
    int growth = 0;
    while (reference.find()) {
      String name = reference.group(1);
      String value = name == null ? "$" : values.get(name);
      if (value == null || growth + value.length() > MAX_GROWTH) {
        value = reference.group();
      } else {
        growth += name == null ? 0 : value.length();
      }
      reference.appendReplacement(expanded, Matcher.quoteReplacement(value));
    }
    return reference.appendTail(expanded).toString();
  }
}
