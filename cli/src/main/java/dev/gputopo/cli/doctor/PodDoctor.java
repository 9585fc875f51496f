package dev.gputopo.cli.doctor;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.diagnosis.result.Diagnosis;
import dev.gputopo.operator.cache.LiveClusterView;
import dev.gputopo.operator.cache.ResourceQuery;
import dev.gputopo.operator.mutation.pod.PodJson;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;

/** Checks a pod: what it got and why, its own settings, its logs, its job and its node. */
public final class PodDoctor {
  private PodDoctor() {}

  public static Diagnosis examine(
      KubernetesClient client, String namespace, String name, Depth depth)
      throws InterruptedException {
    ObjectNode json = get(client, namespace, name);
    var run = new Examination(client, true);
    RankFacts pod = run.rank(json);
    new TuningChecks(run, pod, run.hits).all();
    List<RankFacts> group =
        run.read("ranks", () -> JobDoctor.groupOf(run, pod)).orElse(List.of(pod));
    run.hits.notCheckedIf(group.size() > 1, "other-ranks.pod", name, namespace);
    return run.doctor
        .examine(
            depth.gather(
                run,
                List.of(pod),
                group,
                logs -> JobFacts.ofPod(pod, "", group, logs, run.view.policies())))
        .diagnosis();
  }

  /**
   * Checks each GPU pod with these labels, without comparing it with other ranks. An empty
   * namespace means all.
   */
  public static Diagnosis examineAll(
      KubernetesClient client, String namespace, String selector, boolean logs) {
    var run = new Examination(client, true);
    List<RankFacts> pods =
        JobDoctor.find(
            run,
            ResourceQuery.PODS.inNamespace(namespace).withLabels(selector),
            PodJson::mayAskForGpus);
    for (RankFacts pod : pods) {
      String subject =
          "pod " + (namespace.isEmpty() ? pod.info().namespace() + "/" : "") + pod.name();
      var tuning = new TuningChecks(run, pod, run.hits.about(subject));
      tuning.faults();
      tuning.unbound();
      run.doctor.examine(
          JobFacts.ofPod(
              pod,
              subject,
              List.of(pod),
              PodLogs.read(run, List.of(pod), logs),
              run.view.policies()));
    }
    run.hits.add(
        pods.isEmpty() ? "pods" : "pods.ok",
        Plural.of(pods.size(), "GPU pod was", "GPU pods were"));
    run.hits.notChecked("other-ranks");
    return run.doctor.diagnosis();
  }

  public static ObjectNode get(KubernetesClient client, String namespace, String name) {
    return new LiveClusterView(client)
        .pod(namespace, name)
        .orElseThrow(
            () ->
                new BadInputException(
                    "there is no pod %s in the namespace %s; -n names another"
                        .formatted(Excerpt.of(name), Excerpt.of(namespace))));
  }
}
