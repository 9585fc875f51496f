package dev.gputopo.operator.view;

import dev.gputopo.operator.model.PodInfo;
import java.util.Optional;

/** Finds the pod that a Binding is for, which the Binding does not carry. */
@FunctionalInterface
public interface PodFinder {
  /**
   * Empty where the pod is gone or cannot be one of ours.
   *
   * @param uid the Binding's; empty if its author left it out
   */
  Optional<PodInfo> toBeBound(String namespace, String name, String uid, String node);
}
