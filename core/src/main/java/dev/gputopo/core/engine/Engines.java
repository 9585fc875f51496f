package dev.gputopo.core.engine;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Every engine that gputopo knows. */
public final class Engines {

  public static final List<EngineSpec> ALL =
      List.of(
          new Vllm(),
          new Sglang(),
          new RayServe(),
          new KserveHuggingFace(),
          new Nim(),
          new EmbeddedVllm(),
          new TensorRtLlm());

  private static final Pattern PROGRAM =
      Pattern.compile(
          ALL.stream().flatMap(engine -> engine.program().stream()).collect(joining("|")),
          Pattern.CASE_INSENSITIVE);

  private static final Pattern SERVER =
      Pattern.compile(
          Stream.concat(
                  Stream.of("(?:" + PROGRAM + ")[\\s\\\\\"']++serve\\b", "api_server"),
                  ALL.stream()
                      .flatMap(engine -> engine.modules().entrySet().stream())
                      .filter(module -> module.getValue() != EngineCommand.Kind.SERVE)
                      .map(module -> module.getKey().replace(".", "\\.")))
              .collect(joining("|")));

  private Engines() {}

  /** Joins the names of the engines that have a program of their own. */
  static String names(String conjunction) {
    return ALL.stream()
        .filter(engine -> engine.program().isPresent())
        .map(EngineSpec::displayName)
        .collect(joining(" " + conjunction + " "));
  }

  /** The programs' names, as a regular expression. */
  static String programs() {
    return PROGRAM.pattern();
  }

  public static Optional<EngineSpec> byId(String id) {
    return ALL.stream().filter(engine -> engine.id().equals(id) && engine.hasFlag()).findAny();
  }

  /** The first engine whose program a text names, such as an image's name or a script. */
  public static Optional<EngineSpec> namedIn(String text) {
    Matcher name = PROGRAM.matcher(text);
    return name.find() ? byProgram(name.group().toLowerCase(Locale.ROOT)) : Optional.empty();
  }

  /** Whether a text that is not read as a command could start a server. */
  public static boolean mayStartServer(String text) {
    return SERVER.matcher(text).find();
  }

  static Optional<EngineSpec> byProgram(String name) {
    return ALL.stream().filter(engine -> engine.program().equals(Optional.of(name))).findAny();
  }
}
