package dev.gputopo.operator.mutation.pod;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.operator.model.ContainerModel;
import dev.gputopo.operator.model.ControllerGroup;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Recognises the ranks of one multi-node job by what their controller or gang scheduler puts on
 * them.
 */
public final class ControllerGroups {
  public static final String LWS = "leaderworkerset.sigs.k8s.io/";
  public static final String JOBSET_NAME = "jobset.sigs.k8s.io/jobset-name";
  public static final String KUBEFLOW_JOB = "training.kubeflow.org/job-name";
  public static final String RAY_CLUSTER = "ray.io/cluster";
  public static final String JOB_NAME = "batch.kubernetes.io/job-name";
  public static final String JOB_INDEX = "batch.kubernetes.io/job-completion-index";
  public static final String VOLCANO_JOB = "volcano.sh/job-name";
  public static final String STATEFUL_SET_POD = "statefulset.kubernetes.io/pod-name";
  public static final String RAY_REPLICA = "ray.io/worker-group-replica-name";
  public static final String JOBSET_EXCLUSIVE = "alpha.jobset.sigs.k8s.io/exclusive-topology";
  public static final String VOLCANO_GROUP = "scheduling.k8s.io/group-name";
  public static final String KUEUE_MANAGED = "kueue.x-k8s.io/managed";
  public static final String KUEUE_QUEUE = "kueue.x-k8s.io/queue-name";
  private static final String KUEUE_GROUP = "kueue.x-k8s.io/pod-group-name";
  private static final List<String> YUNIKORN_APPLICATION =
      List.of("applicationId", "yunikorn.apache.org/app-id", "spark-app-selector");

  /** Each of these keys names a pod's gang, as a label or as an annotation. */
  private static final List<String> GANG_KEYS =
      List.of(
          VOLCANO_JOB,
          VOLCANO_GROUP,
          "scheduling.volcano.sh/group-name",
          "scheduling.x-k8s.io/pod-group",
          "pod-group.scheduling.sigs.k8s.io",
          "pod-group.scheduling.sigs.k8s.io/name",
          KUEUE_GROUP,
          "gang.scheduling.koordinator.sh/name",
          "grove.io/podgang",
          "pod-group-name");

  /**
   * Matches the gang names that Volcano and the KAI scheduler generate for any pod that has no
   * gang.
   */
  private static final Pattern MADE_UP_GANG =
      Pattern.compile("(?:podgroup|pg-.*)-\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12}.*");

  private ControllerGroups() {}

  /**
   * Returns the pod's group. The outermost controller decides, so a JobSet wins over the Jobs that
   * it is made of.
   */
  static ControllerGroup of(PodJson pod, List<ContainerModel> containers) {
    Map<String, String> labels = pod.labels();
    int nodes =
        containers.stream()
            .mapToInt(container -> container.launch().parallelism().nodes())
            .filter(count -> count != 1)
            .max()
            .orElse(1);
    if (labels.containsKey(LWS + "name") || labels.containsKey(LWS + "group-key")) {
      return leaderWorkerSet(pod, labels);
    }
    Map<String, String> identity = identity(pod, labels, nodes != 1);
    return identity.isEmpty()
        ? ControllerGroup.NONE
        : new ControllerGroup(identity, nodes == 1 ? 0 : nodes);
  }

  /**
   * A subgroup counts as a separate group. The leader is not counted with the workers, because it
   * may have its own template, with other GPUs or none.
   */
  private static ControllerGroup leaderWorkerSet(PodJson pod, Map<String, String> labels) {
    if (pod.annotation(LWS + "size").equals("1")) {
      return ControllerGroup.NONE;
    }
    String size =
        pod.annotation(
            LWS + (labels.containsKey(LWS + "subgroup-index") ? "subgroup-size" : "size"));
    int workers = size.matches("\\d{1,6}") ? Math.max(0, Integer.parseInt(size) - 1) : 0;
    return new ControllerGroup(
        pick(
            labels,
            LWS + "name",
            LWS + (labels.containsKey(LWS + "group-index") ? "group-index" : "group-key"),
            LWS + "subgroup-index"),
        "0".equals(labels.get(LWS + "worker-index")) ? 1 : workers);
  }

  private static Map<String, String> identity(
      PodJson pod, Map<String, String> labels, boolean spansNodes) {
    if (labels.containsKey(JOBSET_NAME)) {
      // Under an exclusive topology, each Job is meant to have a domain of its own.
      return pick(
          labels,
          Stream.of(
                  "jobset-name", "jobset-uid", "restart-attempt", "replicatedjob-name", "job-index")
              .limit(pod.hasAnnotation(JOBSET_EXCLUSIVE) ? 5 : 3)
              .map("jobset.sigs.k8s.io/"::concat)
              .toArray(String[]::new));
    }
    if (labels.containsKey(KUBEFLOW_JOB)) {
      return pick(labels, KUBEFLOW_JOB, "training.kubeflow.org/operator-name");
    }
    if (labels.containsKey(RAY_CLUSTER)) {
      return pick(labels, RAY_CLUSTER, RAY_REPLICA);
    }
    for (String key : GANG_KEYS) {
      String gang = labels.getOrDefault(key, pod.annotation(key));
      // Kueue queues a StatefulSet as one pod group, although its pods may be independent.
      boolean madeUp = key.equals(KUEUE_GROUP) && labels.containsKey(STATEFUL_SET_POD);
      if (!gang.isEmpty() && !madeUp && !MADE_UP_GANG.matcher(gang).matches()) {
        return Map.of(key, gang);
      }
    }
    if (pod.hasAnnotation("yunikorn.apache.org/task-group-name")) {
      Map<String, String> byLabel = pick(labels, YUNIKORN_APPLICATION.toArray(String[]::new));
      return byLabel.isEmpty() ? pick(pod.annotations(), YUNIKORN_APPLICATION.get(1)) : byLabel;
    }
    String podGroup = pod.json().at("/spec/schedulingGroup/podGroupName").asText("");
    if (!podGroup.isEmpty()) {
      return Map.of("schedulingGroup", podGroup);
    }
    JsonNode workload = pod.json().at("/spec/workloadRef");
    if (workload.hasNonNull("name")) {
      return Map.of(
          "workloadRef",
          Stream.of("name", "podGroup", "podGroupReplicaKey")
              .map(field -> workload.path(field).asText(""))
              .collect(joining("/")));
    }
    if (labels.containsKey(JOB_INDEX) || pod.hasAnnotation(JOB_INDEX)) {
      return pick(labels, JOB_NAME, "job-name", "batch.kubernetes.io/controller-uid");
    }
    String podName = labels.get(STATEFUL_SET_POD);
    return podName != null && spansNodes
        ? Map.of("statefulset", podName.replaceFirst("-\\d+$", ""))
        : Map.of();
  }

  private static Map<String, String> pick(Map<String, String> labels, String... keys) {
    var picked = new LinkedHashMap<String, String>();
    for (String key : keys) {
      Optional.ofNullable(labels.get(key)).ifPresent(value -> picked.put(key, value));
    }
    return Collections.unmodifiableMap(picked);
  }
}
