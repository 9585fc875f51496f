package dev.gputopo.cli.network;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.cli.doctor.PodDoctor;
import dev.gputopo.cli.manifest.ManifestFiles;
import dev.gputopo.cli.manifest.Workload;
import dev.gputopo.core.BadInputException;
import dev.gputopo.operator.cache.LiveClusterView;
import dev.gputopo.operator.cache.PagedList;
import dev.gputopo.operator.cache.ResourceQuery;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.TuningMarks;
import dev.gputopo.operator.view.ReferenceKind;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The user's pod that the probe's pods are modelled on, with its owners, labels and claims.
 *
 * @param pod as its author wrote it, without gputopo's tuning
 * @param owners its controller, that one's controller, and so on
 * @param labels the pod's labels that a policy selects on, and that no controller or Service
 *     selects on
 * @param claims looks up a ResourceClaim by name
 */
public record ModelPod(
    PodJson pod,
    String namespace,
    List<JsonNode> owners,
    Map<String, String> labels,
    Function<String, Optional<JsonNode>> claims) {
  private static final int MAX_OWNERS = 4;

  /**
   * Takes the input's first pod with GPUs. It keeps no labels, as only a cluster can tell which
   * ones a Service selects on.
   */
  public static ModelPod of(ManifestFiles input, String defaultNamespace) {
    if (!input.errors().isEmpty()) {
      throw new BadInputException(input.errors().getFirst());
    }
    Workload chosen =
        input.files().stream()
            .flatMap(file -> file.workloads().stream())
            .filter(workload -> new PodJson(workload.pod()).mayAskForGpus())
            .findFirst()
            .orElseThrow(() -> new BadInputException("the manifest has no pod that asks for GPUs"));
    List<JsonNode> objects =
        input.files().stream().flatMap(file -> file.objects().stream()).toList();
    return new ModelPod(
        TuningMarks.removedFrom(new PodJson(chosen.pod())),
        chosen.pod().at("/metadata/namespace").asText(defaultNamespace),
        objects.stream().filter(chosen::isFrom).toList(),
        Map.of(),
        name ->
            objects.stream()
                .filter(
                    object ->
                        object.path("kind").asText().equals("ResourceClaim")
                            && object.at("/metadata/name").asText().equals(name))
                .findFirst());
  }

  public static ModelPod of(KubernetesClient client, String namespace, String name) {
    ObjectNode json = PodDoctor.get(client, namespace, name.replaceFirst("^(?:pods?|po)/", ""));
    var owners = new ArrayList<JsonNode>();
    for (JsonNode owner = ownerOf(client, json);
        !owner.isMissingNode() && owners.size() < MAX_OWNERS;
        owner = ownerOf(client, owner)) {
      owners.add(owner);
    }
    return new ModelPod(
        TuningMarks.removedFrom(new PodJson(json)),
        namespace,
        owners,
        Map.of(),
        _ -> Optional.empty());
  }

  /** Adds the labels by which a policy would choose the job, and the cluster's claims. */
  public ModelPod inCluster(KubernetesClient client, Consumer<String> warn) {
    var cluster = new LiveClusterView(client);
    var kept = new TreeMap<String, String>();
    try {
      List<String> wanted =
          cluster.policies().stream()
              .flatMap(policy -> policy.spec().podSelector().keys())
              .filter(pod.labels()::containsKey)
              .distinct()
              .toList();
      List<JsonNode> services =
          wanted.isEmpty()
              ? List.of()
              : PagedList.map(
                  client,
                  ResourceQuery.of("", "v1", "services").inNamespace(namespace),
                  service -> service.at("/spec/selector"));
      for (String key : wanted) {
        if (services.stream().anyMatch(selector -> selector.has(key))
            || controllerMaySelectOn(key)) {
          warn.accept(
              "a policy selects on the label %s, which the probe's pods cannot have, as a controller or a Service may select on it too. They may be tuned differently"
                  .formatted(key));
        } else {
          kept.put(key, pod.labels().get(key));
        }
      }
    } catch (KubernetesClientException e) {
      warn.accept(
          "the policies or the Services cannot be read, so the probe's pods get none of the pod's"
              + " labels");
    }
    return new ModelPod(
        pod,
        namespace,
        owners,
        kept,
        name ->
            claims
                .apply(name)
                .or(() -> cluster.read(ReferenceKind.CLAIM, namespace, name, _ -> true)));
  }

  /**
   * Returns the value of a label or annotation from the pod, or else from the first owner that has
   * it. {@code field} is "labels" or "annotations".
   */
  Optional<String> inherited(String field, String key) {
    return Stream.concat(Stream.of(pod.json()), owners.stream())
        .map(object -> object.path("metadata").path(field).path(key))
        .filter(JsonNode::isTextual)
        .map(JsonNode::asText)
        .findFirst();
  }

  /**
   * Returns whether one of the pod's controllers may select on this label. A custom controller
   * shows no selector, so any label with a prefix other than {@code app.kubernetes.io/} may be its
   * own.
   */
  private boolean controllerMaySelectOn(String key) {
    return (key.contains("/") && !key.startsWith("app.kubernetes.io/"))
        || (pod.controllerUid().isPresent() && owners.isEmpty())
        || owners.stream()
            .map(owner -> owner.at("/spec/selector"))
            .anyMatch(
                selector ->
                    selector.has(key)
                        || selector.path("matchLabels").has(key)
                        || selector.path("matchExpressions").findValuesAsText("key").contains(key));
  }

  private static JsonNode ownerOf(KubernetesClient client, JsonNode object) {
    try {
      return object
          .at("/metadata/ownerReferences")
          .valueStream()
          .filter(owner -> owner.path("controller").asBoolean())
          .findFirst()
          .map(
              owner ->
                  client
                      .genericKubernetesResources(
                          owner.path("apiVersion").asText(), owner.path("kind").asText())
                      .inNamespace(object.at("/metadata/namespace").asText())
                      .withName(owner.path("name").asText())
                      .get())
          .map(owner -> client.getKubernetesSerialization().convertValue(owner, JsonNode.class))
          .orElse(MissingNode.getInstance());
    } catch (KubernetesClientException e) {
      // An owner that may not be read is treated as one that selects on every label.
      return MissingNode.getInstance();
    }
  }
}
