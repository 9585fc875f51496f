package dev.gputopo.cli.doctor;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.Keys;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.operator.mutation.pod.ControllerGroups;
import dev.gputopo.operator.mutation.pod.PodJson;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A job as {@code doctor job} takes it. Its pods are found by what its controller puts on them, so
 * the job's own object is never read, and need not exist any more.
 *
 * @param kind in lower case and singular, without its API group; empty for any kind
 */
public record JobName(String kind, String name) {
  private static final Map<String, String> SHORT_NAMES =
      Map.of(
          "lws",
          "leaderworkerset",
          "sts",
          "statefulset",
          "vj",
          "vcjob",
          "pg",
          "podgroup",
          "po",
          "pod",
          "js",
          "jobset");

  /** Takes KIND/NAME, or NAME alone. The kind may be plural, short or qualified, as for kubectl. */
  public static JobName of(String text) {
    int slash = text.indexOf('/');
    String written = text.substring(0, Math.max(0, slash)).toLowerCase(Locale.ROOT);
    String name = text.substring(slash + 1);
    if (name.isEmpty() || name.contains("/")) {
      throw new BadInputException(
          "doctor job takes KIND/NAME, such as jobset/train; not " + Excerpt.of(text));
    }
    String kind = written.replaceFirst("\\..*", "");
    kind = SHORT_NAMES.getOrDefault(kind, kind.replaceFirst("s$", ""));
    return new JobName(kind.equals("job") && written.contains("volcano") ? "vcjob" : kind, name);
  }

  /**
   * Returns whether the pod belongs to this job. {@code group} gives the keys and values by which
   * admission groups the pod.
   */
  boolean has(PodJson pod, Supplier<Map<String, String>> group) {
    Map<String, String> labels = pod.labels();
    boolean owned =
        pod.json()
            .at("/metadata/ownerReferences")
            .valueStream()
            .anyMatch(
                owner ->
                    owner.path("name").asText().equals(name)
                        && (kind.isEmpty() || owner.path("kind").asText().equalsIgnoreCase(kind)));
    return owned
        || switch (kind) {
          case "job" ->
              Stream.of(ControllerGroups.JOB_NAME, "job-name", ControllerGroups.VOLCANO_JOB)
                  .map(labels::get)
                  .anyMatch(name::equals);
          case "jobset", "trainjob" -> name.equals(labels.get(ControllerGroups.JOBSET_NAME));
          case "leaderworkerset" -> name.equals(labels.get(ControllerGroups.LWS + "name"));
          case "raycluster" -> name.equals(labels.get(ControllerGroups.RAY_CLUSTER));
          case "rayjob", "rayservice" ->
              labels
                  .getOrDefault(ControllerGroups.RAY_CLUSTER, "")
                  .matches(Pattern.quote(name) + "(?:-raycluster)?-\\w{5}");
          case "vcjob" -> name.equals(labels.get(ControllerGroups.VOLCANO_JOB));
          case "statefulset" ->
              labels
                  .getOrDefault(ControllerGroups.STATEFUL_SET_POD, "")
                  .matches(Pattern.quote(name) + "-\\d+");
          case "", "group", "podgroup", "podgang", "workload" ->
              name.equals(labels.get(Keys.GROUP))
                  || name.equals(pod.annotation("scheduling.k8s.io/group-name"))
                  || group.get().values().stream()
                      .anyMatch(value -> value.equals(name) || value.startsWith(name + "/"));
          default -> kind.endsWith("job") && name.equals(labels.get(ControllerGroups.KUBEFLOW_JOB));
        };
  }

  @Override
  public String toString() {
    return kind.isEmpty() ? name : kind + "/" + name;
  }
}
