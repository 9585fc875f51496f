package dev.gputopo.operator.model;

import java.util.List;
import java.util.Optional;

/**
 * What the operator keeps of a pod that has not ended.
 *
 * @param node empty until it is bound
 * @param policy the policy that was picked at creation, or empty
 * @param model empty where the pod is past a limit of admission, or too large for the operator's
 *     cache
 */
public record PodInfo(
    String namespace,
    String name,
    String uid,
    String node,
    boolean terminating,
    String policy,
    Stage stage,
    Optional<PodModel> model) {

  /** How far tuning has come. */
  public enum Stage {
    /** The pod has no node yet, or admission did not change it at creation. */
    UNCOUNTED,
    TUNED,
    AUDITED,
    MISSED;

    public static Stage of(AppliedTuning applied, String node) {
      if (node.isEmpty() || applied.step() == AppliedTuning.Step.NONE) {
        return UNCOUNTED;
      }
      return applied.audited() ? AUDITED : applied.isSettled() ? TUNED : MISSED;
    }
  }

  public AppliedTuning applied() {
    return model.map(PodModel::applied).orElse(AppliedTuning.NONE);
  }

  /** Returns the ID of the pod's group, or an empty string if the pod is not a rank. */
  public String group() {
    return applied().group();
  }

  /** Returns the parts of the model, which the pods of one workload share. */
  public List<?> sharedParts() {
    return model
        .<List<?>>map(
            found ->
                List.of(
                    found.labels(),
                    found.options(),
                    found.controllerGroup(),
                    found.constraints(),
                    found.containers(),
                    found.applied()))
        .orElse(List.of());
  }

  public PodInfo withoutModel() {
    return new PodInfo(namespace, name, uid, node, terminating, policy, stage, Optional.empty());
  }
}
