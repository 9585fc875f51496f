package dev.gputopo.cli.network;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.operator.mutation.pod.ContainerJson;
import dev.gputopo.operator.mutation.pod.PodJson;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Copies the fields that decide a pod's devices, network and node. Only listed fields are copied,
 * so anything else, such as a Secret or a persistent volume, is left out.
 */
final class PodShape {
  private static final List<String> POD_FIELDS =
      List.of(
          "hostNetwork",
          "hostIPC",
          "hostAliases",
          "dnsPolicy",
          "dnsConfig",
          "imagePullSecrets",
          "nodeSelector",
          "resourceClaims",
          "runtimeClassName",
          "schedulerName",
          "securityContext",
          "tolerations");
  private static final List<String> CONTAINER_FIELDS =
      List.of("name", "image", "imagePullPolicy", "resources", "securityContext");
  private static final String MULTUS = "k8s.v1.cni.cncf.io/networks";
  private static final Pattern ANNOTATIONS =
      Pattern.compile(
          "k8s\\.v1\\.cni\\.cncf\\.io/networks|v1\\.multus-cni\\.io/default-network|networking\\.gke\\.io/(default-)?interfaces?|nvidia\\.com/.*|gputopo\\.dev/(?!group).*");

  /**
   * These variables are not copied. They would affect gputopo's own JVM, or give a pod another
   * pod's rank or token.
   */
  private static final Pattern OTHER_VARIABLES =
      Pattern.compile(
          "JAVA_TOOL_OPTIONS|JDK_JAVA_OPTIONS|_JAVA_OPTIONS|JOB_COMPLETION_INDEX|GPUTOPO_PROBE_.*");

  private PodShape() {}

  static Map<String, String> annotations(PodJson pod) {
    var kept = new TreeMap<>(pod.annotations());
    kept.keySet().removeIf(key -> !ANNOTATIONS.matcher(key).matches());
    kept.computeIfPresent(MULTUS, (_, networks) -> withoutAddresses(networks));
    return kept;
  }

  /**
   * Returns a pod spec with one container: a copy of the pod's first GPU container, without its
   * command.
   */
  static ObjectNode spec(PodJson pod, Consumer<String> warn) {
    ObjectNode original = pod.json().withObjectProperty("spec").deepCopy();
    ObjectNode source =
        pod.containers("containers").stream()
            .filter(ContainerJson::mayAskForGpus)
            .findFirst()
            .orElseThrow(() -> new BadInputException("no container of that pod asks for GPUs"))
            .json();
    ObjectNode spec = original.deepCopy().retain(POD_FIELDS);
    ObjectNode container = source.deepCopy().retain(CONTAINER_FIELDS);
    spec.putArray("containers").add(container);
    copy(
        source,
        container,
        "env",
        variable ->
            !OTHER_VARIABLES.matcher(variable.path("name").asText()).matches()
                && (variable.path("valueFrom").isEmpty()
                    || Stream.of("configMapKeyRef", "fieldRef", "resourceFieldRef")
                        .anyMatch(variable.path("valueFrom")::has)));
    copy(source, container, "envFrom", from -> from.has("configMapRef"));
    List<String> mounted = source.path("volumeMounts").findValuesAsText("name");
    copy(
        original,
        spec,
        "volumes",
        volume ->
            mounted.contains(volume.path("name").asText())
                && (volume.has("hostPath")
                    || volume.has("configMap")
                    || volume.at("/emptyDir/medium").asText().matches("Memory|HugePages.*")));
    List<String> volumes =
        spec.path("volumes").valueStream().map(volume -> volume.path("name").asText()).toList();
    copy(source, container, "volumeMounts", mount -> volumes.contains(mount.path("name").asText()));
    if (original.path("affinity").has("nodeAffinity")) {
      spec.putObject("affinity").set("nodeAffinity", original.at("/affinity/nodeAffinity"));
    }
    // Drop the constraints that pin the pod to one node, as they would pin every copy there.
    if (spec.get("nodeSelector") instanceof ObjectNode selector) {
      selector.remove(ProbeManifests.HOSTNAME);
    }
    spec.path("affinity")
        .findParents("matchFields")
        .forEach(term -> ((ObjectNode) term).remove("matchFields"));
    for (JsonNode expressions : spec.path("affinity").findValues("matchExpressions")) {
      if (expressions instanceof ArrayNode list) {
        list.removeIf(
            one ->
                one.path("key").asText().equals(ProbeManifests.HOSTNAME)
                    && one.path("operator").asText().equals("In")
                    && one.path("values").size() == 1);
      }
    }
    // Otherwise a pod on the host's network cannot resolve the name of the rendezvous Service.
    if (spec.path("hostNetwork").asBoolean()
        && spec.path("dnsPolicy").asText("ClusterFirst").equals("ClusterFirst")) {
      spec.put("dnsPolicy", "ClusterFirstWithHostNet");
    }
    List<String> others =
        pod.containers().stream()
            .map(ContainerJson::name)
            .filter(name -> !name.equals(source.path("name").asText()))
            .toList();
    if (!others.isEmpty()) {
      warn.accept(
          "the containers %s are left out, so whatever they set up for the network is missing"
              .formatted(Excerpt.few(others)));
    }
    return spec;
  }

  private static void copy(JsonNode from, ObjectNode to, String field, Predicate<JsonNode> keep) {
    from.path(field)
        .valueStream()
        .filter(keep)
        .forEach(item -> to.withArrayProperty(field).add(item.<JsonNode>deepCopy()));
  }

  /** Removes fixed addresses from Multus's annotation, as the user's pod already uses them. */
  private static String withoutAddresses(String networks) {
    try {
      JsonNode list = new ObjectMapper().readTree(networks);
      list.valueStream()
          .filter(ObjectNode.class::isInstance)
          .forEach(
              network -> ((ObjectNode) network).remove(List.of("ips", "mac", "infiniband-guid")));
      return list.isArray() ? list.toString() : networks;
    } catch (JsonProcessingException e) {
      // It is the short form, a list of names.
      return networks;
    }
  }
}
