package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Variables;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * {@code NCCL_CONF_FILE}, and the variables in the file that it names. An entry of {@code env} can
 * be made empty at binding, but not removed. A line of a file can. NCCL reads the file from 2.23,
 * and any variable of the user's wins over it.
 */
public record ConfFileRule() implements EnvRule {
  /**
   * The directory where the file's volume is mounted. It is at the root, because a mount below a
   * read-only mount fails.
   */
  public static final String DIRECTORY = "/gputopo-nccl";

  public static final String FILE = "nccl.conf";

  @Override
  public Slot slot() {
    return Slot.CONF_FILE;
  }

  @Override
  public Optional<String> atCreation(RuleContext container) {
    boolean needed =
        rules(container)
                .anyMatch(rule -> rule.needsFile(container) && !container.user().holds(rule.slot()))
            || container.peers().sharedSlots().anyMatch(Slot::isInFile);
    return needed && obstacle(container).isEmpty() ? Optional.of("") : Optional.empty();
  }

  @Override
  public Setting onNode(RuleContext container, TargetNode node, Map<Slot, String> created) {
    return lines(container, node, created).isEmpty()
        ? new Setting("", "no variable needs a file on this node")
        : new Setting(
            DIRECTORY + "/" + FILE,
            "the file holds the variables that must be unset on other nodes");
  }

  /** Returns the variables that have a value on the node, and no entry in {@code env}. */
  static Map<Slot, Setting> lines(
      RuleContext container, TargetNode node, Map<Slot, String> created) {
    var settings = new TreeMap<String, Setting>();
    container
        .peers()
        .sharedSlots()
        .filter(Slot::isInFile)
        .forEach(slot -> settings.put(slot.variable(), new Setting("", "")));
    rules(container)
        .filter(rule -> !rule.mayBeEmpty())
        .forEach(
            rule -> settings.put(rule.slot().variable(), rule.onNode(container, node, created)));
    var lines = new LinkedHashMap<Slot, Setting>();
    settings.forEach(
        (name, own) -> {
          Setting setting =
              container
                  .peers()
                  .finalValue(name)
                  .map(value -> new Setting(value, Peers.REASON))
                  .orElse(own);
          if (!setting.value().isEmpty()
              && !created.containsKey(Slot.of(name))
              && !container.user().has(name)) {
            lines.put(Slot.inFile(name), setting);
          }
        });
    return lines;
  }

  /** Says why the container cannot be given the file. */
  static Optional<String> obstacle(RuleContext container) {
    if (container.user().holds(Slot.CONF_FILE)
        || container.policy().variables().stream()
            .anyMatch(variable -> variable.slot().equals(Slot.CONF_FILE))) {
      return Optional.of(Variables.CONF_FILE + " is set already");
    }
    return Optional.of("the pod has a volume of that name or at that path")
        .filter(_ -> !container.mayMountConfFile());
  }

  private static Stream<PolicyVariableRule> rules(RuleContext container) {
    return container.policy().variables().stream()
        .map(variable -> new PolicyVariableRule(variable, Optional.empty()));
  }
}
