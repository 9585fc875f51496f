package dev.gputopo.core.shell;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What is known of a shell's variables.
 *
 * @param variables those with a certain value; any other may be set by the image
 * @param arrays the bash arrays whose elements are known
 * @param arguments {@code $0}, {@code $1} and so on; null when they are not certain
 * @param flagVariable the name of the variable that holds the engine's flag
 */
public record Scope(
    Map<String, String> variables,
    Map<String, List<String>> arrays,
    @Nullable List<String> arguments,
    String flagVariable) {
  private static final Pattern FALLBACK = Pattern.compile("(?s):?[-=?].*");

  /** Returns the parameter's value, with marks for the parts that are not known. */
  String valueOf(Word.Parameter parameter) {
    String name = parameter.name();
    if (name.equals(flagVariable)
        && parameter.operation().matches("|:?-|:\\+--disable-custom-all-reduce")) {
      return String.valueOf(MappedText.FLAG);
    }
    String value = variables.get(name);
    if (arguments != null && name.matches("\\d{1,4}")) {
      int position = Integer.parseInt(name);
      value = position < arguments.size() ? arguments.get(position) : "";
    }
    if (value != null
        && (parameter.operation().isEmpty()
            || (!value.isEmpty() && FALLBACK.matcher(parameter.operation()).matches()))) {
      return value;
    }
    boolean isList =
        name.matches("[@*]") || parameter.operation().matches("(?s)\\[[@*]\\].*|:?\\+.*|:?--.*");
    return String.valueOf(isList ? MappedText.UNKNOWN_LIST : MappedText.unknown(name));
  }

  /** The values of {@code $@}, {@code $*} or a whole array. Empty where they are unknown. */
  Optional<List<String>> listOf(Word.Parameter parameter) {
    if (parameter.operation().equals("[@]") || parameter.operation().equals("[*]")) {
      return Optional.ofNullable(arrays.get(parameter.name()));
    }
    return arguments != null && parameter.name().matches("[@*]") && parameter.operation().isEmpty()
        ? Optional.of(arguments.stream().skip(1).toList())
        : Optional.empty();
  }
}
