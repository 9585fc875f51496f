package dev.gputopo.core.engine;

import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/** Works out whether a container starts an engine's server, and how the flag can reach it. */
public final class LaunchAnalyser {
  private static final Launch NO_ARGS =
      new Launch.Unsure("it has no args, and adding one would discard the image's CMD");

  private LaunchAnalyser() {}

  /**
   * Analyses the container's command. By annotating an engine, the user states that an unknown
   * program passes its arguments on to that engine or, for an embedded engine, runs it.
   */
  public static Launch analyse(ContainerSpec container, Optional<EngineSpec> annotated) {
    if (annotated.flatMap(EngineSpec::embeddedFlagStep).isPresent()) {
      return new Launch.Embedded(annotated.orElseThrow());
    }
    List<String> argv = container.expandedArgv();
    Optional<EngineSpec> entrypoint =
        Engines.ALL.stream()
            .filter(
                engine -> container.command().isEmpty() && engine.isEntrypointOf(container.image()))
            .findAny();
    if (entrypoint.isPresent()) {
      return argv.isEmpty() ? NO_ARGS : inArgv(entrypoint.get(), EngineOptions.parse(argv, true));
    }
    Optional<EngineCommand> command = EngineCommand.in(argv);
    if (command.isPresent()) {
      return direct(command.get(), argv, annotated.isPresent());
    }
    OptionalInt script = ShellCommand.scriptIn(argv);
    if (script.isPresent()) {
      Optional<Launch> found =
          Wrappers.dropEnvironment(argv.subList(0, Wrappers.programIn(argv)))
              ? Optional.empty()
              : ScriptAnalyser.analyse(container, script.getAsInt(), annotated.isPresent());
      return found.orElseGet(
          () ->
              withoutServer(
                  container, annotated, "its shell script shows no server that can be changed"));
    }
    if (annotated.isPresent()) {
      List<String> arguments =
          container.command().isEmpty()
              ? argv
              : argv.subList(Wrappers.programIn(argv) + 1, argv.size());
      return argv.isEmpty()
          ? NO_ARGS
          : inArgv(annotated.get(), EngineOptions.parse(arguments, true).withUnseenSettings());
    }
    return withoutServer(
        container, annotated, "its command is not a known way to start " + Engines.names("or"));
  }

  private static Launch direct(EngineCommand command, List<String> argv, boolean annotated) {
    if (command.kind() == EngineCommand.Kind.NO_SERVER) {
      return new Launch.Other();
    }
    EngineOptions options = command.options(argv);
    return command
        .engine()
        .whyFlagIsUnsafe(command.kind(), options, annotated)
        .map(Launch.class::cast)
        .orElseGet(() -> inArgv(command.engine(), options));
  }

  private static Launch withoutServer(
      ContainerSpec container, Optional<EngineSpec> annotated, String why) {
    String commandLine = container.commandLine();
    // Training images often have an engine in their name, because reinforcement learning uses it
    // for rollouts.
    if (annotated.isEmpty()
        && KnownPrograms.startsTraining(commandLine)
        && !Engines.mayStartServer(commandLine)) {
      return new Launch.Other();
    }
    for (EngineSpec engine : Engines.ALL) {
      if (engine.isEmbeddedIn(container)) {
        return new Launch.Embedded(engine);
      }
    }
    return annotated.isPresent()
            || Engines.namedIn(container.image() + " " + String.join(" ", container.expandedArgv()))
                .isPresent()
        ? new Launch.Unsure(why)
        : new Launch.Other();
  }

  private static Launch inArgv(EngineSpec engine, EngineOptions options) {
    return options
        .obstacle()
        .<Launch>map(Launch.Unsure::new)
        .orElseGet(() -> new Launch.Server(engine, options, Optional.empty()));
  }
}
