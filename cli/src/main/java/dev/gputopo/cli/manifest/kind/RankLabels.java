package dev.gputopo.cli.manifest.kind;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.operator.mutation.pod.ControllerGroups;

/**
 * Adds the labels that controllers put on their pods. Whether those make a rank is left to
 * admission's {@link ControllerGroups}.
 */
final class RankLabels {

  private RankLabels() {}

  static void add(JsonNode owner, PodTemplate pod) {
    String kind = owner.path("kind").asText();
    String name = owner.at("/metadata/name").asText();
    JsonNode job = kind.equals("CronJob") ? owner.at("/spec/jobTemplate/spec") : owner.path("spec");
    // Controllers copy these from their object to its pods.
    owner
        .at("/metadata/annotations")
        .forEachEntry(
            (key, value) -> {
              if (key.endsWith("exclusive-topology")) {
                pod.annotate(key, value.asText());
              }
            });
    if (owner.at("/metadata/labels").has(ControllerGroups.KUEUE_QUEUE)) {
      pod.label(
          ControllerGroups.KUEUE_QUEUE,
          owner.at("/metadata/labels").path(ControllerGroups.KUEUE_QUEUE).asText());
    }
    switch (kind) {
      case "LeaderWorkerSet" ->
          leaderWorkerSet(pod, name, owner.at("/spec/leaderWorkerTemplate/size").asInt(1));
      case "JobSet", "TrainingRuntime", "ClusterTrainingRuntime" ->
          pod.label(ControllerGroups.JOBSET_NAME, name);
      case "PyTorchJob", "MPIJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob", "MXJob" ->
          pod.label(ControllerGroups.KUBEFLOW_JOB, name);
      case "Job", "CronJob" -> {
        if (job.path("completionMode").asText().equals("Indexed")) {
          pod.label(ControllerGroups.JOB_NAME, name).label(ControllerGroups.JOB_INDEX, "0");
        }
      }
      case "StatefulSet" -> pod.label(ControllerGroups.STATEFUL_SET_POD, name + "-0");
      default -> {}
    }
  }

  static void leaderWorkerSet(PodTemplate pod, String name, int size) {
    pod.label(ControllerGroups.LWS + "name", name)
        .label(ControllerGroups.LWS + "group-index", "0")
        .annotate(ControllerGroups.LWS + "size", String.valueOf(size));
  }
}
