package dev.gputopo.cli.manifest.kind;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.operator.mutation.pod.ControllerGroups;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Kubeflow Trainer's TrainJob, which overrides the JobSet of a TrainingRuntime. */
final class KubeflowTrainJob implements WorkloadKind {
  /** The name of the workers' job, and of the container that a TrainJob overrides. */
  private static final String NODE = "node";

  private static final String STEP = "trainer.kubeflow.org/trainjob-ancestor-step";

  @Override
  public boolean reads(String group, String kind) {
    return kind.equals("TrainJob");
  }

  @Override
  public List<PodTemplate> pods(JsonNode job, ObjectIndex others) {
    JsonNode trainer = job.at("/spec/trainer");
    String kind = job.at("/spec/runtimeRef/kind").asText("ClusterTrainingRuntime");
    String name = job.at("/spec/runtimeRef/name").asText();
    Optional<JsonNode> runtime = others.find(name, kind);
    String needed = "the " + kind + " " + Excerpt.of(name);
    if (runtime.isEmpty() && !trainer.has("resourcesPerNode")) {
      throw NoPreviewException.needs(job, needed);
    }
    ObjectNode runtimeSpec =
        runtime.map(found -> JsonMerge.copyOf(found.path("spec"))).orElseGet(JsonMerge::object);
    job.at("/spec/runtimePatches")
        .forEach(patch -> JsonMerge.merge(runtimeSpec, patch.path("trainingRuntimeSpec")));
    List<JsonNode> jobs = runtimeSpec.at("/template/spec/replicatedJobs").valueStream().toList();
    JsonNode workers =
        jobs.stream()
            .filter(one -> one.path("name").asText().equals(NODE))
            .findFirst()
            .orElseGet(() -> JsonMerge.object().put("name", NODE));
    // The command goes to the job with this label. Under MPI that is the launcher, and the workers
    // run sshd.
    JsonNode commanded =
        jobs.stream()
            .filter(
                one -> one.at("/template/metadata/labels").path(STEP).asText().equals("trainer"))
            .findFirst()
            .orElse(workers);

    var pods =
        new ArrayList<>(
            List.of(pod(job, "spec.trainer", commanded, true, "image", "command", "args", "env")));
    if (!commanded.equals(workers) && workers.has("template")) {
      boolean sharesSettings = runtimeSpec.at("/mlPolicy/mpi/runLauncherAsNode").asBoolean();
      pods.add(
          pod(
              job,
              "spec.trainer." + NODE,
              workers,
              sharesSettings,
              sharesSettings ? new String[] {"env"} : new String[0]));
    }
    if (runtime.isEmpty()) {
      pods.getFirst()
          .approximate(job, "that " + needed + ", which is not in the input, adds nothing");
    }
    return pods;
  }

  /** Returns the pod of one replicated job, with these fields of the TrainJob's trainer. */
  private static PodTemplate pod(
      JsonNode job, String path, JsonNode replicated, boolean getsResources, String... fields) {
    JsonNode trainer = job.at("/spec/trainer");
    PodTemplate pod = PodTemplate.of(path, replicated.at("/template/spec/template"));
    ObjectNode container = JsonMerge.merge(pod.container(NODE), JsonMerge.pick(trainer, fields));
    if (getsResources && trainer.has("resourcesPerNode")) {
      container.set("resources", trainer.get("resourcesPerNode").deepCopy());
    }
    // Earlier releases of the API have these in place of runtimePatches.
    for (String field : List.of("podSpecOverrides", "podTemplateOverrides")) {
      for (JsonNode override : job.path("spec").path(field)) {
        if (override
            .path("targetJobs")
            .findValuesAsText("name")
            .contains(replicated.path("name").asText())) {
          JsonMerge.merge(
              pod.spec(),
              override.has("spec")
                  ? override.get("spec")
                  : JsonMerge.copyOf(override).remove(List.of("targetJobs", "metadata")));
          pod.addMetadata(override.path("metadata"));
        }
      }
    }
    return pod.label(ControllerGroups.JOBSET_NAME, job.at("/metadata/name").asText());
  }
}
