package dev.gputopo.core.capture.facts;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** A tree of values as a source gave them. What the source did not give is absent. */
public final class Facts {
  private static final Pattern NUMBER = Pattern.compile("-?\\d{1,18}|0x\\p{XDigit}{1,15}");

  private final Map<String, String> values = new LinkedHashMap<>();
  private final Map<String, Facts> branches = new LinkedHashMap<>();

  public void put(Object name, Object value) {
    values.put(name.toString(), value.toString());
  }

  public void put(Object name, Optional<?> value) {
    value.ifPresent(known -> put(name, known));
  }

  /** Returns the named branch for writing, and creates it if it is missing. */
  public Facts branch(Object name) {
    return branches.computeIfAbsent(name.toString(), _ -> new Facts());
  }

  /** Returns the named branch for reading, or an empty tree if it is missing. */
  public Facts at(Object name) {
    return branches.getOrDefault(name.toString(), new Facts());
  }

  /** Removes the named branch from this tree and returns it. */
  public Facts take(Object name) {
    Facts branch = at(name);
    branches.remove(name.toString());
    return branch;
  }

  public void remove(String name) {
    values.remove(name);
  }

  /** Copies each value of the other tree that this one lacks. */
  public void fillFrom(Facts other) {
    other.values.forEach(values::putIfAbsent);
    other.branches.forEach((name, branch) -> branch(name).fillFrom(branch));
  }

  public Map<String, String> values() {
    return Collections.unmodifiableMap(values);
  }

  public Map<String, Facts> branches() {
    return Collections.unmodifiableMap(branches);
  }

  public Optional<String> text(String name) {
    return Optional.ofNullable(values.get(name));
  }

  /**
   * Parses a decimal or {@code 0x} hex value. Returns empty for anything else, such as sysfs's
   * "Unknown".
   */
  public Optional<Long> number(String name) {
    return text(name)
        .filter(NUMBER.asMatchPredicate())
        .map(
            text ->
                text.startsWith("0x")
                    ? Long.parseLong(text.substring(2), 16)
                    : Long.parseLong(text));
  }

  /**
   * Returns the number only if it is within the bounds, because drivers report -1, 0 or 255 for
   * "not known".
   */
  public Optional<Integer> within(String name, int lowest, int highest) {
    return number(name).filter(value -> value >= lowest && value <= highest).map(Long::intValue);
  }

  public boolean is(String name, long value) {
    return number(name).filter(found -> found == value).isPresent();
  }
}
