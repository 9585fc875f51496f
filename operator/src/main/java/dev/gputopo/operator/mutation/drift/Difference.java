package dev.gputopo.operator.mutation.drift;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.text.Excerpt;
import org.jspecify.annotations.Nullable;

/**
 * One thing that a restart would change in a container.
 *
 * @param name a variable, or {@code /dev/shm}
 * @param now the current value; null if it is not set or has no effect
 * @param afterRestart the value after a restart; null if it would not be set or would have no
 *     effect
 */
public record Difference(
    String container, String name, @Nullable String now, @Nullable String afterRestart) {
  /** Returns text such as "NCCL_P2P_LEVEL: NVL -> unset". */
  public String text() {
    return name
        + ": "
        + ("".equals(now) ? "empty" : Excerpt.line(requireNonNullElse(now, "unset")))
        + " -> "
        + requireNonNullElse(afterRestart, "unset");
  }
}
