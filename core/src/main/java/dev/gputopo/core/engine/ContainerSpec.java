package dev.gputopo.core.engine;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.WorkBudget;
import dev.gputopo.core.shell.MappedText;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a container's manifest says about how it starts.
 *
 * @param env in order; a value that comes from elsewhere ({@code valueFrom}) is null
 */
public record ContainerSpec(
    String image, List<String> command, List<String> args, List<EnvEntry> env) {
  /** One entry of {@code env}. */
  public record EnvEntry(String name, @Nullable String value) {}

  public List<String> argv() {
    return Stream.concat(command.stream(), args.stream()).toList();
  }

  /** Returns the command and args as one text, without a script's comments. */
  public String commandLine() {
    String line = argv().stream().map(InlineAssignments::withoutComments).collect(joining(" "));
    WorkBudget.spend(line.length() / 8);
    return line;
  }

  public boolean declares(String name) {
    return env.stream().anyMatch(entry -> entry.name().equals(name));
  }

  /** The values that can be read off the manifest, as the kubelet will work them out. */
  public Map<String, String> knownEnv() {
    return resolveEnv(false);
  }

  /**
   * Works like {@link #knownEnv}, but a value that comes from elsewhere is replaced by a mark for
   * unknown text.
   */
  Map<String, String> markedEnv() {
    return resolveEnv(true);
  }

  /** The argv with known references expanded; the others stay as {@code $(NAME)}. */
  public List<String> expandedArgv() {
    var references = new VariableExpander();
    Map<String, String> known = knownEnv();
    return argv().stream().map(word -> references.expand(word, known)).toList();
  }

  /** Returns a copy of this container with one word of its argv replaced. */
  public ContainerSpec withWord(int index, String word) {
    var argv = new ArrayList<>(argv());
    argv.set(index, word);
    return new ContainerSpec(
        image,
        List.copyOf(argv.subList(0, command.size())),
        List.copyOf(argv.subList(command.size(), argv.size())),
        env);
  }

  private Map<String, String> resolveEnv(boolean marksUnknown) {
    var references = new VariableExpander();
    var known = new LinkedHashMap<String, String>();
    for (EnvEntry entry : env) {
      String value = entry.value();
      if (value != null) {
        known.put(entry.name(), references.expand(value, known));
      } else if (marksUnknown) {
        known.put(entry.name(), String.valueOf(MappedText.unknown(entry.name())));
      } else {
        known.remove(entry.name());
      }
    }
    return known;
  }
}
