package dev.gputopo.core.tuning.rule;

import static java.util.stream.Collectors.toSet;

import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Slot;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A variable of the policy's own. An empty value stands for none.
 *
 * @param byProfile its values in {@code spec.env}; empty where only node pools set it
 * @param byPool its values in the node pools, by the pool's name
 */
public record PolicyVariable(
    Slot slot, Map<Profile, String> byProfile, Map<String, String> byPool) {
  /** The pool wins over {@code spec.env}. The empty name stands for the nodes in no pool. */
  public String valueIn(String pool, Profile profile) {
    return byPool.getOrDefault(pool, byProfile.getOrDefault(profile, ""));
  }

  /** Returns every value that it has on some node of these pools. */
  Set<String> valuesIn(Collection<String> pools) {
    return pools.stream()
        .flatMap(pool -> Stream.of(Profile.values()).map(profile -> valueIn(pool, profile)))
        .collect(toSet());
  }
}
