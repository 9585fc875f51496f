package dev.gputopo.cli.doctor;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.diagnosis.result.Diagnosis;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.cache.PagedList;
import dev.gputopo.operator.cache.ResourceQuery;
import dev.gputopo.operator.mutation.pod.PodJson;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Checks the webhook, the policies, the agents, every GPU node, and the GPU pods' own settings. */
public final class InstallationDoctor {

  /**
   * A container that does not match this pattern sets no variable that doctor judges, and is
   * skipped.
   */
  private static final Pattern SETS_A_VARIABLE = Pattern.compile(Variables.JUDGED_NAMES);

  private final Examination run;
  private final Hits hits;

  private InstallationDoctor(Examination run) {
    this.run = run;
    hits = run.hits;
  }

  /**
   * Runs all the checks.
   *
   * @param namespace where the trial pod goes, if a policy applies there
   * @param selector the labels of the nodes to check, or empty for all
   */
  public static Diagnosis examine(KubernetesClient client, String namespace, String selector) {
    return new InstallationDoctor(new Examination(client, true)).examine(namespace, selector);
  }

  private Diagnosis examine(String namespace, String selector) {
    Optional<Optional<WebhookChecks>> registration =
        run.read("webhook", () -> WebhookChecks.find(run.client));
    Optional<WebhookChecks> webhook = registration.flatMap(found -> found);
    hits.addIf(registration.isPresent() && webhook.isEmpty(), "webhook");
    Optional<List<PodSummary>> pods = run.read("agents", () -> PodSummary.list(run.client));
    boolean answered =
        run.storedPolicies.filter(stored -> policies(stored, webhook, pods, namespace)).isPresent();
    webhook.ifPresent(checks -> checks.certificate(Instant.now(), answered, hits));
    run.read("nodes", () -> GpuNode.list(run.client, selector))
        .ifPresent(
            nodes -> {
              run.remember(nodes);
              pods.ifPresent(
                  all ->
                      agents(
                          nodes, all, webhook.filter(WebhookChecks::runsInTheCluster).isPresent()));
              run.examine(nodes, _ -> 0);
              NodeDoctor.summarise(nodes, hits);
              if (!run.view.policies().isEmpty()) {
                PolicyChecks.uncoveredVendors(
                    run.view.policies(), nodes, pods.orElse(List.of()), hits);
              }
              if (pods.isPresent()) {
                podSettings(nodes);
              }
            });
    hits.notChecked("pods");
    return run.doctor.diagnosis();
  }

  /** Returns whether the webhook answered a dry run. */
  private boolean policies(
      List<GpuTopologyPolicy> stored,
      Optional<WebhookChecks> webhook,
      Optional<List<PodSummary>> pods,
      String namespace) {
    if (stored.isEmpty()) {
      hits.add(run.lacksCrd ? "policy.no-crd" : "policy");
      return false;
    }
    Optional<Map<String, Map<String, String>>> namespaces = run.read("policy", this::namespaces);
    if (namespaces.isEmpty()) {
      return false;
    }
    boolean answered =
        webhook
            .filter(
                checks ->
                    checks.trial(
                        List.copyOf(run.view.policies()), namespaces.get(), namespace, hits))
            .isPresent();
    stored.forEach(policy -> PolicyChecks.run(policy, namespaces.get(), pods, hits));
    return answered;
  }

  /** Judges the variables that the authors of running GPU pods have set. */
  private void podSettings(List<GpuNode> nodes) {
    Set<String> names = nodes.stream().map(GpuNode::name).collect(Collectors.toSet());
    PagedList.forEach(
        run.client,
        ResourceQuery.ACTIVE_PODS,
        json -> {
          var pod = new PodJson(json);
          if (names.contains(pod.nodeName()) && pod.mayAskForGpus() && setsAVariable(json)) {
            RankFacts rank = run.rank(json);
            run.doctor.examineForProblems(
                JobFacts.ofManifest(rank, "pod " + rank.info().namespace() + "/" + rank.name()));
          }
        });
  }

  /**
   * Returns whether the pod's author sets a variable that doctor judges. Only literal values count,
   * which leaves out gputopo's own variables.
   */
  private static boolean setsAVariable(JsonNode pod) {
    return Stream.of("containers", "initContainers")
        .flatMap(field -> pod.path("spec").path(field).valueStream())
        .flatMap(
            container ->
                Stream.concat(
                    container
                        .path("env")
                        .valueStream()
                        .filter(entry -> entry.has("value"))
                        .map(entry -> entry.path("name")),
                    Stream.of("command", "args")
                        .flatMap(field -> container.path(field).valueStream())))
        .anyMatch(text -> SETS_A_VARIABLE.matcher(text.asText()).find());
  }

  private Map<String, Map<String, String>> namespaces() {
    return run.client.namespaces().list().getItems().stream()
        .filter(found -> found.getMetadata().getDeletionTimestamp() == null)
        .collect(
            Collectors.toMap(
                found -> found.getMetadata().getName(), found -> found.getMetadata().getLabels()));
  }

  /** A node keeps its labels when its agent is gone, so the agents' pods are checked. */
  private void agents(List<GpuNode> nodes, List<PodSummary> pods, boolean installedByTheChart) {
    if (!installedByTheChart && pods.stream().noneMatch(PodSummary::isAgent)) {
      hits.add("agents.outside");
      return;
    }
    Set<String> served =
        pods.stream()
            .filter(pod -> pod.isAgent() && pod.ready())
            .map(PodSummary::node)
            .collect(Collectors.toSet());
    List<GpuNode> lacking =
        nodes.stream()
            .filter(node -> node.known().ready() && !served.contains(node.name()))
            .toList();
    lacking.forEach(node -> hits.about(node.name()).add("agents"));
    hits.addIf(lacking.isEmpty() && !nodes.isEmpty(), "agents.ok");
  }
}
