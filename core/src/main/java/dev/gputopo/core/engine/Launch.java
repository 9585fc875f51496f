package dev.gputopo.core.engine;

import java.util.List;
import java.util.Optional;

/** What a container's command is known to start. */
public sealed interface Launch {
  /** An engine's server to which the flag can be added. */
  record Server(EngineSpec engine, EngineOptions options, Optional<ScriptEdit> script)
      implements Launch {}

  /** An engine inside another program. Only variables reach it. */
  record Embedded(EngineSpec engine) implements Launch {}

  /**
   * A command that may start an engine, but to which nothing can safely be added.
   *
   * @param step what the user can do about it
   */
  record Unsure(String why, String step) implements Launch {
    Unsure(String why) {
      this(why, "pass $" + AllReduceFlag.SCRIPT_VARIABLE + " to the engine yourself");
    }
  }

  /** No sign of an engine's server. */
  record Other() implements Launch {}

  /**
   * The places in a shell script where the flag's variable is inserted. A server without a script
   * gets the flag as one more argument instead.
   *
   * @param word which word of the argv is the script
   * @param inCommand whether that word is in {@code command}, and not in {@code args}
   * @param offsets the ascending insertion offsets in that word; empty if the script already has
   *     the variable
   */
  record ScriptEdit(int word, boolean inCommand, List<Integer> offsets) {
    /** One line of the script that the edit changes. */
    public record Line(String before, String after) {}

    public ContainerSpec applyTo(ContainerSpec container) {
      return container.withWord(word, applyTo(container.argv().get(word)));
    }

    public String applyTo(String script) {
      return insert(script, 0, script.length());
    }

    public List<Line> changedLines(String script) {
      return offsets.stream()
          .map(offset -> script.lastIndexOf('\n', offset - 1) + 1)
          .distinct()
          .map(
              start -> {
                int newline = script.indexOf('\n', start);
                int end = newline < 0 ? script.length() : newline;
                return new Line(script.substring(start, end), insert(script, start, end));
              })
          .toList();
    }

    private String insert(String script, int start, int end) {
      var text = new StringBuilder(script.substring(start, end));
      offsets.reversed().stream()
          .filter(offset -> offset >= start && offset <= end)
          .forEach(offset -> text.insert(offset - start, " " + AllReduceFlag.SCRIPT_WORD));
      return text.toString();
    }
  }
}
