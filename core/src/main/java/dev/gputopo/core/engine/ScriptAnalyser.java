package dev.gputopo.core.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gputopo.core.WorkBudget;
import dev.gputopo.core.shell.ExpansionBudget;
import dev.gputopo.core.shell.Field;
import dev.gputopo.core.shell.MappedText;
import dev.gputopo.core.shell.Scope;
import dev.gputopo.core.shell.Script;
import dev.gputopo.core.shell.Script.Call;
import dev.gputopo.core.shell.UnreadableScriptException;
import dev.gputopo.core.shell.WrittenFile;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds every server that a script starts, and where to insert the flag for each. If any server is
 * in doubt, none is edited.
 */
final class ScriptAnalyser {
  private static final int MAX_SCRIPTS_IN_SCRIPTS = 4;
  private static final int MAX_SERVERS = 64;

  /** Programs that may mention a server or a file without running it. */
  private static final Set<String> INERT_PROGRAMS =
      Set.of(
          "echo", "printf", ":", "pkill", "pgrep", "grep", "killall", "logger", "cat", "tee", "ls",
          "chmod", "mkdir");

  private final ExpansionBudget budget = new ExpansionBudget();
  private final Set<EngineSpec> engines = new HashSet<>();
  private final List<EngineOptions> servers = new ArrayList<>();
  private final TreeSet<Integer> offsets = new TreeSet<>();

  /** Text that a variable could carry to the engine. */
  private final List<String> elsewhere = new ArrayList<>();

  private boolean hasUnknownArguments;
  private @Nullable String doubt;
  private Launch.@Nullable Unsure refusal;

  private final boolean annotated;

  private ScriptAnalyser(boolean annotated) {
    this.annotated = annotated;
  }

  /** Returns what the script launches, or empty if it shows no server. */
  static Optional<Launch> analyse(ContainerSpec container, int scriptIndex, boolean annotated) {
    Map<String, String> env = container.markedEnv();
    env.put(AllReduceFlag.SCRIPT_VARIABLE, String.valueOf(MappedText.FLAG));
    var references = new VariableExpander();
    List<String> argv = container.argv();
    MappedText script = references.trace(argv.get(scriptIndex), env);
    List<String> arguments =
        argv.stream().skip(scriptIndex + 1L).map(word -> references.expand(word, env)).toList();
    var analyser = new ScriptAnalyser(annotated);
    analyser.elsewhere.addAll(env.values());
    analyser.elsewhere.addAll(arguments);
    try {
      analyser.read(script, new Scope(env, Map.of(), arguments, AllReduceFlag.SCRIPT_VARIABLE), 0);
    } catch (UnreadableScriptException e) {
      return Engines.mayStartServer(script.toString())
          ? Optional.of(
              new Launch.Unsure("its shell script cannot be read for certain: " + e.getMessage()))
          : Optional.empty();
    }
    long editedBytes =
        script.toString().getBytes(UTF_8).length
            + analyser.offsets.size() * (AllReduceFlag.SCRIPT_WORD.length() + 1L);
    if (!analyser.offsets.isEmpty() && editedBytes >= Script.MAX_ARGUMENT_BYTES) {
      analyser.doubt =
          "with the flag, its script would pass Linux's limit of 128 KiB for one argument";
    } else if (analyser.offsets.size() > MAX_SERVERS) {
      analyser.doubt = "its script starts more servers than the limit of " + MAX_SERVERS;
    }
    return analyser.verdict(scriptIndex, scriptIndex < container.command().size());
  }

  private Optional<Launch> verdict(int scriptIndex, boolean inCommand) {
    if (refusal != null) {
      return Optional.of(refusal);
    }
    if (doubt != null || servers.isEmpty()) {
      return Optional.ofNullable(doubt).map(Launch.Unsure::new);
    }
    EngineOptions all = EngineOptions.ofAll(servers);
    boolean mayCarryMore = all.obstacle().isPresent();
    if (servers.stream().map(EngineOptions::usersFlag).distinct().count() > 1
        || (hasUnknownArguments
            && all.usersFlag().isEmpty()
            && elsewhere.stream().anyMatch(AllReduceFlag::isMentionedIn))) {
      return Optional.of(new Launch.Unsure("its script decides on custom all-reduce by itself"));
    }
    if (engines.size() > 1) {
      return Optional.of(new Launch.Unsure("its script starts both " + Engines.names("and")));
    }
    if (hasUnknownArguments
        && elsewhere.stream()
            .anyMatch(
                text -> text.contains("--nnodes") || Parallelism.in(" " + text).nodes() != 1)) {
      all = all.withSeveralNodes();
    }
    return Optional.of(
        new Launch.Server(
            engines.iterator().next(),
            mayCarryMore ? all.withUnseenSettings() : all,
            Optional.of(new Launch.ScriptEdit(scriptIndex, inCommand, List.copyOf(offsets)))));
  }

  private void read(MappedText text, Scope scope, int depth) {
    Script script = Script.read(text, scope, budget);
    elsewhere.addAll(script.hiddenTexts());
    if (script.hiddenTexts().stream().anyMatch(Engines::mayStartServer)) {
      doubt = "its script has a server's command in a here-document, a variable or backquotes";
    }
    for (Call call : script.calls()) {
      List<String> words = call.words();
      if (!words.isEmpty()) {
        read(call, words, script, depth);
      }
    }
    for (WrittenFile file : script.writtenFiles()) {
      elsewhere.add(file.text());
      if (Engines.mayStartServer(file.text()) && (servers.isEmpty() || mayRun(script, file))) {
        doubt = "its script has a server's command in a here-document, a variable or backquotes";
      }
    }
  }

  /** Whether a command other than a server's names the file, and so may run it. */
  private static boolean mayRun(Script script, WrittenFile file) {
    String name = Wrappers.baseName(file.path()).replaceAll("[\"']", "");
    WorkBudget.spend(script.calls().size());
    return name.contains("$")
        || script.calls().stream()
            .map(Call::words)
            .filter(words -> !words.isEmpty() && EngineCommand.in(words).isEmpty())
            .filter(words -> !INERT_PROGRAMS.contains(words.getFirst()))
            .anyMatch(words -> words.stream().anyMatch(word -> word.contains(name)));
  }

  private void read(Call call, List<String> words, Script script, int depth) {
    int program = Wrappers.programIn(words);
    Optional<EngineCommand> engine = EngineCommand.in(words);
    OptionalInt innerScript = ShellCommand.scriptIn(words);
    boolean isEval = words.get(program).equals("eval");
    boolean namesServer = Engines.mayStartServer(String.join(" ", words));
    boolean canChange =
        !call.fragile()
            && words.subList(0, program + 1).stream().noneMatch(script.functions()::contains);
    boolean looksInside = namesServer && canChange && depth < MAX_SCRIPTS_IN_SCRIPTS;
    if (engine.isPresent() && engine.get().kind() == EngineCommand.Kind.NO_SERVER) {
      return;
    }
    if (engine.isPresent() && canChange) {
      addServer(engine.get(), call.fields(), words);
    } else if (isEval && looksInside) {
      read(Field.joined(call.fields().subList(program + 1, words.size())), call.scope(), depth + 1);
    } else if (innerScript.isPresent()
        && looksInside
        && !Wrappers.dropEnvironment(words.subList(0, program))) {
      // Exports are not tracked, so no variable is known in the inner script.
      var inner =
          new Scope(
              Map.of(),
              Map.of(),
              words.subList(innerScript.getAsInt() + 1, words.size()),
              AllReduceFlag.SCRIPT_VARIABLE);
      read(call.fields().get(innerScript.getAsInt()).text(), inner, depth + 1);
    } else {
      elsewhere.addAll(words);
      if ((namesServer && !INERT_PROGRAMS.contains(words.get(program)))
          || (words.getFirst().equals("alias")
              && words
                  .toString()
                  .matches("(?s).*(?:" + Engines.programs() + "|python)[\\d.]*=.*"))) {
        doubt = "its script starts a server in a way that cannot be changed safely";
      }
    }
  }

  private void addServer(EngineCommand command, List<Field> fields, List<String> words) {
    EngineOptions options = command.options(words);
    command
        .engine()
        .whyFlagIsUnsafe(command.kind(), options, annotated)
        .ifPresent(why -> refusal = why);
    engines.add(command.engine());
    servers.add(options);
    List<String> arguments = command.arguments(words);
    hasUnknownArguments |= arguments.stream().anyMatch(MappedText::hasUnknown);
    if (options.usersFlag().isPresent() || arguments.contains(String.valueOf(MappedText.FLAG))) {
      return;
    }
    OptionalInt gap =
        placesForFlag(arguments, command.kind() == EngineCommand.Kind.SERVE, options)
            .map(place -> fields.get(command.firstArgument() + place - 1).gapAfter())
            .filter(found -> found != MappedText.NOWHERE)
            .findFirst();
    gap.ifPresentOrElse(
        offsets::add,
        () ->
            doubt = options.obstacle().orElse("the server's command is not written in its script"));
  }

  /**
   * Returns the indices of the arguments before which the flag may be inserted, best first. The
   * best place is before any text that the manifest does not show. There, a user's negation in that
   * text wins over the flag, and a stray line end in it cannot separate the flag from the engine.
   */
  private static IntStream placesForFlag(
      List<String> arguments, boolean modelFirst, EngineOptions options) {
    int count = arguments.size();
    boolean hasModel =
        modelFirst
            && count > 0
            && !arguments.getFirst().startsWith("-")
            && arguments.getFirst().indexOf(MappedText.UNKNOWN_LIST) < 0;
    int firstUnknown =
        IntStream.range(hasModel ? 1 : 0, count)
            .filter(at -> MappedText.hasUnknown(arguments.get(at)))
            .findFirst()
            .orElse(count);
    if (arguments.contains("--")) {
      return IntStream.empty();
    }
    IntStream early =
        IntStream.iterate(firstUnknown, at -> at >= 0, at -> at - 1)
            .filter(
                at ->
                    at == count
                        || arguments.get(at).matches("(?s)--?[A-Za-z].*")
                        || (hasModel ? at == 1 : !modelFirst && at == 0));
    return options.obstacle().isPresent() ? early : IntStream.concat(early, IntStream.of(count));
  }
}
