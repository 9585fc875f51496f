package dev.gputopo.diagnosis.catalogue;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One entry of the catalogue, or one of its variants. The catalogue's README describes the fields.
 *
 * @param key the check's id, and after a dot the variant's name
 */
public record CatalogueEntry(String key, Kind kind, Map<String, List<String>> fields) {
  /** The level of a finding, and what its line says about a job's failure. */
  public enum Kind {
    /** The fault ends a rank, and explains the errors of the other ranks. */
    CAUSE,
    /** The fault needs action, but does not explain other errors. */
    PROBLEM,
    /**
     * The finding is a guess, so it is listed last. Its line is a problem only if nothing else
     * explains a failure.
     */
    SUSPECT,
    NOTE,
    OK,
    /** The account may not read what a check needs. */
    UNCHECKED,
    /** The entry names something that could not be checked, and is not a finding. */
    NOT_CHECKED,
    /** A rank ended for a reason that the line does not give. A {@link #CAUSE} may explain it. */
    CRASH,
    /** The exception may have been handled, so it counts only if a failure follows shortly. */
    EXCEPTION,
    /**
     * The line is an NCCL warning that no other entry matches. It counts only just before NCCL's
     * error.
     */
    WARNING,
    /** The line shows a network fault, unless a cause or a crash explains it. */
    NETWORK,
    /** The line shows a failure and names no cause. */
    SYMPTOM,
    /** The entry only keeps later entries from matching the line. */
    HARMLESS;

    /** Whether such a line can become a finding. */
    public boolean isReported() {
      return this != SYMPTOM && this != HARMLESS;
    }
  }

  private static final Pattern PLACEHOLDER = Pattern.compile("\\{([a-z]+)\\}");

  public String id() {
    return key.replaceFirst("\\..*", "");
  }

  public List<String> all(String field) {
    return fields.getOrDefault(field, List.of());
  }

  /** Returns empty text where the entry lacks the field. */
  public String one(String field) {
    return all(field).isEmpty() ? "" : all(field).getFirst();
  }

  /** The names in braces, in the order in which the cause and the step first use them. */
  public List<String> placeholders() {
    return PLACEHOLDER
        .matcher(one("cause") + one("next"))
        .results()
        .map(name -> name.group(1))
        .distinct()
        .toList();
  }

  public String filled(String field, Map<String, String> values) {
    return PLACEHOLDER
        .matcher(one(field))
        .replaceAll(
            name ->
                Matcher.quoteReplacement(
                    requireNonNull(values.get(name.group(1)), key + " needs " + name.group())));
  }
}
