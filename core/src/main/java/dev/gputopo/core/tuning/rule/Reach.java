package dev.gputopo.core.tuning.rule;

import java.util.List;
import java.util.function.Predicate;

/**
 * The nodes that a pod can land on.
 *
 * @param nodes one node of each kind. If no node is in reach, this holds one unknown node
 * @param open whether the pod waits under a scheduling gate, or for its first node
 */
public record Reach(List<TargetNode> nodes, boolean open) {
  /**
   * An empty reach for use at binding, where only a variable that ranks must share looks beyond the
   * pod's own node.
   */
  public static final Reach NOT_NEEDED = new Reach(List.of(), true);

  public boolean any(Predicate<TargetNode> test) {
    return nodes.stream().anyMatch(test);
  }

  public boolean all(Predicate<TargetNode> test) {
    return !nodes.isEmpty() && nodes.stream().allMatch(test);
  }
}
