package dev.gputopo.cli.ras;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.diagnosis.facts.Traces;
import dev.gputopo.diagnosis.read.ras.RasReport;
import dev.gputopo.diagnosis.read.recorder.FlightRecords;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** Takes two samples of each of several jobs, which tell a hung job from a running one. */
public final class RasSampler {
  private static final Duration BETWEEN_SAMPLES = Duration.ofSeconds(10);
  private static final int PODS_TRIED = 4;
  private static final int MAX_JOBS = 8;

  private RasSampler() {}

  public static Traces of(InetSocketAddress address, boolean force, Hits hits)
      throws InterruptedException {
    return sample(
        List.of(new RasClient(List.of(RasConnection.to(address)), force, _ -> true)), hits);
  }

  /**
   * Samples each NCCL job among these pods. Each replica of a LeaderWorkerSet is a separate job,
   * and so is each pod that is in no group.
   */
  public static Traces of(KubernetesClient client, List<RankFacts> pods, boolean force, Hits hits)
      throws InterruptedException {
    Collection<List<RankFacts>> jobs =
        pods.stream()
            .filter(pod -> pod.isRunning() && pod.gpus() > 0)
            .collect(
                groupingBy(
                    pod -> pod.group().isEmpty() ? pod.name() : pod.group().toString(),
                    LinkedHashMap::new,
                    toList()))
            .values();
    hits.addIf(
        jobs.isEmpty() || jobs.size() > MAX_JOBS,
        "ras.unanswered",
        jobs.isEmpty()
            ? "no pod with GPUs runs"
            : "past the first %d of the job's %d groups; name a pod of each of the others"
                .formatted(MAX_JOBS, jobs.size()));
    return sample(
        jobs.stream()
            .limit(MAX_JOBS)
            .map(
                ranks ->
                    new RasClient(
                        IntStream.range(0, Math.min(PODS_TRIED, ranks.size()))
                            .mapToObj(
                                step ->
                                    ranks.get(
                                        step * ranks.size() / Math.min(PODS_TRIED, ranks.size())))
                            .map(
                                pod ->
                                    RasConnection.to(
                                        client
                                            .pods()
                                            .inNamespace(pod.info().namespace())
                                            .withName(pod.name()),
                                        port(pod)))
                            .toList(),
                        force,
                        report -> fits(report, ranks, pods)))
            .toList(),
        hits);
  }

  private static Traces sample(List<RasClient> jobs, Hits hits) throws InterruptedException {
    var answering = new ArrayList<>(jobs);
    var samples = new ArrayList<RasReport>();
    while (samples.size() < 2 && !answering.isEmpty()) {
      Thread.sleep(samples.isEmpty() ? Duration.ZERO : BETWEEN_SAMPLES);
      var communicators = new ArrayList<RasReport.Communicator>();
      for (RasClient job : List.copyOf(answering)) {
        try {
          communicators.addAll(job.sample().communicators());
        } catch (RasClient.Unanswered e) {
          hits.add(e.key, String.valueOf(e.getMessage()));
          answering.remove(job);
        }
      }
      if (!answering.isEmpty()) {
        samples.add(new RasReport(communicators));
      }
    }
    return new Traces(samples, new FlightRecords(), true);
  }

  private static int port(RankFacts pod) {
    return pod.containers().stream()
        .flatMap(container -> container.variable("NCCL_RAS_ADDR").stream())
        .filter(address -> address.matches(".*:\\d{1,5}"))
        .map(address -> Integer.valueOf(address.substring(address.lastIndexOf(':') + 1)))
        .findFirst()
        .orElse(RasClient.DEFAULT_PORT);
  }

  /**
   * Returns whether the report can be from this job, as another job may answer on the host's
   * network. A report is rejected if it has more ranks than the job has GPUs, fewer ranks than it
   * has running pods, or only some of its hosts at the pods' addresses. A report with no host at a
   * pod's address is accepted, as NCCL may have chosen another interface.
   */
  static boolean fits(RasReport report, List<RankFacts> running, List<RankFacts> all) {
    if (running.stream().noneMatch(RankFacts::usesHostNetwork)
        || report.members().findAny().isEmpty()) {
      return true;
    }
    Set<String> hosts =
        report
            .members()
            .map(member -> member.process().host())
            .filter(host -> !host.isEmpty())
            .collect(toSet());
    long known =
        hosts.stream().filter(host -> all.stream().anyMatch(pod -> pod.hasAddress(host))).count();
    int size =
        report.communicators().stream().mapToInt(RasReport.Communicator::size).max().orElse(0);
    return (known == 0 || known == hosts.size())
        && size >= running.size()
        && size <= all.stream().mapToInt(RankFacts::gpus).sum();
  }
}
