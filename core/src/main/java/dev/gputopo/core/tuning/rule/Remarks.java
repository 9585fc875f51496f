package dev.gputopo.core.tuning.rule;

import java.util.LinkedHashSet;
import java.util.Set;

/**
 * What the rules have to say about one container.
 *
 * @param notes text for the pod's reason, where the outcome differs from the profile's
 * @param warnings the warnings for the person who creates the pod
 * @param unreached each setting that is needed and may not arrive, with the step that would fix it
 */
public record Remarks(Set<String> notes, Set<String> warnings, Set<String> unreached) {
  public static Remarks empty() {
    return new Remarks(new LinkedHashSet<>(), new LinkedHashSet<>(), new LinkedHashSet<>());
  }
}
