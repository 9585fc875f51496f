package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.engine.EngineSpec;
import dev.gputopo.core.engine.Engines;
import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Tuning;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The rule for {@code --disable-custom-all-reduce}. The flag is delivered in one variable, chosen
 * by how the engine starts: a variable that is appended to plain arguments, one that a script
 * expands, or an embedded engine's pass-through variable.
 */
record FlagRule(Slot slot) implements EnvRule {
  private static final String FLAG = AllReduceFlag.OPTION;

  /** Which nodes decide on the flag. The flag matters only inside one tensor-parallel group. */
  private enum Scope {
    /** The tensor-parallel group lies in this container, or takes the flag from it. */
    OWN_NODE,
    /** The tensor-parallel group spans nodes, so the engine turns its kernel off by itself. */
    NONE,
    /** The command does not show where the group lies, so all ranks must agree. */
    WHOLE_REACH
  }

  static List<FlagRule> forEachRoute() {
    return Stream.concat(
            Stream.of(Slot.ENGINE_FLAG, Slot.SCRIPT_FLAG),
            Engines.ALL.stream()
                .flatMap(engine -> engine.passThroughVariable().stream())
                .map(Slot::of))
        .map(FlagRule::new)
        .toList();
  }

  @Override
  public Optional<String> atCreation(RuleContext container) {
    if (!slot.equals(routeOf(container)) || !isOurs(container)) {
      return Optional.empty();
    }
    if (container.user().hasExpandableSegments()) {
      return Optional.of(FLAG);
    }
    Scope scope = scopeOf(container);
    Optional<String> neutral = neutralValue(container);
    if (scope == Scope.OWN_NODE && neutral.isPresent()) {
      return neutral;
    }
    Predicate<TargetNode> needsIt = node -> !node.tuning().customAllReduce();
    // Without a stand-in, the argument cannot be removed at binding, so the flag is decided now.
    boolean needed =
        scope == Scope.OWN_NODE
            ? container.reach().any(needsIt)
            : container
                .peers()
                .flag(container.launch())
                .orElseGet(() -> scope == Scope.WHOLE_REACH && container.reach().all(needsIt));
    return needed ? Optional.of(FLAG) : Optional.empty();
  }

  @Override
  public Setting onNode(RuleContext container, TargetNode node, Map<Slot, String> created) {
    String value = valueOn(container, node, created);
    Tuning tuning = node.tuning();
    String why =
        whyNotByProfile(container, value.equals(FLAG))
            .orElseGet(
                () ->
                    "profile "
                        + tuning.profile().text()
                        + (tuning.customAllReduce()
                            ? " leaves custom all-reduce on"
                            : " turns custom all-reduce off"));
    if (slot.equals(Slot.SCRIPT_FLAG) && container.launch().kind() != LaunchSummary.Kind.SERVER) {
      return new Setting(value, "for a script to pass to the engine; " + why);
    }
    return new Setting(
        value,
        value.isEmpty() || value.equals(FLAG) ? why : why + "; this argument changes nothing");
  }

  @Override
  public void report(
      RuleContext container, TargetNode node, Map<Slot, String> values, Remarks remarks) {
    if (!slot.equals(routeOf(container))) {
      return;
    }
    LaunchSummary launch = container.launch();
    if (launch.flag().usersChoice().isPresent()) {
      remarks.notes().add("the command already decides on custom all-reduce");
    } else if (launch.kind() == LaunchSummary.Kind.SERVER && isOurs(container)) {
      whyNotByProfile(container, FLAG.equals(values.get(slot))).ifPresent(remarks.notes()::add);
    }
    Optional<String> unreached =
        node.tuning().customAllReduce() ? Optional.empty() : whyUnreached(container, values);
    unreached.ifPresent(remarks.unreached()::add);
    if (unreached.isEmpty() && launch.kind() == LaunchSummary.Kind.UNSURE) {
      remarks.notes().add("the command is unchanged because " + launch.flag().obstacle());
    }
  }

  @Override
  public void warn(RuleContext container, Map<Slot, String> created, Remarks remarks) {
    LaunchSummary.FlagRoute flag = container.launch().flag();
    boolean arrives =
        flag.usersChoice()
            .orElse(flag.handled() || (created.containsKey(slot) && flag.obstacle().isEmpty()));
    if (slot.equals(routeOf(container))
        && container.user().hasExpandableSegments()
        && container.launch().kind() != LaunchSummary.Kind.OTHER
        && !container.engineManagesAllReduce()
        && !arrives) {
      remarks
          .warnings()
          .add(
              "expandable_segments:True crashes custom all-reduce, and "
                  + FLAG
                  + " cannot be added");
    }
  }

  /**
   * Returns why the flag may not reach the engine on a node that needs it, and the step that would
   * fix that.
   */
  static Optional<String> whyUnreached(RuleContext container, Map<Slot, String> values) {
    LaunchSummary launch = container.launch();
    Slot route = routeOf(container);
    String start = "custom all-reduce stays on where it should be off, because ";
    Optional<Boolean> driversFlag =
        launch.startsRay() && launch.kind() != LaunchSummary.Kind.SERVER && container.gpus() > 1
            ? container.peers().driversFlag()
            : Optional.empty();
    if (driversFlag.isPresent()) {
      return Optional.of(
              start
                  + "this Ray worker takes the flag from a vLLM whose own node does not need it;"
                  + " add "
                  + FLAG
                  + " to that command, or keep the job on one kind of node")
          .filter(_ -> !driversFlag.get());
    }
    if (launch.kind() == LaunchSummary.Kind.OTHER
        || scopeOf(container) == Scope.NONE
        || container.gpus() < 2
        || launch.flag().usersChoice().isPresent()
        || launch.flag().handled()
        || container.engineManagesAllReduce()
        || container.user().holds(Slot.ENGINE_FLAG)
        || container.user().sets(route.variable(), FLAG)) {
      return Optional.empty();
    }

    if (container.user().holds(route)) {
      return Optional.of(
          start + "the container sets " + route.variable() + " itself; add " + FLAG + " to it");
    }
    if (!launch.flag().obstacle().isEmpty()) {
      return Optional.of(start + launch.flag().obstacle() + "; " + launch.flag().step());
    }
    return FLAG.equals(values.get(route))
        ? Optional.empty()
        : Optional.of(
            start
                + (scopeOf(container) == Scope.OWN_NODE
                    ? "that was decided before this node was in the pod's reach; recreate the pod"
                    : "its ranks must agree, and not every node that they could land on was known"
                        + " to need that; add "
                        + FLAG
                        + " to the command, or state its tensor-parallel size, or recreate the job"
                        + " with a node selector"));
  }

  static boolean isProvablyOff(RuleContext container, TargetNode node, Map<Slot, String> created) {
    Slot route = routeOf(container);
    return container.launch().kind() == LaunchSummary.Kind.SERVER
        && (created.containsKey(route)
            ? new FlagRule(route).valueOn(container, node, created).equals(FLAG)
            : container.launch().flag().usersChoice().orElse(false));
  }

  static Optional<Boolean> sharedWithGroup(RuleContext container, Map<Slot, String> values) {
    return container.isRank() && isOurs(container) && scopeOf(container) != Scope.OWN_NODE
        ? Optional.of(FLAG.equals(values.get(routeOf(container))))
        : Optional.empty();
  }

  private static Scope scopeOf(RuleContext container) {
    LaunchSummary launch = container.launch();
    // SGLang across nodes never gets here, as it is left alone.
    if (!container.spansNodes()
        || (launch.kind() == LaunchSummary.Kind.SERVER && !launch.readsVllmVariables())) {
      return Scope.OWN_NODE;
    }
    if (launch.kind() != LaunchSummary.Kind.SERVER) {
      return Scope.WHOLE_REACH;
    }
    int size = launch.parallelism().tensor();
    boolean drivesRay = launch.parallelism().drivesRay() || launch.startsRay();
    if ((drivesRay && container.gpus() > 1) || (size > 0 && container.gpus() % size == 0)) {
      return Scope.OWN_NODE;
    }
    return size > container.gpus() ? Scope.NONE : Scope.WHOLE_REACH;
  }

  private String valueOn(RuleContext container, TargetNode node, Map<Slot, String> created) {
    boolean needed =
        container.user().hasExpandableSegments()
            || (scopeOf(container) == Scope.OWN_NODE
                ? !node.tuning().customAllReduce()
                : FLAG.equals(created.get(slot))
                    || container.peers().flag(container.launch()).orElse(false));
    return needed ? FLAG : neutralValue(container).orElse(FLAG);
  }

  private static Optional<String> whyNotByProfile(RuleContext container, boolean off) {
    if (off && container.user().hasExpandableSegments()) {
      return Optional.of(
          "custom all-reduce is off because the container's expandable segments crash it");
    }
    Scope scope = scopeOf(container);
    if (scope == Scope.OWN_NODE) {
      return Optional.of(
              "custom all-reduce was decided at creation, when %s node that the pod could land on needed it off"
                  .formatted(off ? "some" : "no"))
          .filter(_ -> neutralValue(container).isEmpty());
    }
    if (off) {
      return Optional.of(
          "custom all-reduce is off for all ranks, as every node that they could land on needed"
              + " that, or a running rank has it off");
    }
    return Optional.of(
        scope == Scope.NONE
            ? "the tensor-parallel group spans nodes, where the engine turns custom all-reduce off"
                + " by itself"
            : "custom all-reduce is left on for all ranks, which must agree");
  }

  private static boolean isOurs(RuleContext container) {
    return container.launch().flag().usersChoice().isEmpty()
        && !container.engineManagesAllReduce()
        && !container.user().holds(Slot.ENGINE_FLAG);
  }

  /**
   * Returns the value that means "no flag". An empty argument is fatal, so plain arguments need a
   * stand-in.
   */
  private static Optional<String> neutralValue(RuleContext container) {
    return routeOf(container).equals(Slot.ENGINE_FLAG)
        ? container.launch().flag().standIn()
        : Optional.of("");
  }

  /**
   * Returns the slot that carries the flag. If no server is recognised, that is the script's
   * variable, which a launcher can pass on.
   */
  private static Slot routeOf(RuleContext container) {
    LaunchSummary launch = container.launch();
    if (launch.kind() == LaunchSummary.Kind.SERVER && launch.flag().script().isEmpty()) {
      return Slot.ENGINE_FLAG;
    }
    return launch
        .engine()
        .flatMap(EngineSpec::passThroughVariable)
        .map(Slot::of)
        .orElse(Slot.SCRIPT_FLAG);
  }
}
