package dev.gputopo.core.tuning;

import dev.gputopo.core.topology.LowerCaseNamed;
import java.util.List;

/**
 * A variable that is declared when a pod is created, and given its value once the node is known.
 */
public enum Slot implements LowerCaseNamed {
  P2P_DISABLE(Variables.P2P_DISABLE),
  P2P_LEVEL(Variables.P2P_LEVEL),
  ALLOCATOR(Variables.ALLOCATOR),
  /** Also referred to by the engine's last argument, so it is never empty. */
  ENGINE_FLAG(Variables.ENGINE_FLAG);

  private final String variable;

  Slot(String variable) {
    this.variable = variable;
  }

  public String variable() {
    return variable;
  }

  /** The names that count as this one setting. */
  List<String> names() {
    return switch (this) {
      case P2P_DISABLE, P2P_LEVEL -> Variables.P2P_NAMES;
      case ALLOCATOR -> Variables.ALLOCATOR_NAMES;
      case ENGINE_FLAG -> List.of(variable);
    };
  }
}
