package dev.gputopo.core.tuning;

import java.util.stream.Stream;

/** The mode in force, and who set it. */
public record ModeChoice(Mode mode, String source) {
  /**
   * Picks the mode. A node's {@code ForceOff} always wins. Otherwise the first that is not {@code
   * Auto} wins, in the order pod, container, node, policy.
   */
  public static ModeChoice among(Mode node, Mode pod, Mode container, Mode policy) {
    var byNode = new ModeChoice(node, "the node's annotation");
    if (node == Mode.FORCE_OFF) {
      return byNode;
    }
    return Stream.of(
            new ModeChoice(pod, "the pod's annotation"),
            new ModeChoice(container, "the container's " + Variables.NVLINK_MODE),
            byNode)
        .filter(choice -> choice.mode() != Mode.AUTO)
        .findFirst()
        .orElseGet(() -> new ModeChoice(policy, "the policy"));
  }
}
