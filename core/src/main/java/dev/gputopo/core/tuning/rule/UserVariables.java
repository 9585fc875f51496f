package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.engine.ContainerSpec;
import dev.gputopo.core.engine.InlineAssignments;
import dev.gputopo.core.tuning.AllocatorConf;
import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Variables;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The variables that a container's author has set, among those that gputopo could set or reads.
 * Only values that a rule needs are kept, so this holds no secret and stays small.
 */
public record UserVariables(Map<String, String> values) {
  public static final UserVariables NONE = new UserVariables(Map.of());

  /** Stands for a value that is not in the manifest, or is not kept. */
  public static final String UNKNOWN = "?";

  /** Stands for a value of NVLINK_MODE that is no mode. */
  public static final String INVALID_MODE = "invalid";

  private static final Pattern POLICY_NAME = Pattern.compile(Variables.POLICY_NAME);
  private static final Pattern PLAIN_VALUE = Pattern.compile("[\\w.,:;^=/+-]{0,64}");

  private static final Set<String> FIXED_VALUES =
      Set.of("", "0", "1", "2", AllocatorConf.EXPANDABLE_ITEM, AllReduceFlag.OPTION);

  public UserVariables {
    values = Map.copyOf(values);
  }

  /**
   * Reads the variables from {@code env} and from assignments in the command. The assignments win.
   */
  public static UserVariables of(ContainerSpec container) {
    var values = new HashMap<String, String>();
    List<String> names =
        container.env().stream()
            .map(ContainerSpec.EnvEntry::name)
            .filter(UserVariables::isTracked)
            .toList();
    if (!names.isEmpty()) {
      Map<String, String> known = container.knownEnv();
      names.forEach(name -> values.put(name, kept(name, known.get(name))));
    }
    values.putAll(assignedIn(container.argv()).values());
    return new UserVariables(values);
  }

  /**
   * Reads the variables that commands or scripts assign. A script's own NVLINK_MODE is ignored,
   * because it is not meant for gputopo.
   */
  public static UserVariables assignedIn(List<String> texts) {
    return of(
        InlineAssignments.in(
            texts, name -> isTracked(name) && !name.equals(Variables.NVLINK_MODE)));
  }

  public static UserVariables of(Map<String, String> environment) {
    var values = new HashMap<String, String>();
    environment.forEach(
        (name, value) -> {
          if (isTracked(name)) {
            values.put(name, kept(name, value));
          }
        });
    return new UserVariables(values);
  }

  public static boolean isTracked(String name) {
    return EnvRules.reads(name) || POLICY_NAME.matcher(name).matches();
  }

  /**
   * Keeps only the given names, and replaces every value other than a switch or a mode with {@link
   * #UNKNOWN}. The rest of a ConfigMap must not be copied to a pod.
   */
  public UserVariables withoutFreeText(Predicate<String> names) {
    var kept = new HashMap<>(values);
    kept.keySet().removeIf(names.negate());
    kept.replaceAll(
        (name, value) ->
            name.equals(Variables.NVLINK_MODE) || FIXED_VALUES.contains(value) ? value : UNKNOWN);
    return new UserVariables(kept);
  }

  /** Returns these variables, plus each one of {@code weaker} that is not set here. */
  public UserVariables over(UserVariables weaker) {
    if (weaker.values.isEmpty()) {
      return this;
    }
    var merged = new HashMap<>(weaker.values);
    merged.putAll(values);
    return new UserVariables(merged);
  }

  /** Variables that are to be left alone count as set, with an unknown value. */
  public static UserVariables leftAlone(Collection<String> names) {
    return new UserVariables(
        names.stream()
            .filter(UserVariables::isTracked)
            .distinct()
            .collect(Collectors.toMap(name -> name, _ -> UNKNOWN)));
  }

  public boolean has(String name) {
    return values.containsKey(name);
  }

  public boolean holds(Slot slot) {
    return !values.isEmpty() && slot.names().stream().anyMatch(values::containsKey);
  }

  /** Returns the variable's value, or empty if it is not set or its value is not known. */
  public Optional<String> valueOf(String name) {
    return Optional.ofNullable(values.get(name)).filter(value -> !value.equals(UNKNOWN));
  }

  public boolean sets(String name, String value) {
    return value.equals(values.get(name));
  }

  /** PyTorch reads only the first of the allocator's variables that is set. */
  public boolean hasExpandableSegments() {
    return Variables.ALLOCATOR_NAMES.stream()
        .filter(this::has)
        .findFirst()
        .filter(name -> sets(name, AllocatorConf.EXPANDABLE_ITEM))
        .isPresent();
  }

  /** Returns the mode in NVLINK_MODE, or empty if its value is not a valid mode. */
  public Optional<Mode> mode() {
    return Mode.parse(
        valueOf(Variables.NVLINK_MODE).filter(text -> !text.isEmpty()).orElse("auto"));
  }

  private static String kept(String name, @Nullable String value) {
    if (value == null || value.isBlank()) {
      return value == null ? UNKNOWN : "";
    }
    if (Variables.ALLOCATOR_NAMES.contains(name)) {
      return AllocatorConf.isExpandable(value) ? AllocatorConf.EXPANDABLE_ITEM : UNKNOWN;
    }
    if (name.equals(Variables.NVLINK_MODE)) {
      return Mode.parse(value).map(Mode::variableValue).orElse(INVALID_MODE);
    }
    if (AllReduceFlag.isMentionedIn(value)) {
      return AllReduceFlag.OPTION;
    }
    boolean needed = EnvRules.reads(name) || Variables.mustAgreeBetweenRanks(name);
    return needed && PLAIN_VALUE.matcher(value).matches() ? value : UNKNOWN;
  }
}
