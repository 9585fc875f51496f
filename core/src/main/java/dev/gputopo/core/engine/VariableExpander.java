package dev.gputopo.core.engine;

import dev.gputopo.core.WorkBudget;
import dev.gputopo.core.shell.MappedText;
import java.util.Map;

/**
 * Expands Kubernetes' {@code $(NAME)} syntax in env values, command and args. Use one instance per
 * container: it limits the total growth, because values can refer to earlier ones and double each
 * time.
 */
public final class VariableExpander {
  static final int MAX_GROWTH = 1 << 20;

  private int growth;

  public static String to(String name) {
    return "$(" + name + ")";
  }

  /**
   * Expands the references in the text. A reference to an unknown name stays as written, as in the
   * kubelet. So does one that would exceed the growth limit.
   */
  public String expand(String text, Map<String, String> values) {
    return text.indexOf('$') < 0 ? text : trace(text, values).toString();
  }

  /**
   * Expands the text and records where each character came from. As in the kubelet, a name is
   * everything up to the next closing parenthesis.
   */
  MappedText trace(String text, Map<String, String> values) {
    var expanded = new MappedText();
    int lastClose = text.lastIndexOf(')');
    int at = 0;
    while (at < text.length()) {
      if (text.startsWith("$$", at)) {
        at += 2;
        expanded.append('$', at);
        continue;
      }
      int end = text.startsWith("$(", at) && at < lastClose ? text.indexOf(')', at) + 1 : at + 1;
      String value = end > at + 1 ? values.get(text.substring(at + 2, end - 1)) : null;
      if (value != null && growth + value.length() <= MAX_GROWTH) {
        growth += value.length();
        expanded.append(value, end);
        at = end;
      }
      while (at < end) {
        expanded.append(text.charAt(at++), at);
      }
    }
    WorkBudget.spend(expanded.length());
    return expanded;
  }
}
