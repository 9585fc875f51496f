package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Tuning;
import dev.gputopo.core.tuning.UserVariables;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Runs the rules for one container. It reads nothing but its context, and changes nothing. */
public final class ContainerTuner {
  /** Stands for the node that a pod with none in reach may come to land on. */
  private static final TargetNode WITHOUT_P2P =
      new TargetNode(
          NodeShape.unusable("no such node exists yet"), new Tuning(Profile.NO_P2P, "", false, ""));

  private static final String FOLLOWS_PEERS =
      "the group's living ranks have this value, and ranks must agree";

  private final RuleContext container;
  private final Map<Slot, EnvRule> rules;

  public ContainerTuner(RuleContext container) {
    this.container = container;
    rules = EnvRules.under(container.policy());
  }

  /** The container's slots, each with the value that it has until the node is known. */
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
    // The policy may have dropped a variable that the living ranks still have.
    container
        .peers()
        .sharedSlots()
        .filter(slot -> !rules.containsKey(slot) && !container.user().holds(slot))
        .forEach(slot -> created.put(slot, container.peers().injected(slot).orElseThrow()));
    rules.values().forEach(rule -> rule.warn(container, created, remarks));
    if (container.user().mode().isEmpty()) {
      remarks.warnings().add("NVLINK_MODE is ignored; use auto, force_on, force_off or pcie_p2p");
    }
    return created;
  }

  /** What may not arrive on some node in the pod's reach. */
  public Set<String> unreachedWithinReach(Map<Slot, String> created) {
    var unreached = new LinkedHashSet<String>();
    Reach reach = container.reach();
    for (TargetNode node : reach.nodes()) {
      unreached.addAll(report(node, valuesOf(onNode(node, created))).unreached());
    }
    if (reach.all(node -> node.tuning().profile() == Profile.UNKNOWN)) {
      FlagRule.whyUnreached(container, valuesOf(onNode(WITHOUT_P2P, created)))
          .ifPresent(unreached::add);
    }
    return unreached;
  }

  /** The value of each slot on the node. A slot that no rule knows any more keeps its value. */
  public Map<Slot, Setting> onNode(TargetNode node, Map<Slot, String> created) {
    var settings = new LinkedHashMap<Slot, Setting>();
    created.forEach(
        (slot, value) -> {
          EnvRule rule = rules.get(slot);
          Optional<String> shared =
              slot.mustAgreeBetweenRanks() && (rule == null || rule instanceof PolicyVariableRule)
                  ? container
                      .peers()
                      .settled(slot)
                      .or(() -> container.peers().usersOwn(slot).filter(value::equals))
                  : Optional.empty();
          settings.put(
              slot,
              shared.isPresent()
                  ? new Setting(shared.get(), FOLLOWS_PEERS)
                  : rule == null
                      ? new Setting(
                          value,
                          "the policy had this variable when the pod or its group was created")
                      : rule.onNode(container, node, created));
        });
    return settings;
  }

  /** What there is to say about a container that has these values on this node. */
  public Remarks report(TargetNode node, Map<Slot, String> values) {
    Remarks remarks = Remarks.empty();
    rules.values().forEach(rule -> rule.report(container, node, values, remarks));
    DeliveryChecks.report(container, node, rules, values, remarks);
    return remarks;
  }

  /**
   * The container's part in its group's decision on the flag. Empty while that waits for a node.
   */
  public Optional<Boolean> groupFlag(Map<Slot, String> values, boolean nodeIsKnown) {
    return FlagRule.groupDecision(container, values, nodeIsKnown);
  }

  public static Map<Slot, String> valuesOf(Map<Slot, Setting> settings) {
    var values = new LinkedHashMap<Slot, String>();
    settings.forEach((slot, setting) -> values.put(slot, setting.value()));
    return values;
  }

  /** For a variable that ranks must share, the living ranks decide, also after a policy edit. */
  private Optional<String> followingPeers(EnvRule rule, Remarks remarks) {
    Slot slot = rule.slot();
    Peers peers = container.peers();
    Optional<String> own = rule.atCreation(container);
    if (!slot.mustAgreeBetweenRanks()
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
    if (slot.mustAgreeBetweenRanks() && own.isPresent()) {
      container
          .peers()
          .injected(slot)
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
