package dev.gputopo.diagnosis.facts;

import dev.gputopo.core.engine.ContainerSpec;
import dev.gputopo.core.engine.InlineAssignments;
import dev.gputopo.core.tuning.Slot;
import java.util.Optional;

/** The variables that a container's manifest sets, in its {@code env} or in its command. */
record UserSettings(ContainerSpec container) {
  /** Returns whether the variable is set, under this name or one that counts as the same. */
  boolean holds(String name) {
    return Slot.of(name).names().stream()
        .anyMatch(one -> container.declares(one) || inline(one).isPresent());
  }

  /** Returns the variable's value, if the manifest shows it. */
  Optional<String> valueOf(String name) {
    return inline(name).or(() -> Optional.ofNullable(container.knownEnv().get(name)));
  }

  private Optional<String> inline(String name) {
    return InlineAssignments.valueOf(name, container.argv());
  }
}
