package dev.gputopo.core.tuning.rule;

import java.util.LinkedHashSet;
import java.util.Set;

/**
 * What the rules have to say about one container.
 *
 * @param notes where the outcome is not simply the profile's, for the pod's reason
 * @param warnings what the person who creates the pod should hear
 * @param unreached each setting that is needed and may not arrive, with the step that would fix it
 */
public record Remarks(Set<String> notes, Set<String> warnings, Set<String> unreached) {
  public static Remarks empty() {
    return new Remarks(new LinkedHashSet<>(), new LinkedHashSet<>(), new LinkedHashSet<>());
  }
}
