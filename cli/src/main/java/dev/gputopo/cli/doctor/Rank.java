package dev.gputopo.cli.doctor;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.Keys;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.operator.mutation.pod.ControllerGroups;
import dev.gputopo.operator.mutation.pod.PodJson;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * One row of {@code doctor job}. A field that is not known is empty.
 *
 * @param rank the index that its controller gave it, after its role where it has one
 * @param settings the variables in effect, from its author and from gputopo
 */
public record Rank(
    String rank,
    String pod,
    String node,
    String clique,
    String state,
    int gpus,
    String profile,
    Map<String, String> settings) {
  private static final List<String> ROLE_KEYS =
      List.of(
          "training.kubeflow.org/replica-type",
          "jobset.sigs.k8s.io/replicatedjob-name",
          "volcano.sh/task-spec",
          "ray.io/node-type");

  /** These keys give the index of a group of ranks within the job. */
  private static final List<String> OUTER_KEYS =
      List.of(ControllerGroups.LWS + "group-index", "jobset.sigs.k8s.io/job-index");

  private static final List<String> INDEX_KEYS =
      List.of(
          ControllerGroups.LWS + "worker-index",
          "training.kubeflow.org/replica-index",
          ControllerGroups.JOB_INDEX,
          "volcano.sh/task-index",
          "apps.kubernetes.io/pod-index");

  static Rank of(RankFacts pod, boolean isTuned) {
    return new Rank(
        Stream.of(ROLE_KEYS, OUTER_KEYS, INDEX_KEYS)
            .flatMap(keys -> first(pod.pod(), keys).stream())
            .map(Excerpt::line)
            .collect(joining("/")),
        pod.name(),
        pod.info().node(),
        pod.clique().orElse(""),
        state(pod),
        pod.gpus(),
        isTuned ? Excerpt.line(pod.pod().annotation(Keys.PROFILE)) : "",
        pod.variables());
  }

  private static Optional<String> first(PodJson pod, List<String> keys) {
    Map<String, String> labels = pod.labels();
    return keys.stream()
        .map(key -> labels.getOrDefault(key, pod.annotation(key)))
        .filter(value -> !value.isEmpty())
        .findFirst();
  }

  /** Returns the pod's state as in the STATUS column of {@code kubectl get pods}. */
  private static String state(RankFacts pod) {
    return pod.info().terminating()
        ? "Terminating"
        : pod.json()
            .at("/status/containerStatuses")
            .valueStream()
            .flatMap(
                status ->
                    Stream.of(
                        status.at("/state/waiting/reason"), status.at("/state/terminated/reason")))
            .map(reason -> Excerpt.line(reason.asText()))
            .filter(reason -> !reason.isEmpty())
            .findFirst()
            .orElse(pod.phase());
  }
}
