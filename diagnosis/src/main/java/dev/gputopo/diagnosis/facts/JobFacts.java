package dev.gputopo.diagnosis.facts;

import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.diagnosis.read.ras.RasReport;
import dev.gputopo.diagnosis.result.Evidence;
import dev.gputopo.operator.policy.Policy;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * All that a command has gathered about one job, pod or machine. Every command runs the same checks
 * on these facts.
 *
 * @param ranks the pods that are asked about
 * @param group all the pods of their job, which are compared with each other
 * @param subjects gives what to call a rank in a finding, or empty text where only one is asked
 *     about
 * @param logs empty where none were read
 * @param whyNoTopology why an input that should have a topology has none; otherwise empty
 */
public record JobFacts(
    Scope scope,
    List<RankFacts> ranks,
    List<RankFacts> group,
    Function<RankFacts, String> subjects,
    List<MachineFacts> machines,
    LogFacts logs,
    Collection<Policy> policies,
    String whyNoTopology,
    Traces traces,
    Instant now) {
  /** What was asked about. */
  public enum Scope {
    MACHINE,
    MANIFEST,
    POD,
    JOB
  }

  private JobFacts(
      Scope scope,
      List<RankFacts> ranks,
      List<RankFacts> group,
      Function<RankFacts, String> subjects,
      List<MachineFacts> machines,
      LogFacts logs,
      Collection<Policy> policies,
      String whyNoTopology) {
    this(
        scope,
        ranks,
        group,
        subjects,
        machines,
        logs,
        policies,
        whyNoTopology,
        Traces.NONE,
        Instant.now());
  }

  public JobFacts with(Traces found) {
    return new JobFacts(
        scope, ranks, group, subjects, machines, logs, policies, whyNoTopology, found, now);
  }

  public JobFacts at(Instant time) {
    return new JobFacts(
        scope, ranks, group, subjects, machines, logs, policies, whyNoTopology, traces, time);
  }

  public static JobFacts ofMachines(
      List<MachineFacts> machines, LogFacts logs, Collection<Policy> policies) {
    return new JobFacts(Scope.MACHINE, List.of(), List.of(), _ -> "", machines, logs, policies, "");
  }

  public static JobFacts ofLogs(LogFacts logs, String whyNoTopology) {
    return new JobFacts(
        Scope.MACHINE, List.of(), List.of(), _ -> "", List.of(), logs, List.of(), whyNoTopology);
  }

  /** Returns facts with only the pod's spec. Its node's own faults are left out. */
  public static JobFacts ofManifest(RankFacts rank, String subject) {
    return new JobFacts(
        Scope.MANIFEST,
        List.of(rank),
        List.of(rank),
        _ -> subject,
        List.of(),
        LogFacts.none(),
        List.of(),
        "");
  }

  public static JobFacts ofPod(
      RankFacts rank,
      String subject,
      List<RankFacts> group,
      LogFacts logs,
      Collection<Policy> policies) {
    return new JobFacts(
        Scope.POD,
        List.of(rank),
        group,
        _ -> subject,
        rank.machine().stream().toList(),
        logs,
        policies,
        "");
  }

  public static JobFacts ofJob(List<RankFacts> ranks, LogFacts logs, Collection<Policy> policies) {
    return new JobFacts(
        Scope.JOB,
        ranks,
        ranks,
        rank -> "pod " + rank.name(),
        ranks.stream().flatMap(rank -> rank.machine().stream()).distinct().toList(),
        logs,
        policies,
        "");
  }

  /**
   * Returns whether the job runs on several nodes. NCCL's own count decides. Without it, the logs,
   * the commands and the ranks' nodes do.
   */
  public boolean spansNodes() {
    if (logs.nccl().nodes() > 0) {
      return logs.nccl().nodes() > 1;
    }
    boolean shareOneNode =
        group.size() > 1
            && group.stream()
                .allMatch(
                    rank ->
                        !rank.info().node().isEmpty()
                            && rank.info().node().equals(group.getFirst().info().node()));
    return logs.nccl().showsSeveralNodes()
        || logs.scan().tests.onSeveralHosts()
        || ranks.stream()
            .anyMatch(
                rank -> rank.declaresOtherNodes() || (!rank.group().isEmpty() && !shareOneNode));
  }

  /** The machine that the logs are taken to come from. */
  public Optional<NodeTopology> node() {
    return ranks.isEmpty()
        ? machines.stream().map(MachineFacts::topology).findFirst()
        : ranks.stream()
            .filter(rank -> rank.gpus() > 0)
            .flatMap(rank -> rank.topology().stream())
            .findFirst();
  }

  /** Whether the job may use more than one GPU of a node. */
  public boolean multiGpu() {
    return ranks.isEmpty()
        ? machines.stream()
            .allMatch(machine -> machine.topology().gpus().size() > 1 && machine.jobGpus() != 1)
        : ranks.stream().anyMatch(rank -> rank.gpus() > 1);
  }

  /** Whether the machine, or by its log some rank, has multi-node NVLink. */
  public boolean inClique(Optional<NodeTopology> machine) {
    return machine.filter(NodeTopology::inReadyClique).isPresent()
        || !logs.nccl().cliqueByHost.isEmpty();
  }

  /** The GPUs' model, from the topology or else from the log. */
  public Optional<String> model() {
    return node().flatMap(LinkSummary::model).or(logs.scan().tests::model);
  }

  /** Returns the whole job's variables. A pod's value overrides the one that the logs show. */
  public Environment environment() {
    Map<String, String> all = logs.scan().environment.variables();
    ranks.forEach(rank -> all.putAll(rank.variables()));
    return new Environment("", all, Optional.empty(), node(), multiGpu());
  }

  /** Returns the variables of each container, and then the variables that only the logs show. */
  public List<Environment> environments() {
    var all = new ArrayList<Environment>();
    Map<String, String> rest = logs.scan().environment.variables();
    for (RankFacts rank : ranks) {
      for (ContainerFacts container : rank.containers()) {
        Map<String, String> variables = container.variables();
        all.add(
            new Environment(
                subject(rank, container),
                variables,
                Optional.of(container),
                rank.topology(),
                container.gpus() > 1));
        // NCCL logs NCCL_P2P_DISABLE=1 as the level LOC.
        rest.keySet()
            .removeIf(
                name ->
                    variables.containsKey(
                            name.equals(Variables.P2P_LEVEL) ? Variables.P2P_DISABLE : name)
                        || variables.containsKey(name));
      }
    }
    all.add(new Environment("", rest, Optional.empty(), node(), multiGpu()));
    return all;
  }

  /**
   * Returns the RAS samples that were taken live or read as JSON, or else the text reports in the
   * logs.
   */
  public List<RasReport> rasSamples() {
    return traces.ras().isEmpty() ? logs.scan().ras.reports : traces.ras();
  }

  /**
   * Returns text such as "rank 72 in pod train-9 on gpu7", without the parts that are not known.
   */
  public String subject(List<Integer> numbers, List<String> pods) {
    List<String> nodes =
        group.stream()
            .filter(rank -> pods.contains(rank.name()))
            .map(rank -> rank.info().node())
            .filter(node -> !node.isEmpty())
            .distinct()
            .toList();
    return new Evidence(
            "",
            "",
            0,
            0,
            numbers.stream().filter(number -> number >= 0).distinct().sorted().toList(),
            pods.stream().filter(pod -> !pod.isEmpty()).distinct().toList(),
            nodes)
        .subject();
  }

  public String subject(RankFacts rank, ContainerFacts container) {
    return (subjects.apply(rank) + " container " + container.name()).strip();
  }
}
