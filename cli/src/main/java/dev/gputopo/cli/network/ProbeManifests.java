package dev.gputopo.cli.network;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.agent.probe.nccl.Timeouts;
import dev.gputopo.agent.probe.network.Rendezvous;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.Keys;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.operator.mutation.pod.ControllerGroups;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * The objects of one {@code probe network} in a cluster. All have one name, and the Job owns the
 * rest.
 */
public final class ProbeManifests {
  static final String HOSTNAME = "kubernetes.io/hostname";
  static final String LABEL = Keys.PREFIX + "network-probe";
  static final String INDEX = "batch.kubernetes.io/job-completion-index";
  public static final String NODE_NAME_VARIABLE = "GPUTOPO_PROBE_NODE";

  private static final String HOME = "/gputopo-probe";
  private static final List<String> QUEUE_LABELS =
      List.of("kai.scheduler/queue", "runai/queue", "yunikorn.apache.org/queue");
  private static final String VOLCANO_QUEUE = "scheduling.volcano.sh/queue-name";
  private static final Duration TIME_TO_LIVE = Duration.ofMinutes(10);

  /**
   * What the user asked for.
   *
   * @param image gputopo's own image
   * @param options passed to each node's {@code probe network}
   */
  public record Request(
      int nodes,
      ArrayNode nodeExpressions,
      String image,
      Timeouts timeouts,
      List<String> options) {}

  final String name;
  final String namespace;
  final Request request;
  final ObjectNode job;
  final ObjectNode service;
  final List<ObjectNode> claimTemplates = new ArrayList<>();

  private final String token;

  /** The rendezvous port is random, so that two tests on the host's network do not collide. */
  private final int port;

  public ProbeManifests(ModelPod model, Request request, Consumer<String> warn) {
    var random = new SecureRandom();
    this.request = request;
    namespace = model.namespace();
    name = "gputopo-network-" + HexFormat.of().toHexDigits(random.nextInt());
    token =
        HexFormat.of().toHexDigits(random.nextLong())
            + HexFormat.of().toHexDigits(random.nextLong());
    port = random.nextInt(20_000, 28_000);
    job = job(model, warn);
    service = object("v1", "Service", name);
    ObjectNode spec = service.putObject("spec").put("publishNotReadyAddresses", true);
    spec.putObject("selector").put(LABEL, name).put(INDEX, "0");
    spec.putArray("ports").addObject().put("port", port);
  }

  /** Returns the chart's default image. */
  public static String defaultImage(String version) {
    return "localhost/gputopo:" + version;
  }

  /**
   * Returns all the objects, for {@code --dry-run}. The Service has no address yet, so the pods
   * find it by name.
   */
  public List<ObjectNode> all() {
    return Stream.concat(Stream.of(job, service, secret(name)), claimTemplates.stream()).toList();
  }

  /**
   * Returns the Secret with the token and the rendezvous address. The pods wait for it, so it can
   * be created after the Job, once the Service has an address.
   */
  ObjectNode secret(String host) {
    ObjectNode secret = object("v1", "Secret", name);
    secret
        .putObject("stringData")
        .put("token", token)
        .put("rendezvous", (host.contains(":") ? "[" + host + "]" : host) + ":" + port);
    return secret;
  }

  private ObjectNode job(ModelPod model, Consumer<String> warn) {
    ObjectNode object = object("batch/v1", "Job", name);
    model
        .inherited("labels", ControllerGroups.KUEUE_QUEUE)
        .or(() -> model.inherited("labels", "kueue.x-k8s.io/local-queue-name"))
        .ifPresent(
            queue ->
                object.withObject("/metadata/labels").put(ControllerGroups.KUEUE_QUEUE, queue));
    // With a limit for each index, one node's failure does not end node 0 before it has reported.
    ObjectNode template =
        object
            .putObject("spec")
            .put("completionMode", "Indexed")
            .put("completions", request.nodes())
            .put("parallelism", request.nodes())
            .put("backoffLimitPerIndex", 0)
            .put(
                "activeDeadlineSeconds",
                request
                    .timeouts()
                    .start()
                    .multipliedBy(6)
                    .plus(request.timeouts().step().multipliedBy(60))
                    .toSeconds())
            .put("ttlSecondsAfterFinished", TIME_TO_LIVE.toSeconds())
            .putObject("template");
    ObjectNode labels = template.withObject("/metadata/labels").put(LABEL, name);
    model.labels().forEach(labels::put);
    for (String key : QUEUE_LABELS) {
      model
          .inherited("labels", key)
          .ifPresent(
              queue ->
                  Stream.of(labels, object.withObject("/metadata/labels"))
                      .forEach(each -> each.put(key, queue)));
    }
    // A service mesh's sidecar would keep the Job from ending.
    ObjectNode annotations =
        template.withObject("/metadata/annotations").put("sidecar.istio.io/inject", "false");
    PodShape.annotations(model.pod()).forEach(annotations::put);
    model
        .inherited("annotations", VOLCANO_QUEUE)
        .or(() -> model.inherited("annotations", "volcano.sh/queue-name"))
        .or(
            () ->
                model.owners().stream()
                    .map(owner -> owner.at("/spec/queue").asText())
                    .filter(queue -> !queue.isEmpty())
                    .findFirst())
        .ifPresent(
            queue ->
                annotations
                    .put(VOLCANO_QUEUE, queue)
                    .put(
                        "scheduling.volcano.sh/group-min-member", String.valueOf(request.nodes())));

    ObjectNode spec =
        PodShape.spec(model.pod(), warn)
            .put("restartPolicy", "Never")
            .put("automountServiceAccountToken", false)
            .put("enableServiceLinks", false)
            .put("terminationGracePeriodSeconds", 5);
    template.set("spec", spec);
    place(spec);
    spec.path("resourceClaims").forEach(claim -> giveEachPodItsOwn((ObjectNode) claim, model));
    spec.withArrayProperty("volumes")
        .addObject()
        .put("name", "gputopo-probe")
        .putObject("emptyDir");
    spec.putArray("initContainers").add(copier(spec.at("/containers/0/securityContext")));
    runTheProbe(spec.withObject("/containers/0"));
    return object;
  }

  private void place(ObjectNode spec) {
    spec.withArray("/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution")
        .addObject()
        .put("topologyKey", HOSTNAME)
        .withObject("/labelSelector/matchLabels")
        .put(LABEL, name);
    String path = "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution";
    // A term that held the pod to one node is empty now, and would match no node at all.
    if (spec.at(path + "/nodeSelectorTerms")
        .valueStream()
        .anyMatch(term -> term.path("matchExpressions").isEmpty())) {
      spec.withObject("/affinity/nodeAffinity")
          .remove("requiredDuringSchedulingIgnoredDuringExecution");
    }
    if (!request.nodeExpressions().isEmpty()) {
      ArrayNode terms = spec.withArray(path + "/nodeSelectorTerms");
      if (terms.isEmpty()) {
        terms.addObject();
      }
      terms.forEach(
          term -> term.withArrayProperty("matchExpressions").addAll(request.nodeExpressions()));
    }
  }

  /**
   * Replaces a named ResourceClaim by a template with the same spec. The probe's pods would
   * otherwise share the devices of the user's running pod.
   */
  private void giveEachPodItsOwn(ObjectNode claim, ModelPod model) {
    String shared = claim.path("resourceClaimName").asText();
    if (!shared.isEmpty()) {
      JsonNode found =
          model
              .claims()
              .apply(shared)
              .orElseThrow(
                  () ->
                      new BadInputException(
                          "the pod's ResourceClaim %s was not found, so the probe's pods cannot get one like it"
                              .formatted(Excerpt.of(shared))));
      String own = name + "-" + claimTemplates.size();
      claimTemplates.add(object(found.path("apiVersion").asText(), "ResourceClaimTemplate", own));
      claimTemplates.getLast().putObject("spec").set("spec", found.path("spec"));
      claim.put("resourceClaimTemplateName", own).remove("resourceClaimName");
    }
  }

  /**
   * Returns the init container that copies gputopo into the pod. It meets the restricted Pod
   * Security Standard wherever the user's container does.
   */
  private ObjectNode copier(JsonNode usersContext) {
    ObjectNode container =
        JsonNodeFactory.instance
            .objectNode()
            .put("name", "gputopo-probe")
            .put("image", request.image());
    Stream.of("probe", "network", "--copy-to=" + HOME).forEach(container.putArray("args")::add);
    container
        .putArray("volumeMounts")
        .addObject()
        .put("name", "gputopo-probe")
        .put("mountPath", HOME);
    container.withObject("/resources/limits").put("cpu", "500m").put("memory", "256Mi");
    ObjectNode context =
        container.putObject("securityContext").put("allowPrivilegeEscalation", false);
    context.withArray("/capabilities/drop").add("ALL");
    Stream.of("runAsNonRoot", "runAsUser", "seccompProfile")
        .filter(usersContext::has)
        .forEach(field -> context.set(field, usersContext.get(field)));
    return container;
  }

  private void runTheProbe(ObjectNode container) {
    container
        .withArrayProperty("volumeMounts")
        .addObject()
        .put("name", "gputopo-probe")
        .put("mountPath", HOME)
        .put("readOnly", true);
    ArrayNode env = container.withArrayProperty("env");
    env.addObject()
        .put("name", Rendezvous.TOKEN_VARIABLE)
        .withObject("/valueFrom/secretKeyRef")
        .put("name", name)
        .put("key", "token");
    env.addObject()
        .put("name", "GPUTOPO_PROBE_RENDEZVOUS")
        .withObject("/valueFrom/secretKeyRef")
        .put("name", name)
        .put("key", "rendezvous");
    env.addObject()
        .put("name", "GPUTOPO_PROBE_RANK")
        .withObject("/valueFrom/fieldRef")
        .put("fieldPath", "metadata.annotations['" + INDEX + "']");
    env.addObject()
        .put("name", NODE_NAME_VARIABLE)
        .withObject("/valueFrom/fieldRef")
        .put("fieldPath", "spec.nodeName");
    Stream.of(
            HOME + "/runtime/bin/java",
            "@" + HOME + "/jvm/command",
            "-jar",
            HOME + "/app/gputopo.jar")
        .forEach(container.putArray("command")::add);
    // The kubelet would expand a $(NAME) in the user's text.
    Stream.concat(
            Stream.of(
                "probe",
                "network",
                "--in-job",
                "--rendezvous=$(GPUTOPO_PROBE_RENDEZVOUS)",
                "--nodes=" + request.nodes(),
                "--node-rank=$(GPUTOPO_PROBE_RANK)"),
            request.options().stream().map(option -> option.replace("$", "$$")))
        .forEach(container.putArray("args")::add);
  }

  private ObjectNode object(String apiVersion, String kind, String objectName) {
    ObjectNode object =
        JsonNodeFactory.instance.objectNode().put("apiVersion", apiVersion).put("kind", kind);
    object
        .putObject("metadata")
        .put("name", objectName)
        .put("namespace", namespace)
        .putObject("labels")
        .put(LABEL, name);
    return object;
  }
}
