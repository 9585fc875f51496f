package dev.gputopo.cli.doctor;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.cli.advice.ManifestAdvice;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.diagnosis.Diagnosis;
import dev.gputopo.core.diagnosis.Findings;
import dev.gputopo.core.diagnosis.NotChecked;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.Coverage;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.operator.cache.LiveClusterView;
import dev.gputopo.operator.cache.ResourceQuery;
import dev.gputopo.operator.mutation.pod.ContainerJson;
import dev.gputopo.operator.mutation.pod.PodJson;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Checks a pod: what it got and why, its own settings, its logs, its job and its node. */
public final class PodDoctor {
  private PodDoctor() {}

  public static Findings examine(
      KubernetesClient client, String namespace, String name, boolean logs) {
    ObjectNode json = get(client, namespace, name);
    Examination run = Examination.of(client);
    ExaminedPod pod = ExaminedPod.of(run, json);
    PodLogs.examine(run, List.of(pod), logs);
    run.list.addAll(ContainerStates.of(pod));
    run.list.addAll(settings(run, pod));
    List<ExaminedPod> ranks =
        run.list.read("ranks", () -> JobDoctor.groupOf(run, pod)).orElse(List.of());
    if (ranks.size() > 1) {
      run.list.addAll(GroupChecks.of(ranks, run.view.policies()));
      run.list.skip(
          new NotChecked(
              "other-ranks",
              "the logs, the settings and the nodes of the job's other ranks",
              "gputopo doctor job pod/%s -n %s".formatted(name, namespace)));
    }
    run.diagnoseNodeOf(pod);
    return run.list.merged();
  }

  /** Each GPU pod with these labels, by itself. An empty namespace means all. */
  public static Findings examineAll(
      KubernetesClient client, String namespace, String selector, boolean logs) {
    Examination run = Examination.of(client);
    List<ExaminedPod> pods =
        JobDoctor.find(
            run,
            ResourceQuery.PODS.inNamespace(namespace).withLabels(selector),
            PodJson::mayAskForGpus);
    for (ExaminedPod pod : pods) {
      PodLogs.examine(run, List.of(pod), logs);
      Stream.concat(ContainerStates.of(pod).stream(), settings(run, pod).stream())
          .filter(one -> one.level() != Diagnosis.Level.OK)
          .forEach(one -> run.list.add(pod.named(one, namespace.isEmpty())));
      run.diagnoseNodeOf(pod);
    }
    run.list.add(
        pods.isEmpty()
            ? Diagnosis.note(
                "pods", "no GPU pod matches", "Check the selector, and the namespace or -A")
            : Diagnosis.ok(
                "pods", Plural.of(pods.size(), "GPU pod was", "GPU pods were") + " checked"));
    run.list.skip(
        new NotChecked(
            "other-ranks", "whether the ranks of each job agree", "gputopo doctor job KIND/NAME"));
    return run.list.merged();
  }

  static ObjectNode get(KubernetesClient client, String namespace, String name) {
    return new LiveClusterView(client, Optional.empty())
        .pod(namespace, name)
        .orElseThrow(
            () ->
                new BadInputException(
                    "there is no pod %s in the namespace %s; -n names another"
                        .formatted(Excerpt.of(name), Excerpt.of(namespace))));
  }

  /** The findings about what gputopo and the pod's author have set. */
  static List<Diagnosis> settings(Examination run, ExaminedPod pod) {
    var found = new ArrayList<>(TuningChecks.of(run, pod));
    found.addAll(pod.settingFindings());
    found.addAll(ManifestAdvice.of(pod.json(), !pod.group().isEmpty(), pod.topology()));
    if (pod.gpus() > 0 && pod.pod().containers().stream().anyMatch(ContainerJson::hasEnvFrom)) {
      found.add(
          Diagnosis.note(
              "env-from",
              "the values of envFrom are not read, so they are not checked",
              "Run `kubectl exec POD -- env | gputopo doctor --from -`"));
    }
    if (pod.gpus() > 1
        && pod.topology()
            .flatMap(NodeTopology::graph)
            .filter(graph -> graph.coverage() == Coverage.PARTIAL)
            .isPresent()) {
      found.addAll(straddles(run, pod));
    }
    run.list.skip(
        new NotChecked(
            "variables",
            pod.containers().isEmpty()
                ? "the variables of containers whose GPUs no policy counts"
                : "variables that come from the image, a Secret, a ConfigMap or nccl.conf",
            "kubectl exec POD -- sh -c 'env; cat /etc/nccl.conf' | gputopo doctor --from -"));
    return found;
  }

  /**
   * Only the node's agent sees which GPUs a pod got, and it reports a bad choice in an Event on its
   * Node. A node may have been taken over, so only the GPUs' numbers are taken from its text.
   */
  private static List<Diagnosis> straddles(Examination run, ExaminedPod pod) {
    return run.straddleEvents(pod.info().node()).stream()
        .filter(
            event ->
                event.at("/related/namespace").asText().equals(pod.info().namespace())
                    && event.at("/related/name").asText().equals(pod.name()))
        .filter(
            event ->
                event
                        .path("lastTimestamp")
                        .asText()
                        .compareTo(pod.json().at("/metadata/creationTimestamp").asText())
                    >= 0)
        .flatMap(
            event ->
                Pattern.compile("got GPUs (\\[[\\d, ]{1,200}\\])")
                    .matcher(event.path("message").asText())
                    .results()
                    .limit(1))
        .map(
            gpus ->
                Diagnosis.problem(
                    "straddle",
                    "the pod got GPUs %s, which are not all NVLinked to each other, although a mesh of its node could hold them"
                        .formatted(gpus.group(1)),
                    "Recreate the pod. To get a whole mesh every time, turn on gputopo's device"
                        + " plugin in the chart"))
        .toList();
  }
}
