package dev.gputopo.cli.network;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.cli.cluster.ClusterException;
import dev.gputopo.cli.view.NetworkReport;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.facts.ContainerStates;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.operator.cache.PagedList;
import dev.gputopo.operator.cache.ResourceQuery;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.view.OfflineClusterView;
import io.fabric8.kubernetes.api.model.DeletionPropagation;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Resource;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Creates the probe's Job, follows node 0's log, and deletes the Job again. */
public final class ProbeJob {
  /** Starts the line in which node 0 prints its report. */
  public static final String RESULT = "result: ";

  private static final Duration POLL = Duration.ofSeconds(1);
  private static final int MAX_LOG_BYTES = 32 << 20;

  private final KubernetesClient client;
  private final ProbeManifests manifests;
  private final Consumer<String> progress;
  private final Set<String> said = new HashSet<>();

  /** The reason why each Pending pod waits, by rank. A pod that shows no reason is left out. */
  private final SortedMap<Integer, String> whyPending = new TreeMap<>();

  private int linesShown;

  public ProbeJob(KubernetesClient client, ProbeManifests manifests, Consumer<String> progress) {
    this.client = client;
    this.manifests = manifests;
    this.progress = progress;
  }

  /** Returns the image of the cluster's agents. */
  public static Optional<String> agentImage(KubernetesClient client) {
    try {
      return client
          .pods()
          .inAnyNamespace()
          .withLabels(
              Map.of("app.kubernetes.io/name", "gputopo", "app.kubernetes.io/component", "agent"))
          .list(new ListOptionsBuilder().withLimit(1L).build())
          .getItems()
          .stream()
          .map(agent -> agent.getSpec().getContainers().getFirst().getImage())
          .findFirst();
    } catch (KubernetesClientException e) {
      if (e.getCode() != HttpURLConnection.HTTP_FORBIDDEN) {
        throw e;
      }
      return Optional.empty();
    }
  }

  public NetworkReport run() throws InterruptedException {
    var onInterrupt = new Thread(this::delete);
    Runtime.getRuntime().addShutdownHook(onInterrupt);
    try {
      // The Job comes first, so that nothing ever exists without its owner.
      String uid = create(manifests.job, "jobs", "").at("/metadata/uid").asText();
      manifests.claimTemplates.forEach(template -> create(template, "resourceclaimtemplates", uid));
      create(
          manifests.secret(
              create(manifests.service, "services", uid).at("/spec/clusterIP").asText()),
          "secrets",
          uid);
      progress.accept(
          "created the Job %s in the namespace %s".formatted(manifests.name, manifests.namespace));
      return follow();
    } finally {
      delete();
      Runtime.getRuntime().removeShutdownHook(onInterrupt);
    }
  }

  private JsonNode create(ObjectNode object, String plural, String ownerUid) {
    if (!ownerUid.isEmpty()) {
      object
          .withArray("/metadata/ownerReferences")
          .addObject()
          .put("apiVersion", "batch/v1")
          .put("kind", "Job")
          .put("name", manifests.name)
          .put("uid", ownerUid);
    }
    String version = object.path("apiVersion").asText();
    String stored =
        client.raw(
            "/%s/%s/namespaces/%s/%s"
                .formatted(
                    version.equals("v1") ? "api" : "apis", version, manifests.namespace, plural),
            "POST",
            object.toString());
    if (stored == null) {
      throw new BadInputException(
          "the %s cannot be created in the namespace %s, as one of the two does not exist"
              .formatted(plural, Excerpt.of(manifests.namespace)));
    }
    return client.getKubernetesSerialization().unmarshal(stored, JsonNode.class);
  }

  private Resource<Job> storedJob() {
    return client.batch().v1().jobs().inNamespace(manifests.namespace).withName(manifests.name);
  }

  private void delete() {
    try {
      storedJob().withPropagationPolicy(DeletionPropagation.BACKGROUND).delete();
    } catch (KubernetesClientException e) {
      // The Job's deadline and time to live will remove it instead.
    }
  }

  private NetworkReport follow() throws InterruptedException {
    long patience = manifests.request.timeouts().start().toNanos();
    for (long heldSince = System.nanoTime(); ; Thread.sleep(POLL)) {
      Job job = storedJob().get();
      if (job == null) {
        throw new ClusterException("the Job was deleted before it had a result");
      }
      boolean queued = Boolean.TRUE.equals(job.getSpec().getSuspend());
      Optional<RankFacts> first = firstPod();
      Optional<String> held =
          queued
              ? Optional.empty()
              : first.isEmpty() ? whyNoPod(job) : Optional.ofNullable(whyPending.get(0));
      sayOnce(queued ? "the Job waits in its queue" : first.isEmpty() ? held.orElse("") : "");
      if (held.isEmpty()) {
        heldSince = System.nanoTime();
      } else if (System.nanoTime() - heldSince > patience) {
        throw new ClusterException("the pod of node 0 has not started: " + held.get());
      }
      Optional<NetworkReport> report =
          first.filter(pod -> !pod.phase().equals("Pending")).flatMap(this::readLog);
      if (report.isPresent()) {
        return report.get().withPending(whyPending);
      }
      if (!queued
          && (first.filter(pod -> pod.phase().matches("Succeeded|Failed")).isPresent()
              || (job.getStatus() != null
                  && job.getStatus().getConditions().stream()
                      .anyMatch(condition -> condition.getType().equals("Failed"))))) {
        throw new ClusterException(
            "the pod of node 0 ended without a result"
                + first
                    .map(
                        pod ->
                            ": "
                                + Excerpt.line(
                                    String.join(
                                            " ",
                                            pod.json().path("status").findValuesAsText("reason"))
                                        + " "
                                        + String.join(
                                            " ",
                                            pod.json().path("status").findValuesAsText("message"))))
                    .orElse("")
                + ". Its image needs glibc, and gputopo's must be of this release");
      }
    }
  }

  /** Returns the pod of node 0. Also records and prints why any of the Job's pods are Pending. */
  private Optional<RankFacts> firstPod() {
    var none = new OfflineClusterView(List.of(), NodeInfo.absent("none"));
    var first = new ArrayList<RankFacts>();
    whyPending.clear();
    ResourceQuery pods =
        ResourceQuery.PODS
            .inNamespace(manifests.namespace)
            .withLabels(ProbeManifests.LABEL + "=" + manifests.name);
    for (RankFacts pod :
        PagedList.map(
            client,
            pods,
            json -> RankFacts.ofManifest(json, manifests.namespace, none, Optional.empty()))) {
      int rank = pod.json().at("/metadata/annotations").path(ProbeManifests.INDEX).asInt();
      ContainerStates.whyPending(pod).ifPresent(why -> whyPending.put(rank, why));
      if (rank == 0) {
        first.add(pod);
      }
    }
    whyPending.values().forEach(why -> sayOnce("a pod is Pending, as " + why));
    return first.stream().findFirst();
  }

  /**
   * Returns why the Job cannot create pods. A refusal by a quota or a Pod Security Standard shows
   * only in its Events.
   */
  private Optional<String> whyNoPod(Job job) {
    return client
        .v1()
        .events()
        .inNamespace(manifests.namespace)
        .withField("involvedObject.uid", job.getMetadata().getUid())
        .withField("reason", "FailedCreate")
        .list()
        .getItems()
        .stream()
        .map(
            event ->
                "no pod can be created: "
                    + Excerpt.printable(
                        event
                            .getMessage()
                            .replaceFirst("^Error creating: pods \"[^\"]*\" ", "it ")))
        .findFirst();
  }

  private Optional<NetworkReport> readLog(RankFacts pod) {
    List<String> lines;
    try {
      String log =
          client
              .pods()
              .inNamespace(manifests.namespace)
              .withName(pod.name())
              .inContainer(manifests.job.at("/spec/template/spec/containers/0/name").asText())
              .limitBytes(MAX_LOG_BYTES)
              .withReadyWaitTimeout(0)
              .getLog();
      lines = log.substring(0, log.lastIndexOf('\n') + 1).lines().toList();
    } catch (KubernetesClientException e) {
      if (e.getCode() == HttpURLConnection.HTTP_FORBIDDEN) {
        throw e;
      }
      sayOnce("node 0's log cannot be read yet");
      return Optional.empty();
    }
    lines.stream()
        .skip(linesShown)
        .filter(line -> !line.startsWith(RESULT))
        .map(Excerpt::printable)
        .forEach(progress);
    linesShown = lines.size();
    return lines.stream()
        .filter(line -> line.startsWith(RESULT))
        .findFirst()
        .map(line -> NetworkReport.read(line.substring(RESULT.length())));
  }

  private void sayOnce(String line) {
    if (!line.isEmpty() && said.add(line)) {
      progress.accept(line);
    }
  }
}
