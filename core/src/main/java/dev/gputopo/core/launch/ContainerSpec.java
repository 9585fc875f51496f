package dev.gputopo.core.launch;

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

  public boolean declares(String name) {
    return env.stream().anyMatch(entry -> entry.name().equals(name));
  }

  /** The values that can be read off the manifest, as the kubelet will work them out. */
  public Map<String, String> knownEnv() {
    var references = new References();
    var known = new LinkedHashMap<String, String>();
    for (EnvEntry entry : env) {
      String value = entry.value();
      if (value == null) {
        known.remove(entry.name());
      } else {
        known.put(entry.name(), references.expand(value, known));
      }
    }
    return known;
  }

  /** The argv with known references expanded; the others stay as {@code $(NAME)}. */
  public List<String> expandedArgv() {
    var references = new References();
    Map<String, String> known = knownEnv();
    return argv().stream().map(word -> references.expand(word, known)).toList();
  }
}
