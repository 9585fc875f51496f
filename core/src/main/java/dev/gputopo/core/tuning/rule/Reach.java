package dev.gputopo.core.tuning.rule;

import java.util.List;
import java.util.function.Predicate;

/**
 * The nodes that a pod can land on.
 *
 * @param nodes one for each kind of node. With none in reach, a node of which nothing is known
 * @param open whether the pod waits under a scheduling gate, or for its first node
 */
public record Reach(List<TargetNode> nodes, boolean open) {
  /** At binding, only a variable that ranks must share looks beyond the pod's own node. */
  public static final Reach NOT_NEEDED = new Reach(List.of(), true);

  public boolean any(Predicate<TargetNode> test) {
    return nodes.stream().anyMatch(test);
  }

  public boolean all(Predicate<TargetNode> test) {
    return !nodes.isEmpty() && nodes.stream().allMatch(test);
  }
}
