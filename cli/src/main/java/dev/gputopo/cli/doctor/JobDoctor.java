package dev.gputopo.cli.doctor;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.diagnosis.result.Diagnosis;
import dev.gputopo.operator.cache.PagedList;
import dev.gputopo.operator.cache.ResourceQuery;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.PodParser;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Checks all the pods of one job together. */
public final class JobDoctor {
  /** The number of pods is limited, as all of them are held in memory. */
  static final int MAX_PODS = 4096;

  /** The job's pods and its findings. */
  public record Result(List<Rank> ranks, Diagnosis diagnosis) {}

  private JobDoctor() {}

  public static Result examine(KubernetesClient client, String namespace, JobName job, Depth depth)
      throws InterruptedException {
    Examination run = new Examination(client, true);
    List<RankFacts> pods =
        job.kind().equals("pod")
            ? groupOf(run, run.rank(PodDoctor.get(client, namespace, job.name())))
            : find(
                run,
                ResourceQuery.PODS.inNamespace(namespace),
                pod -> job.has(pod, () -> groupOf(run, pod)));
    if (pods.isEmpty()) {
      throw new BadInputException(
          "no pod of %s is in the namespace %s; -n names another. KIND is job, jobset, lws, statefulset, pytorchjob, mpijob, trainjob, raycluster, rayjob, vcjob, podgroup or pod"
              .formatted(Excerpt.of(job.toString()), Excerpt.of(namespace)));
    }
    // Report only faults here, as the table of ranks already shows the settings.
    pods.stream()
        .filter(pod -> pod.pod().mayAskForGpus())
        .forEach(pod -> new TuningChecks(run, pod, run.hits.about("pod " + pod.name())).faults());
    run.doctor.examine(
        depth.gather(run, pods, pods, logs -> JobFacts.ofJob(pods, logs, run.view.policies())));
    return new Result(
        pods.stream().map(pod -> Rank.of(pod, run.isTuned(pod))).toList(), run.doctor.diagnosis());
  }

  /** Returns the pod and the other ranks of its job, including those that have ended. */
  static List<RankFacts> groupOf(Examination run, RankFacts pod) {
    if (pod.group().isEmpty()) {
      return List.of(pod);
    }
    // Most keys of a group are labels, which lets the API server leave other pods out.
    String selector =
        pod.group().entrySet().stream()
            .filter(entry -> entry.getValue().equals(pod.pod().labels().get(entry.getKey())))
            .map(Object::toString)
            .collect(joining(","));
    return find(
        run,
        ResourceQuery.PODS.inNamespace(pod.info().namespace()).withLabels(selector),
        other -> groupOf(run, other).equals(pod.group()));
  }

  private static Map<String, String> groupOf(Examination run, PodJson pod) {
    return RankFacts.groupOf(PodParser.info(pod.json()), run.view);
  }

  /** Returns the wanted pods sorted by name, with the numbers in a name compared as numbers. */
  static List<RankFacts> find(Examination run, ResourceQuery query, Predicate<PodJson> wanted) {
    var found = new ArrayList<ObjectNode>();
    PagedList.forEach(
        run.client,
        query,
        json -> {
          if (wanted.test(new PodJson(json)) && found.add(json) && found.size() > MAX_PODS) {
            throw new BadInputException("more pods match than the limit of " + MAX_PODS);
          }
        });
    return found.stream()
        .map(run::rank)
        .sorted(Comparator.comparing(pod -> padded(pod.info().namespace() + "/" + pod.name())))
        .toList();
  }

  private static String padded(String name) {
    return name.replaceAll("(?<=-)(\\d{1,6})(?=-|$)", "00000$1")
        .replaceAll("(?<=-)0*(\\d{6})(?=-|$)", "$1");
  }
}
