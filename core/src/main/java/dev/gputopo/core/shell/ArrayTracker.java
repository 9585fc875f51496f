package dev.gputopo.core.shell;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Follows the bash arrays that a script builds from its own words. */
final class ArrayTracker {
  private final MappedText script;
  private final ExpansionBudget budget;

  /**
   * The number of assignments not yet read, for each array whose name appears bare only in its
   * assignments.
   */
  private final Map<String, Long> remaining;

  private final Map<String, List<String>> building = new HashMap<>();
  private final Map<String, List<String>> sources = new HashMap<>();
  private Map<String, List<String>> complete = Map.of();

  ArrayTracker(
      List<Command> commands,
      Map<String, Long> mentions,
      MappedText script,
      ExpansionBudget budget) {
    this.script = script;
    this.budget = budget;
    remaining =
        commands.stream()
            .filter(command -> command.words().isEmpty())
            .flatMap(command -> command.assignments().stream())
            .flatMap(word -> word.array().stream())
            .collect(Collectors.groupingBy(Word.Array::name, HashMap::new, Collectors.counting()));
    remaining.entrySet().removeIf(entry -> !entry.getValue().equals(mentions.get(entry.getKey())));
  }

  /** The arrays whose last assignment has been read. */
  Map<String, List<String>> known() {
    return complete;
  }

  /** Stops tracking the arrays seen so far, because a sourced file may change any of them. */
  void forget() {
    building.keySet().forEach(remaining::remove);
    complete = Map.of();
  }

  /**
   * Records one assignment. Returns the source text of all the array's assignments once the last
   * has been read, and an empty list before that.
   */
  List<String> assign(Word.Array array, Command command, Scope scope) {
    String name = array.name();
    if (!remaining.containsKey(name)) {
      return List.of();
    }
    List<String> values =
        Expansion.ofArguments(array.elements(), script, scope, budget).stream()
            .map(field -> field.text().toString())
            .toList();
    if (!array.appends() && command.alwaysRuns()) {
      building.put(name, new ArrayList<>());
    } else if (!array.appends()
        || !building.containsKey(name)
        || !(command.alwaysRuns() || arePlainOptions(values))) {
      remaining.remove(name);
      return List.of();
    }
    List<String> elements = requireNonNull(building.get(name));
    elements.addAll(values);
    List<String> texts = sources.computeIfAbsent(name, _ -> new ArrayList<>());
    texts.add(array.source());
    if (remaining.merge(name, -1L, Long::sum) > 0) {
      return List.of();
    }
    budget.spend(complete.size());
    complete = new HashMap<>(complete);
    complete.put(name, elements);
    return texts;
  }

  /**
   * Whether options that are appended under a condition may be treated as always present. That is
   * safe unless they change what the command is, or set the all-reduce flag.
   */
  private static boolean arePlainOptions(List<String> values) {
    return !values.isEmpty()
        && values.getFirst().startsWith("--")
        && values.stream().noneMatch(word -> word.matches("(?s)--|--help.*|.*disable.custom.*"));
  }
}
