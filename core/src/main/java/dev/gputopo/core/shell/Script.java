package dev.gputopo.core.shell;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A script's commands, each with the arguments that it would get as far as they can be known.
 *
 * @param hiddenTexts text that may be run, and whose commands are not listed
 */
public record Script(
    List<Call> calls,
    Set<String> functions,
    List<String> hiddenTexts,
    List<WrittenFile> writtenFiles) {
  /** Linux refuses an argument that has this many bytes, or more. */
  public static final int MAX_ARGUMENT_BYTES = Parser.MAX_LENGTH;

  /**
   * Matches a name wherever it could be assigned: not after {@code $}, or else before {@code =}.
   */
  private static final Pattern BARE_NAME =
      Pattern.compile(
          """
          (?<![\\w$/-]) (?: (?<!\\$\\{) [A-Za-z_]\\w*+ | [A-Za-z_]\\w*+ (?=:?=) )
          """,
          Pattern.COMMENTS);

  /**
   * Matches commands that change the positional arguments: {@code shift}, or {@code set} with more
   * than options.
   */
  private static final Pattern MOVES_ARGUMENTS =
      Pattern.compile(
          """
          \\bshift\\b
          | \\bset\\h++ (?: [-+]\\w*o\\h++\\w++\\h*+ | [-+]\\w++\\h*+ ){0,16}+ [^\\s;&|\\#]
          """,
          Pattern.COMMENTS);

  /**
   * Matches an assignment to IFS, unless it applies only to {@code read} or sets separators that
   * cannot split the flag.
   */
  private static final Pattern RISKY_IFS =
      Pattern.compile(
          """
          \\bIFS= (?! \\S{0,16}+\\h++read\\b
                    | (?: \\$'(?:\\\\[nt]|\\h){0,8}' | (['"]?)[,:;\\h]{0,4}\\1 ) (?:[\\s;]|\\z) )
          """,
          Pattern.COMMENTS);

  /**
   * One simple command.
   *
   * @param fragile whether it must not be changed, whatever it runs
   */
  public record Call(List<Field> fields, boolean fragile, Scope scope) {
    public List<String> words() {
      return fields.stream().map(field -> field.text().toString()).toList();
    }
  }

  /**
   * Parses and expands a script. A variable counts as known if the script never assigns it, or
   * certainly assigns it exactly once.
   */
  public static Script read(MappedText script, Scope outer, ExpansionBudget budget) {
    String text = script.toString();
    budget.spend(text.length() + outer.variables().size());
    var parser = new Parser(text);
    Map<String, Long> mentions =
        BARE_NAME
            .matcher(text)
            .results()
            .collect(Collectors.groupingBy(name -> name.group(), Collectors.counting()));
    if (mentions.containsKey(outer.flagVariable())
        && text.matches(
            "(?s).*(?:unset\\s[^\\n]{0,256}%1$s|%1$s=).*".formatted(outer.flagVariable()))) {
      throw new UnreadableScriptException("it changes " + outer.flagVariable());
    }
    if (RISKY_IFS.matcher(text).find()) {
      throw new UnreadableScriptException("it changes IFS");
    }
    Map<String, String> known = new HashMap<>(outer.variables());
    known.keySet().removeAll(mentions.keySet());
    List<String> arguments = MOVES_ARGUMENTS.matcher(text).find() ? null : outer.arguments();
    boolean splitsAsUsual = !mentions.containsKey("IFS");
    var arrays = new ArrayTracker(parser.commands, mentions, script, budget);
    var calls = new ArrayList<Call>();
    for (Command command : parser.commands) {
      boolean mayBeInFunction = command.inBlock() && !parser.functions.isEmpty();
      var scope =
          new Scope(
              splitsAsUsual ? known : Map.of(),
              splitsAsUsual ? arrays.known() : Map.of(),
              mayBeInFunction ? null : arguments,
              outer.flagVariable());
      var call =
          new Call(
              Expansion.ofArguments(command.words(), script, scope, budget),
              command.fragile(),
              scope);
      calls.add(call);
      if (!call.fields().isEmpty()
          && Set.of(".", "source", "eval").contains(call.fields().getFirst().text().toString())) {
        known = Map.of();
        arrays.forget();
      }
      for (Word assignment : command.assignments()) {
        assignment
            .array()
            .ifPresent(
                array -> arrays.assign(array, command, scope).forEach(parser.hiddenTexts::remove));
        String[] parts = Expansion.ofAssignment(assignment, script, scope, budget).split("=", 2);
        parser.hiddenTexts.add(parts[1]);
        if (command.alwaysRuns()
            && command.words().isEmpty()
            && mentions.getOrDefault(parts[0], 0L) == 1
            && !MappedText.hasUnknown(parts[1])) {
          budget.spend(known.size());
          known = new HashMap<>(known);
          known.put(parts[0], parts[1]);
          parser.hiddenTexts.removeLast();
        }
      }
    }
    return new Script(
        calls, parser.functions, parser.hiddenTexts, parser.hereDocuments.writtenFiles);
  }
}
