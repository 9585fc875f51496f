package dev.gputopo.operator.mutation.drift;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.text.Excerpt;
import org.jspecify.annotations.Nullable;

/**
 * One thing that a restart would change in a container.
 *
 * @param name a variable, or {@code /dev/shm}
 * @param now null where it is not set, or set to no effect
 * @param afterRestart likewise
 */
public record Difference(
    String container, String name, @Nullable String now, @Nullable String afterRestart) {
  /** Gives "NCCL_P2P_LEVEL: NVL -> unset". */
  public String text() {
    return name
        + ": "
        + ("".equals(now) ? "empty" : Excerpt.line(requireNonNullElse(now, "unset")))
        + " -> "
        + requireNonNullElse(afterRestart, "unset");
  }
}
