package dev.gputopo.core.tuning.rule;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.engine.OwnAllReduce;
import dev.gputopo.core.text.ShellWords;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Variables;
import java.util.Map;

/**
 * Finds what the injected variables will not reach: ranks that do not inherit them, and an engine's
 * own kernels.
 */
final class DeliveryChecks {
  private DeliveryChecks() {}

  static void report(
      RuleContext container,
      TargetNode node,
      Map<Slot, EnvRule> rules,
      Map<Slot, String> values,
      Remarks remarks) {
    container
        .launch()
        .ownAllReduce()
        .filter(own -> usesDistrustedP2p(own, container, node))
        .ifPresent(
            own ->
                remarks
                    .unreached()
                    .add(
                        "%s still uses P2P, which is not trusted here; %s"
                            .formatted(own.name(), own.step())));
    if (container.launch().waitsForSsh()) {
      behindSshd(node, values, remarks);
    }
    if (!container.launcher().values().isEmpty()) {
      inLauncher(container, node, rules, remarks);
    }
  }

  /**
   * A user who lists the flag's variable to be left alone has taken charge of the engine's
   * all-reduce.
   */
  private static boolean usesDistrustedP2p(
      OwnAllReduce own, RuleContext container, TargetNode node) {
    return container.gpus() > 1
        && container.launch().parallelism().tensor() != 1
        && node.tuning().lacksTrustedP2p()
        && (!own.needsHopper() || node.shape().has(NodeShape.Trait.HOPPER_OR_BLACKWELL))
        && !container.user().holds(Slot.ENGINE_FLAG);
  }

  private static void behindSshd(TargetNode node, Map<Slot, String> values, Remarks remarks) {
    String options =
        values.entrySet().stream()
            .filter(entry -> changesDefault(entry.getKey(), entry.getValue(), node))
            .map(
                entry ->
                    "-x "
                        + entry.getKey().variable()
                        + "="
                        + ShellWords.quote(entry.getValue())
                            .replaceFirst("^'([\\w.,:=^-]+)'$", "$1"))
            .collect(joining(" "));
    if (!options.isEmpty()) {
      remarks
          .unreached()
          .add(
              "ranks that mpirun starts through sshd do not inherit this container's variables;"
                  + " give mpirun "
                  + options);
    }
  }

  /**
   * Reports each needed variable that a mounted launcher sets itself. Such a variable counts as the
   * user's, so gputopo does not set it.
   */
  private static void inLauncher(
      RuleContext container, TargetNode node, Map<Slot, EnvRule> rules, Remarks remarks) {
    for (EnvRule rule : rules.values()) {
      Slot slot = rule.slot();
      if (container.launcher().holds(slot) && isNeeded(rule, container, node)) {
        String name =
            slot.names().stream().filter(container.launcher()::has).findFirst().orElseThrow();
        remarks
            .unreached()
            .add(
                "its mounted launcher sets %s itself, so the value for the node is not applied; remove that line from the launcher to have it tuned"
                    .formatted(name));
      }
    }
  }

  private static boolean isNeeded(EnvRule rule, RuleContext container, TargetNode node) {
    Slot slot = rule.slot();
    if (slot.names().equals(Variables.P2P_NAMES)) {
      return node.tuning().profile() != Profile.UNKNOWN;
    }
    return rule.atCreation(container)
        .map(created -> rule.onNode(container, node, Map.of(slot, created)).value())
        .filter(value -> changesDefault(slot, value, node))
        .isPresent();
  }

  /** On a full mesh, the NVLink level gives what NCCL's default gives. */
  private static boolean changesDefault(Slot slot, String value, TargetNode node) {
    return slot.isInEffect(value)
        && !slot.names().equals(Variables.FLAG_NAMES)
        && !(slot.equals(Slot.P2P_LEVEL) && node.tuning().profile() == Profile.NVLINK);
  }
}
