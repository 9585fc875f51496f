package dev.gputopo.operator.model;

import java.util.List;
import java.util.Map;

/**
 * All that planning needs of a pod, as its author wrote it, and what gputopo has put on it. It
 * holds no script and no value of a variable that no rule reads, so it is small whatever the pod's
 * size.
 *
 * @param labels the pod's labels, without gputopo's own
 * @param containers the containers that may ask for GPUs
 * @param mayMountConfFile whether the name and the path of the volume for NCCL's configuration are
 *     free
 * @param shmObstacle why the pod's containers cannot be given a shared {@code /dev/shm}, or empty
 */
public record PodModel(
    String namespace,
    Map<String, String> labels,
    PodOptions options,
    ControllerGroup controllerGroup,
    NodeConstraints constraints,
    List<ContainerModel> containers,
    boolean mayMountConfFile,
    String shmObstacle,
    AppliedTuning applied) {
  public PodModel withConstraints(NodeConstraints changed) {
    return new PodModel(
        namespace,
        labels,
        options,
        controllerGroup,
        changed,
        containers,
        mayMountConfFile,
        shmObstacle,
        applied);
  }

  public PodModel withContainers(List<ContainerModel> changed) {
    return new PodModel(
        namespace,
        labels,
        options,
        controllerGroup,
        constraints,
        changed,
        mayMountConfFile,
        shmObstacle,
        applied);
  }

  public PodModel withApplied(AppliedTuning changed) {
    return new PodModel(
        namespace,
        labels,
        options,
        controllerGroup,
        constraints,
        containers,
        mayMountConfFile,
        shmObstacle,
        changed);
  }
}
