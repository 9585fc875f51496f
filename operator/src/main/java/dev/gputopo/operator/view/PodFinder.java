package dev.gputopo.operator.view;

import dev.gputopo.operator.model.PodInfo;
import java.util.Optional;

/** Finds the pod that a Binding is for, which the Binding does not carry. */
@FunctionalInterface
public interface PodFinder {
  /**
   * Returns empty if the pod is gone, or cannot be one that gputopo has tuned.
   *
   * @param uid the pod's UID from the Binding; empty if the Binding has none
   */
  Optional<PodInfo> toBeBound(String namespace, String name, String uid, String node);
}
