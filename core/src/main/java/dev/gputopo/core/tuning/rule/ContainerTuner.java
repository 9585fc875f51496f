package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.tuning.AllocatorConf;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Tuning;
import dev.gputopo.core.tuning.Variables;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;

/** Runs the rules for one container. It reads nothing but its context, and changes nothing. */
public final class ContainerTuner {
  /**
   * A stand-in node without P2P. It is used for a pod with no known node in reach, which may later
   * land on such a node.
   */
  private static final TargetNode WITHOUT_P2P =
      new TargetNode(
          NodeShape.unusable("no such node exists yet"), new Tuning(Profile.NO_P2P, "", false, ""));

  private final RuleContext container;
  private final Map<Slot, EnvRule> rules;

  public ContainerTuner(RuleContext container) {
    this.container = container;
    rules = EnvRules.under(container.policy());
  }

  /** Returns the container's slots, each with the value that suits it wherever it lands. */
  public Map<Slot, String> atCreation(Remarks remarks) {
    var created = new LinkedHashMap<Slot, String>();
    rules.forEach(
        (slot, rule) -> {
          if (container.user().holds(slot)) {
            warnIfPeersDiffer(slot, remarks);
          } else {
            followingPeers(rule, remarks).ifPresent(value -> created.put(slot, value));
          }
        });
    // The policy may have dropped a variable that the other ranks still have.
    container
        .peers()
        .sharedSlots()
        .filter(
            slot -> !slot.isInFile() && !rules.containsKey(slot) && !container.user().holds(slot))
        .forEach(
            slot -> container.peers().injected(slot).ifPresent(value -> created.put(slot, value)));
    rules.values().forEach(rule -> rule.warn(container, created, remarks));
    if (container.user().mode().isEmpty()) {
      remarks.warnings().add("NVLINK_MODE is ignored; use auto, force_on, force_off or pcie_p2p");
    }
    return created;
  }

  /**
   * What holds on all nodes in a pod's reach.
   *
   * @param startingValues each slot's value if all nodes need the same, so that a missed binding
   *     costs nothing; otherwise its neutral value
   * @param complete whether the starting values are all that any of the nodes needs
   * @param unreached the settings that may not take effect on some node
   */
  public record WithinReach(
      Map<Slot, String> startingValues, boolean complete, Set<String> unreached) {}

  public WithinReach withinReach(Map<Slot, String> created) {
    var unreached = new LinkedHashSet<String>();
    var onEachNode = new ArrayList<Map<Slot, String>>();
    Reach reach = container.reach();
    for (TargetNode node : reach.nodes()) {
      onEachNode.add(valuesOf(onNode(node, created)));
      unreached.addAll(report(node, onEachNode.getLast()).unreached());
    }
    if (reach.all(node -> node.tuning().profile() == Profile.UNKNOWN)) {
      FlagRule.whyUnreached(container, valuesOf(onNode(WITHOUT_P2P, created)))
          .ifPresent(unreached::add);
    }
    Map<Slot, String> starting = reach.open() ? created : startingValues(created, onEachNode);
    return new WithinReach(
        starting,
        !reach.open() && onEachNode.stream().allMatch(values -> suffice(starting, values)),
        unreached);
  }

  /**
   * Whether a container has all that its node needs. Expandable segments only save memory, so it
   * may lack them.
   */
  public static boolean suffice(Map<Slot, String> has, Map<Slot, String> ofNode) {
    return has.keySet().equals(ofNode.keySet())
        && ofNode.entrySet().stream()
            .allMatch(
                wanted ->
                    wanted.getValue().equals(has.get(wanted.getKey()))
                        || (wanted.getKey().equals(Slot.ALLOCATOR)
                            && AllocatorConf.withoutExpandable(wanted.getValue())
                                .equals(has.get(Slot.ALLOCATOR))));
  }

  private Map<Slot, String> startingValues(
      Map<Slot, String> created, List<Map<Slot, String>> onEachNode) {
    var starting = new LinkedHashMap<>(created);
    onEachNode
        .getFirst()
        .forEach(
            (slot, first) -> {
              EnvRule rule = rules.get(slot);
              UnaryOperator<String> safePart =
                  value -> rule == null ? value : rule.startingValue(container, value);
              String value = safePart.apply(first);
              if (onEachNode.stream()
                  .allMatch(other -> value.equals(safePart.apply(other.getOrDefault(slot, ""))))) {
                starting.put(slot, value);
              }
            });
    return starting;
  }

  /** The value of each slot on the node. A slot that no rule knows any more keeps its value. */
  public Map<Slot, Setting> onNode(TargetNode node, Map<Slot, String> created) {
    var settings = new LinkedHashMap<Slot, Setting>();
    created.forEach(
        (slot, value) -> {
          if (!slot.isInFile()) {
            settings.put(slot, onNode(slot, value, node, created));
          }
        });
    if (created.containsKey(Slot.CONF_FILE) && rules.get(Slot.CONF_FILE) instanceof ConfFileRule) {
      settings.putAll(ConfFileRule.lines(container, node, created));
    }
    return settings;
  }

  private Setting onNode(Slot slot, String value, TargetNode node, Map<Slot, String> created) {
    EnvRule rule = rules.get(slot);
    Peers peers = container.peers();
    Optional<String> shared =
        (rule == null || rule instanceof PolicyVariableRule)
                && !peers.containers().isEmpty()
                && slot.mustAgreeBetweenRanks()
            ? peers
                .bound(slot)
                .or(() -> peers.usersOwn(slot).filter(value::equals))
                .filter(theirs -> !theirs.isEmpty() || Variables.mayBeEmpty(slot.variable()))
            : Optional.empty();
    if (shared.isPresent()) {
      return new Setting(shared.get(), Peers.REASON);
    }
    return rule == null
        ? new Setting(value, "the policy had this variable when the pod or its group was created")
        : rule.onNode(container, node, created);
  }

  /** Returns the remarks for a container that has these values on this node. */
  public Remarks report(TargetNode node, Map<Slot, String> values) {
    Remarks remarks = Remarks.empty();
    rules.values().forEach(rule -> rule.report(container, node, values, remarks));
    DeliveryChecks.report(container, node, rules, values, remarks);
    return remarks;
  }

  /** Returns whether the container has the flag, if the ranks of its group must agree on that. */
  public Optional<Boolean> groupFlag(Map<Slot, String> values) {
    return FlagRule.sharedWithGroup(container, values);
  }

  public static Map<Slot, String> valuesOf(Map<Slot, Setting> settings) {
    var values = new LinkedHashMap<Slot, String>();
    settings.forEach((slot, setting) -> values.put(slot, setting.value()));
    return values;
  }

  /**
   * Returns the slot's value at creation. A new rank copies the shared variables of the stored
   * ranks, even after a policy edit.
   */
  private Optional<String> followingPeers(EnvRule rule, Remarks remarks) {
    Slot slot = rule.slot();
    Peers peers = container.peers();
    Optional<String> own = rule.atCreation(container);
    if (peers.containers().isEmpty()
        || !slot.mustAgreeBetweenRanks()
        || !rule.concerns(container.launch())
        || peers.containers().stream().noneMatch(peer -> rule.concerns(peer.launch()))) {
      return own;
    }
    Optional<String> injected = peers.injected(slot);
    Optional<String> usersOwn = peers.usersOwn(slot);
    if (injected.isPresent() || usersOwn.isEmpty() || own.isEmpty()) {
      return injected;
    }
    Optional<String> known =
        usersOwn.filter(value -> !value.equals(UserVariables.UNKNOWN) && !value.isEmpty());
    if (!known.equals(own)) {
      remarks
          .warnings()
          .add(
              "another rank of its group sets %s itself, and ranks must agree, so it gets %s; set the variable on every rank or on none"
                  .formatted(
                      slot.variable(),
                      known.map(value -> "that rank's value, " + value).orElse("no value for it")));
    }
    return known;
  }

  private void warnIfPeersDiffer(Slot slot, Remarks remarks) {
    Optional<String> own = container.user().valueOf(slot.variable());
    if (own.isPresent() && slot.mustAgreeBetweenRanks()) {
      container
          .peers()
          .injected(slot)
          .or(() -> container.peers().injected(Slot.inFile(slot.variable())))
          .or(() -> container.peers().usersOwn(slot))
          .filter(theirs -> !theirs.equals(own.get()) && !theirs.equals(UserVariables.UNKNOWN))
          .ifPresent(
              theirs ->
                  remarks
                      .warnings()
                      .add(
                          "it sets %s=%s, but another rank of its group has %s, and ranks must agree; set the variable on every rank or on none"
                              .formatted(slot.variable(), own.get(), Excerpt.of(theirs))));
    }
  }
}
