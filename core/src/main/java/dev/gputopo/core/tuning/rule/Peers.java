package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Variables;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The other ranks of a pod's group that are stored and have not ended, with their settings. */
public record Peers(Collection<Peer> containers) {
  public static final Peers NONE = new Peers(List.of());
  static final String REASON = "the group's other ranks have this value, and ranks must agree";

  /**
   * One tuned container of another rank.
   *
   * @param bound whether it has a node, and so keeps its values
   * @param flag whether it has the all-reduce flag; empty unless its group must agree on that
   */
  public record Peer(
      LaunchSummary launch,
      UserVariables user,
      Map<Slot, String> injected,
      boolean bound,
      Optional<Boolean> flag) {}

  /**
   * Returns the value that gputopo gave a rank, preferring a bound one. An empty value that is
   * harmful, as release 0.2.0 could set, counts as none.
   */
  Optional<String> injected(Slot slot) {
    return bound(slot)
        .or(
            () ->
                containers.stream()
                    .flatMap(peer -> Stream.ofNullable(peer.injected().get(slot)))
                    .findFirst())
        .filter(value -> !value.isEmpty() || Variables.mayBeEmpty(slot.variable()));
  }

  Optional<String> bound(Slot slot) {
    return containers.stream()
        .filter(Peer::bound)
        .flatMap(peer -> Stream.ofNullable(peer.injected().get(slot)))
        .findFirst();
  }

  /** Returns the value that a rank's author set, which may be {@link UserVariables#UNKNOWN}. */
  Optional<String> usersOwn(Slot slot) {
    return containers.stream()
        .flatMap(peer -> Stream.ofNullable(peer.user().values().get(slot.variable())))
        .findFirst();
  }

  /**
   * Returns a peer's value that can no longer change, for a variable that ranks must share. The
   * value is empty text if that peer does not have the variable.
   */
  Optional<String> finalValue(String variable) {
    Slot slot = Slot.of(variable);
    return containers.stream()
        .filter(peer -> slot.mustAgreeBetweenRanks())
        .filter(
            peer ->
                peer.bound()
                    || peer.user().has(variable)
                    || !(peer.injected().containsKey(slot)
                        || peer.injected().containsKey(Slot.CONF_FILE)))
        .map(
            peer ->
                peer.user()
                    .valueOf(variable)
                    .orElseGet(
                        () ->
                            peer.injected()
                                .getOrDefault(
                                    slot, peer.injected().getOrDefault(Slot.inFile(variable), ""))))
        .max(Comparator.naturalOrder());
  }

  /** Returns the variables that gputopo gave any rank, and that all ranks must share. */
  Stream<Slot> sharedSlots() {
    return containers.stream()
        .flatMap(peer -> peer.injected().keySet().stream())
        .filter(Slot::mustAgreeBetweenRanks)
        .distinct();
  }

  /**
   * Returns whether the peers have the flag, which is true if any of them has it. Engines and other
   * programs, such as trainers, are counted separately.
   */
  Optional<Boolean> flag(LaunchSummary own) {
    return containers.stream()
        .filter(
            peer ->
                (peer.launch().kind() == LaunchSummary.Kind.OTHER)
                    == (own.kind() == LaunchSummary.Kind.OTHER))
        .flatMap(peer -> peer.flag().stream())
        .max(Boolean::compare);
  }

  /**
   * Returns whether the bound vLLM that drives a Ray worker has the flag. Its workers get the flag
   * from it.
   */
  Optional<Boolean> driversFlag() {
    return containers.stream()
        .filter(
            peer ->
                peer.bound()
                    && peer.launch().kind() == LaunchSummary.Kind.SERVER
                    && peer.launch().readsVllmVariables())
        .map(
            peer ->
                peer.launch()
                    .flag()
                    .usersChoice()
                    .orElse(peer.injected().containsValue(AllReduceFlag.OPTION)))
        .min(Boolean::compare);
  }
}
