package dev.gputopo.core.tuning.rule;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.engine.ContainerSpec;
import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.ShellWords;
import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.tuning.AllocatorConf;
import dev.gputopo.core.tuning.GpuDemand;
import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.ModeChoice;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.core.tuning.P2pTrust;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Tuning;
import dev.gputopo.core.tuning.TuningRules;
import dev.gputopo.core.tuning.Variables;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What {@code gputopo env} prints: the webhook's rules, for one command on this machine.
 *
 * @param script POSIX shell, for {@code eval}
 * @param summary one line for people
 */
public record ShellEnvironment(String script, String summary) {
  private static final TuningRules RULES =
      new TuningRules(P2pTrust.VERIFIED, null, "set NVLINK_MODE=pcie_p2p to use it");

  /** The command that stands in where none is given. */
  private static final List<String> PLAIN_VLLM = List.of("vllm", "serve");

  /** What the rules give one command on one machine. */
  private record Outcome(Tuning tuning, Map<Slot, String> values, List<String> remarks) {
    String summary(boolean customAllReduce, List<String> more) {
      return Stream.concat(
              Stream.of(
                  "%s, custom all-reduce %s: %s"
                      .formatted(
                          tuning.profile().text(),
                          customAllReduce ? "on" : "off",
                          tuning.reason())),
              more.stream())
          .collect(joining("; "));
    }
  }

  /**
   * Reads NVLINK_MODE. Unset and empty both mean {@code auto}, because Compose passes an unset
   * variable on as empty.
   */
  public static Mode modeFrom(Map<String, String> environment) {
    String value = environment.getOrDefault(Variables.NVLINK_MODE, "").strip();
    return Arrays.stream(Mode.values())
        .filter(mode -> mode.variableValue().equals(value.isEmpty() ? "auto" : value))
        .findAny()
        .orElseThrow(
            () ->
                new BadInputException(
                    "NVLINK_MODE is %s; use auto, force_on, force_off or pcie_p2p"
                        .formatted(Excerpt.of(value))));
  }

  /** {@code gpus} is 0 where a forced mode made it unnecessary to read the machine. */
  public static ShellEnvironment of(
      NodeShape node, int gpus, List<String> command, Map<String, String> environment) {
    // The shell has expanded the words already, so Kubernetes' $(NAME) must not apply to them.
    List<String> argv =
        (command.isEmpty() ? PLAIN_VLLM : command)
            .stream().map(word -> word.replace("$", "$$")).toList();
    LaunchSummary launch =
        LaunchSummary.of(new ContainerSpec("", argv, List.of(), List.of()), Optional.empty());
    Mode mode = modeFrom(environment);
    boolean alone = mode == Mode.AUTO && gpus < 2 && !launch.engineSpansNodes();
    Tuning tuning =
        alone
            ? new Tuning(Profile.NO_P2P, "", false, gpus == 0 ? "no GPU was found" : "one GPU")
            : RULES.decide(
                node,
                new GpuDemand(gpus, launch.parallelism().tensor(), false, Set.of(node.vendor())),
                new ModeChoice(mode, Variables.NVLINK_MODE));
    var target = new TargetNode(node, tuning);
    if (command.isEmpty()) {
      return withoutCommand(run(launch, UserVariables.NONE, gpus, target), environment);
    }
    return alone
        ? new ShellEnvironment(
            script(true, false, Map.of()), tuning.reason() + ", so nothing is changed")
        : withCommand(run(launch, usersVariables(command, environment), gpus, target), launch);
  }

  private static Outcome run(LaunchSummary launch, UserVariables user, int gpus, TargetNode node) {
    var tuner =
        new ContainerTuner(RuleContext.outsideCluster(launch, user, Math.max(gpus, 2), node));
    Remarks atStart = Remarks.empty();
    Map<Slot, String> values =
        ContainerTuner.valuesOf(tuner.onNode(node, tuner.atCreation(atStart)));
    Remarks onNode = tuner.report(node, values);
    return new Outcome(
        node.tuning(),
        values,
        Stream.of(onNode.notes(), atStart.warnings(), onNode.unreached())
            .flatMap(Set::stream)
            .toList());
  }

  private static ShellEnvironment withCommand(Outcome outcome, LaunchSummary launch) {
    // For an unknown program the flag is offered, and the caller decides whether to pass it on.
    boolean off =
        launch
            .flag()
            .usersChoice()
            .orElse(
                outcome.values().containsValue(AllReduceFlag.OPTION)
                    && (launch.kind() == LaunchSummary.Kind.SERVER || !launch.recognised()));
    return new ShellEnvironment(
        script(!off, off && launch.flag().usersChoice().isEmpty(), outcome.values()),
        outcome.summary(!off, outcome.remarks()));
  }

  /**
   * Builds the output when no command is given. It replaces stale P2P variables, as do the
   * detection scripts that this form replaces.
   */
  private static ShellEnvironment withoutCommand(Outcome outcome, Map<String, String> environment) {
    Tuning tuning = outcome.tuning();
    Predicate<String> isSet = name -> !environment.getOrDefault(name, "").isBlank();
    var script = new StringBuilder(export("_NVLINK_ENABLED", tuning.customAllReduce() ? "1" : "0"));
    var values = new LinkedHashMap<>(outcome.values());
    if (tuning.profile() == Profile.PCIE_P2P && isSet.test(Variables.P2P_LEVEL)) {
      values.put(Slot.P2P_LEVEL, environment.getOrDefault(Variables.P2P_LEVEL, ""));
    }
    for (Slot slot :
        tuning.profile() == Profile.UNKNOWN
            ? List.<Slot>of()
            : List.of(Slot.P2P_DISABLE, Slot.P2P_LEVEL)) {
      String value = values.getOrDefault(slot, "");
      script.append(
          slot.isInEffect(value)
              ? export(slot.variable(), value)
              : "unset " + slot.variable() + "\n");
    }
    for (Slot slot : List.of(Slot.of(NcclSetting.NVLS_ENABLE), Slot.CUMEM, Slot.ALLOCATOR)) {
      String value = values.getOrDefault(slot, "");
      if (!value.isEmpty() && slot.names().stream().noneMatch(isSet)) {
        script.append(export(slot.variable(), value));
      }
    }
    var changed = new ArrayList<String>();
    for (String name : Variables.ALLOCATOR_NAMES.stream().filter(isSet).toList()) {
      String value = environment.getOrDefault(name, "");
      String safe = tuning.customAllReduce() ? AllocatorConf.withoutExpandable(value) : value;
      script.append(export(name, safe));
      if (!safe.equals(value)) {
        changed.add(name);
      }
    }
    return new ShellEnvironment(
        script.toString(),
        outcome.summary(
            tuning.customAllReduce(),
            changed.isEmpty()
                ? List.of()
                : List.of(
                    "removed expandable_segments:True from %s, as it crashes custom all-reduce"
                        .formatted(String.join(" and ", changed)))));
  }

  /**
   * Returns the variables that the user set. Empty ones are ignored, because Compose passes an
   * unset variable on as empty. The flag's variables are ignored, because they are gputopo's own
   * output.
   */
  private static UserVariables usersVariables(
      List<String> command, Map<String, String> environment) {
    var set = new HashMap<>(environment);
    set.entrySet()
        .removeIf(
            entry -> entry.getValue().isBlank() || Variables.FLAG_NAMES.contains(entry.getKey()));
    return UserVariables.assignedIn(command).over(UserVariables.of(set));
  }

  private static String script(
      boolean customAllReduce, boolean addsFlag, Map<Slot, String> values) {
    return export("_NVLINK_ENABLED", customAllReduce ? "1" : "0")
        + export(AllReduceFlag.SCRIPT_VARIABLE, addsFlag ? AllReduceFlag.OPTION : "")
        + values.entrySet().stream()
            .filter(
                entry ->
                    entry.getKey().isInEffect(entry.getValue())
                        && !Variables.FLAG_NAMES.contains(entry.getKey().variable()))
            .map(entry -> export(entry.getKey().variable(), entry.getValue()))
            .collect(joining());
  }

  private static String export(String name, String value) {
    return "export " + name + "=" + ShellWords.quote(value) + "\n";
  }
}
