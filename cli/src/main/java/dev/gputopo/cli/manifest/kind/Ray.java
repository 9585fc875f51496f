package dev.gputopo.cli.manifest.kind;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.operator.mutation.pod.ControllerGroups;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** KubeRay's kinds, and AIBrix's fleets of them. KubeRay adds {@code ray start} and /dev/shm. */
final class Ray implements WorkloadKind {
  private static final String KEEP_COMMAND = "ray.io/overwrite-container-cmd";

  @Override
  public boolean reads(String group, String kind) {
    return Set.of(
            "RayCluster",
            "RayJob",
            "RayCronJob",
            "RayService",
            "RayClusterFleet",
            "RayClusterReplicaSet")
        .contains(kind);
  }

  @Override
  public List<PodTemplate> pods(JsonNode object, ObjectIndex others) {
    List<PodTemplate> pods = EmbeddedTemplates.in(object, others);
    boolean keepsCommand = object.findValuesAsText(KEEP_COMMAND).contains("true");
    for (PodTemplate pod : pods) {
      // A RayJob's submitter is not part of the cluster.
      if (pod.path().contains("submitter")) {
        continue;
      }
      boolean head = pod.path().contains("headGroupSpec");
      pod.label(ControllerGroups.RAY_CLUSTER, object.at("/metadata/name").asText())
          .label("ray.io/node-type", head ? "head" : "worker");
      if (object
              .at(
                  "/"
                      + pod.path()
                          .replaceFirst("\\.template$", "")
                          .replaceAll("[.\\[]", "/")
                          .replace("]", ""))
              .path("numOfHosts")
              .asInt()
          > 1) {
        pod.label(ControllerGroups.RAY_REPLICA, "replica-" + pods.indexOf(pod));
      }
      if (pod.spec().at("/containers/0") instanceof ObjectNode ray) {
        pod.mountShm(ray, "");
        if (!keepsCommand) {
          addStart(ray, head);
        }
      }
    }
    return pods;
  }

  /** Appends {@code ray start} to the user's command, unless that already starts Ray. */
  private static void addStart(ObjectNode container, boolean head) {
    String own =
        Stream.of("command", "args")
            .flatMap(field -> container.path(field).valueStream())
            .map(JsonNode::asText)
            .collect(joining(" "));
    if (!own.contains("ray start")) {
      String start = "ulimit -n 65536; ray start " + (head ? "--head " : "") + "--block";
      container.set("command", JsonMerge.words("/bin/bash", "-c", "--"));
      container.set("args", JsonMerge.words(own.isEmpty() ? start : own + " && " + start));
    }
  }
}
