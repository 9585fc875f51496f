package dev.gputopo.core.engine;

import java.util.Optional;

/**
 * What the tuning rules need to know of a container's command. It is small, whatever the size of
 * the command, so the operator can keep it for every pod.
 *
 * @param engine the engine that runs. For {@code UNSURE} it is the probable engine, and for {@code
 *     OTHER} it is an engine that has no flag
 * @param recognised whether an engine certainly runs
 * @param flag how the all-reduce flag can reach the engine
 * @param ownAllReduce the engine's all-reduce that the flag does not stop, unless the command turns
 *     it off
 * @param unseenSettings whether a config file or a launcher may hold more options
 * @param kvTransferOption the option that turns on a KV connector or disaggregation, or empty
 * @param toleratesExpandableSegments whether expandable segments are safe once custom all-reduce is
 *     off
 * @param startsRay whether it is a node of a Ray cluster
 * @param waitsForSsh whether it only runs sshd, as an MPI worker does
 */
public record LaunchSummary(
    Kind kind,
    Optional<EngineSpec> engine,
    boolean recognised,
    FlagRoute flag,
    Parallelism parallelism,
    Optional<OwnAllReduce> ownAllReduce,
    boolean unseenSettings,
    String kvTransferOption,
    boolean toleratesExpandableSegments,
    boolean startsRay,
    boolean waitsForSsh) {

  /** The cases of {@link Launch}. */
  public enum Kind {
    SERVER,
    EMBEDDED,
    UNSURE,
    OTHER
  }

  /**
   * How the flag can reach the engine.
   *
   * @param usersChoice true where the command turns custom all-reduce off, and false where on
   * @param handled whether a command that cannot be edited passes the flag or its variable on
   * @param standIn an argument that changes nothing, for where the flag is not wanted
   * @param script where the flag goes in a script; empty for plain arguments
   * @param obstacle why the flag may not arrive; empty where it does
   * @param step what the user can do about the obstacle
   */
  public record FlagRoute(
      Optional<Boolean> usersChoice,
      boolean handled,
      Optional<String> standIn,
      Optional<Launch.ScriptEdit> script,
      String obstacle,
      String step) {
    static FlagRoute indirect(boolean handled, Launch.Unsure gap) {
      return new FlagRoute(
          Optional.empty(), handled, Optional.empty(), Optional.empty(), gap.why(), gap.step());
    }
  }

  public static LaunchSummary of(ContainerSpec container, Optional<EngineSpec> annotated) {
    Launch launch = LaunchAnalyser.analyse(container, annotated);
    String line = container.commandLine();
    if (launch instanceof Launch.Server(var engine, var options, var script)) {
      return new LaunchSummary(
          Kind.SERVER,
          Optional.of(engine),
          true,
          new FlagRoute(options.usersFlag(), false, options.standIn(), script, "", ""),
          Parallelism.of(options),
          ownAllReduce(Optional.of(engine), container),
          options.hasUnseenSettings(),
          options.kvTransferOption().orElse(""),
          engine.toleratesExpandableSegments(options),
          KnownPrograms.startsRay(line),
          false);
    }
    Kind kind = Kind.OTHER;
    Optional<EngineSpec> engine =
        Engines.ALL.stream().filter(one -> one.isStartedBy(line)).findFirst();
    var gap = new Launch.Unsure("", "");
    if (launch instanceof Launch.Embedded(var host)) {
      kind = Kind.EMBEDDED;
      engine = Optional.of(host);
      if (!host.readsPassThrough(container.image())) {
        gap =
            new Launch.Unsure(
                host.displayName() + " runs vLLM in its own process",
                host.embeddedFlagStep().orElseThrow());
      }
    } else if (launch instanceof Launch.Unsure unsure) {
      kind = Kind.UNSURE;
      engine = annotated.or(() -> Engines.namedIn(line + " " + container.image()));
      gap = unsure;
    }
    boolean recognised =
        kind == Kind.EMBEDDED
            || (kind == Kind.UNSURE
                && (annotated.isPresent()
                    || Engines.mayStartServer(line)
                    || engine.filter(found -> found.isOwnImage(container.image())).isPresent()));
    return new LaunchSummary(
        kind,
        engine,
        recognised,
        FlagRoute.indirect(AllReduceFlag.isHandledIn(line), gap),
        Parallelism.in(line),
        ownAllReduce(engine.filter(found -> recognised || !found.hasFlag()), container),
        true,
        kind == Kind.OTHER ? "" : EngineOptions.kvTransferOptionIn(line).orElse(""),
        false,
        KnownPrograms.startsRay(line),
        KnownPrograms.waitsForSsh(line));
  }

  /**
   * Returns this summary for a container that is now known to start the engine from a mounted
   * script.
   */
  public LaunchSummary throughLauncher(EngineSpec started, boolean handlesFlag) {
    return kind == Kind.SERVER || kind == Kind.EMBEDDED
        ? this
        : new LaunchSummary(
            Kind.UNSURE,
            Optional.of(started),
            true,
            FlagRoute.indirect(
                handlesFlag || flag.handled(),
                new Launch.Unsure("a mounted script starts " + started.displayName())),
            parallelism,
            started.ownAllReduce(),
            true,
            kvTransferOption,
            false,
            startsRay,
            false);
  }

  /** Whether an engine's options say that it runs on several nodes. */
  public boolean engineSpansNodes() {
    return kind != Kind.OTHER && parallelism.nodes() != 1;
  }

  public boolean readsVllmVariables() {
    return engine.filter(EngineSpec::readsVllmVariables).isPresent();
  }

  private static Optional<OwnAllReduce> ownAllReduce(
      Optional<EngineSpec> engine, ContainerSpec container) {
    return engine
        .flatMap(EngineSpec::ownAllReduce)
        .filter(own -> !own.turnedOff().matcher(container.commandLine()).find());
  }
}
