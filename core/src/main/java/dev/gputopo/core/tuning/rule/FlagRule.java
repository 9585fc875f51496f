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
import java.util.stream.Stream;

/**
 * {@code --disable-custom-all-reduce}. It travels in one variable, which depends on how the engine
 * is started: one that is appended to plain arguments, one for a script to expand, or an embedded
 * engine's own pass-through variable.
 */
record FlagRule(Slot slot) implements EnvRule {
  private static final String FLAG = AllReduceFlag.OPTION;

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
    Optional<String> neutral = neutralValue(container);
    if (neutral.isPresent()
        && (!container.spansNodes()
            || (container.reach().open() && container.peers().flag().isEmpty()))) {
      return neutral;
    }
    // Ranks must agree, and an argument with no stand-in cannot be taken back.
    boolean needed =
        container
            .peers()
            .flag()
            .orElseGet(() -> container.reach().any(node -> !node.tuning().customAllReduce()));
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

  /** For a node that needs the flag: why it may not arrive, and the step that would fix that. */
  static Optional<String> whyUnreached(RuleContext container, Map<Slot, String> values) {
    LaunchSummary launch = container.launch();
    Slot route = routeOf(container);
    if (launch.kind() == LaunchSummary.Kind.OTHER
        || container.gpus() < 2
        || launch.flag().usersChoice().isPresent()
        || launch.flag().handled()
        || container.engineManagesAllReduce()
        || container.user().holds(Slot.ENGINE_FLAG)
        || container.user().sets(route.variable(), FLAG)) {
      return Optional.empty();
    }
    String start = "custom all-reduce stays on where it should be off, because ";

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
                + "that was decided before this node was in the pod's reach; recreate the "
                + (container.isRank() ? "job" : "pod"));
  }

  static boolean isProvablyOff(RuleContext container, TargetNode node, Map<Slot, String> created) {
    Slot route = routeOf(container);
    return container.launch().kind() == LaunchSummary.Kind.SERVER
        && (created.containsKey(route)
            ? new FlagRule(route).valueOn(container, node, created).equals(FLAG)
            : container.launch().flag().usersChoice().orElse(false));
  }

  static Optional<Boolean> groupDecision(
      RuleContext container, Map<Slot, String> values, boolean nodeIsKnown) {
    String value = values.get(routeOf(container));
    boolean waitsForNode = value != null && !value.equals(FLAG) && !nodeIsKnown;
    return container.isRank() && isOurs(container) && !waitsForNode
        ? Optional.of(FLAG.equals(value))
        : Optional.empty();
  }

  private String valueOn(RuleContext container, TargetNode node, Map<Slot, String> created) {
    boolean needed =
        FLAG.equals(created.get(slot))
            || container.peers().flag().orElse(!node.tuning().customAllReduce());
    return needed ? FLAG : neutralValue(container).orElse(FLAG);
  }

  private static Optional<String> whyNotByProfile(RuleContext container, boolean off) {
    if (off && container.user().hasExpandableSegments()) {
      return Optional.of(
          "custom all-reduce is off because the container's expandable segments crash it");
    }
    return container.spansNodes() || neutralValue(container).isEmpty()
        ? Optional.of(
            "custom all-reduce was decided %s, when %s node that the pod could land on needed it off"
                .formatted(
                    container.spansNodes() ? "once for all ranks" : "at creation",
                    off ? "some" : "no"))
        : Optional.empty();
  }

  private static boolean isOurs(RuleContext container) {
    return container.launch().flag().usersChoice().isEmpty()
        && !container.engineManagesAllReduce()
        && !container.user().holds(Slot.ENGINE_FLAG);
  }

  /** An empty argument is fatal, so plain arguments need a stand-in. */
  private static Optional<String> neutralValue(RuleContext container) {
    return routeOf(container).equals(Slot.ENGINE_FLAG)
        ? container.launch().flag().standIn()
        : Optional.of("");
  }

  /** Where no server is in sight, the script's variable is offered to whatever starts one. */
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
