package dev.gputopo.operator.model;

import dev.gputopo.core.tuning.Slot;
import java.util.Map;
import java.util.Optional;

/**
 * What gputopo has put on a pod.
 *
 * @param group empty unless the pod is a rank
 * @param groupFlag whether the pod has the all-reduce flag, if the ranks of its group must agree on
 *     it; otherwise empty
 * @param clique the clique that the rank's node was in when it was bound, or empty
 * @param values for each container with slots, the value of each as the kubelet would read it
 * @param shmMounted whether the pod has gputopo's {@code /dev/shm}
 * @param gated whether the pod was created under a scheduling gate
 * @param ownTopology whether the pod or its gang had a topology constraint when the pod was created
 */
public record AppliedTuning(
    Step step,
    boolean audited,
    String policy,
    String group,
    Optional<Boolean> groupFlag,
    String clique,
    Map<String, Map<Slot, String>> values,
    boolean shmMounted,
    boolean gated,
    boolean ownTopology) {

  public static final AppliedTuning NONE =
      new AppliedTuning(
          Step.NONE, false, "", "", Optional.empty(), "", Map.of(), false, false, false);

  /** The last step of admission that the pod went through. */
  public enum Step {
    NONE,
    CREATION,
    BINDING
  }

  public boolean isSettled() {
    return step == Step.BINDING;
  }

  public Map<Slot, String> valuesOf(String container) {
    return values.getOrDefault(container, Map.of());
  }
}
