package dev.gputopo.cli.manifest.kind;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.operator.mutation.pod.ControllerGroups;
import java.util.List;

/** Volcano's Job, whose tasks form one gang. */
final class VolcanoJob implements WorkloadKind {
  @Override
  public boolean reads(String group, String kind) {
    return group.equals("batch.volcano.sh") && kind.equals("Job");
  }

  @Override
  public List<PodTemplate> pods(JsonNode job, ObjectIndex others) {
    String name = job.at("/metadata/name").asText();
    List<PodTemplate> pods = EmbeddedTemplates.in(job, others);
    for (PodTemplate pod : pods) {
      if (!pod.spec().has("schedulerName")) {
        pod.spec().put("schedulerName", job.at("/spec/schedulerName").asText("volcano"));
      }
      pod.label(ControllerGroups.VOLCANO_JOB, name).annotate(ControllerGroups.VOLCANO_GROUP, name);
      if (job.path("spec").findValue("networkTopology") != null) {
        // In a cluster, admission finds this on the job's PodGroup.
        pod.annotate(
            "volcano.sh/network-topology-mode",
            job.path("spec").findPath("networkTopology").path("mode").asText("hard"));
      }
    }
    return pods;
  }
}
