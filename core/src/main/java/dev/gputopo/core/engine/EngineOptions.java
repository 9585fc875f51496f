package dev.gputopo.core.engine;

import dev.gputopo.core.WorkBudget;
import dev.gputopo.core.shell.MappedText;
import java.util.ArrayList;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * An engine's arguments, read as its argparse reads them: a unique prefix stands for an option,
 * underscores equal dashes, and the last occurrence wins.
 *
 * @param obstacle why no option may be appended; empty if one may
 */
public record EngineOptions(List<Given> given, Optional<String> obstacle) {
  private static final String NEGATED_FLAG = "--no-disable-custom-all-reduce";
  private static final Pattern LITERAL = Pattern.compile("\\w[\\w.:-]{0,63}");
  private static final Pattern SWITCH =
      Pattern.compile(
          "--(?:enable-|disable-|no-|skip-|trust-remote-code|enforce-eager|headless).*");

  /** Options with one plain value, which can be repeated to no effect; with their aliases. */
  private static final List<List<String>> REPEATABLE =
      List.of(
          Parallelism.TENSOR,
          List.of("--dtype"),
          List.of("--port"),
          List.of("--host"),
          List.of("--max-model-len"),
          List.of("--gpu-memory-utilization"));

  /** KV connectors and disaggregation, which register GPU memory with another process. */
  private static final List<String> KV_TRANSFER =
      List.of(
          "--kv-transfer-config",
          "--kv-offloading-size",
          "--kv-offloading-backend",
          "--disaggregation-mode",
          "--enable-lmcache");

  /** One option as the user gave it; the value is empty where none follows. */
  public record Given(String name, String value) {
    boolean mayMean(String option) {
      return name.equals(option)
          || (name.startsWith("--") && name.length() > 3 && option.startsWith(name));
    }
  }

  /** With {@code modelFirst}, an unknown first word is taken for the model. */
  static EngineOptions parse(List<String> marked, boolean modelFirst) {
    List<String> words =
        marked.stream()
            .filter(word -> !word.equals(String.valueOf(MappedText.FLAG)))
            .map(word -> word.replace(String.valueOf(MappedText.UNKNOWN), "$(?)"))
            .toList();
    var given = new ArrayList<Given>();
    String obstacle = null;
    WorkBudget.spend(words.size() * 16L);
    for (int at = 0; at < words.size(); at++) {
      String word = words.get(at);
      if (word.equals("--")) {
        obstacle = "after `--` an added option would be read as a positional argument";
      } else if (word.startsWith("-")) {
        int equals = word.indexOf('=');
        String name = equals < 0 ? word : word.substring(0, equals);
        String next =
            at + 1 < words.size() && !words.get(at + 1).startsWith("-") ? words.get(at + 1) : "";
        // --kv-transfer-config.kv_role sets one key of that option.
        given.add(
            new Given(
                name.replace('_', '-').replaceFirst("\\..*", ""),
                equals < 0 ? next : word.substring(equals + 1)));
        obstacle = name.contains("$(") ? "an option's name is not in the manifest" : obstacle;
      }
      boolean isValue = at == 0 ? modelFirst : takesValue(words.get(at - 1));
      if (word.indexOf(MappedText.UNKNOWN_LIST) >= 0 || (word.startsWith("$(") && !isValue)) {
        obstacle = "one of its arguments is not in the manifest, and could be any option";
      }
    }
    return new EngineOptions(List.copyOf(given), Optional.ofNullable(obstacle));
  }

  static EngineOptions ofAll(List<EngineOptions> commands) {
    return new EngineOptions(
        commands.stream().flatMap(options -> options.given().stream()).toList(),
        commands.stream().flatMap(options -> options.obstacle().stream()).findFirst());
  }

  /**
   * Marks that a wrapper or a variable may supply more settings. They are treated like those of a
   * config file, which cannot be seen either.
   */
  EngineOptions withUnseenSettings() {
    return with(new Given("--config", ""));
  }

  EngineOptions withSeveralNodes() {
    return with(new Given("--nnodes", ""));
  }

  private EngineOptions with(Given more) {
    return new EngineOptions(Stream.concat(given.stream(), Stream.of(more)).toList(), obstacle);
  }

  /**
   * Returns true if the user turned custom all-reduce off, false if they turned it on, and empty if
   * they did neither.
   */
  public Optional<Boolean> usersFlag() {
    return last(List.of(AllReduceFlag.OPTION, NEGATED_FLAG))
        .map(option -> option.mayMean(AllReduceFlag.OPTION));
  }

  /**
   * Returns an argument that changes nothing, to take the flag's place where the flag is not
   * wanted.
   */
  public Optional<String> standIn() {
    // An option that is not given yet is preferred, because vLLM logs a warning for a repeated one.
    if (last(List.of("--dtype", "--config")).isEmpty()) {
      return Optional.of("--dtype=auto");
    }
    return REPEATABLE.stream()
        .flatMap(spellings -> last(spellings).stream())
        .filter(option -> LITERAL.matcher(option.value()).matches())
        .map(
            option ->
                option.name().replaceFirst("^-tp$", "--tensor-parallel-size")
                    + "="
                    + option.value())
        .findFirst();
  }

  /** The full name of an option that turns on a KV connector or disaggregation. */
  public Optional<String> kvTransferOption() {
    return KV_TRANSFER.stream().filter(option -> valueOf(option).isPresent()).findFirst();
  }

  /** Works like {@link #kvTransferOption}, for a command line that could not be parsed. */
  static Optional<String> kvTransferOptionIn(String commandLine) {
    return KV_TRANSFER.stream().filter(commandLine.replace('_', '-')::contains).findFirst();
  }

  /**
   * Returns the largest size given for the option, because a script may start several servers.
   * Returns 0 if any value is not a number.
   */
  OptionalInt largest(List<String> spellings) {
    IntSummaryStatistics sizes =
        given.stream()
            .filter(option -> spellings.stream().anyMatch(option::mayMean))
            .mapToInt(option -> Parallelism.count(option.value()))
            .summaryStatistics();
    return sizes.getCount() == 0
        ? OptionalInt.empty()
        : OptionalInt.of(sizes.getMin() == 0 ? 0 : sizes.getMax());
  }

  /** The last value of the option, which is empty text for a switch. */
  public Optional<String> valueOf(String option) {
    return last(List.of(option)).map(Given::value);
  }

  boolean has(Pattern names) {
    return given.stream().anyMatch(option -> names.matcher(option.name()).matches());
  }

  public boolean hasUnseenSettings() {
    return last(List.of("--config")).isPresent();
  }

  Optional<Given> last(List<String> spellings) {
    return given.reversed().stream()
        .filter(option -> spellings.stream().anyMatch(option::mayMean))
        .findFirst();
  }

  private static boolean takesValue(String word) {
    return word.startsWith("-")
        && !word.contains("=")
        && !SWITCH.matcher(word.replace('_', '-')).matches();
  }
}
