package dev.gputopo.operator.mutation.pod;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.operator.model.LabelRequirement;
import dev.gputopo.operator.model.NodeConstraints;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads a pod's node selector, affinity, tolerations and scheduling gates. */
final class ConstraintsParser {
  private static final String KUEUE = "kueue.x-k8s.io/";

  /**
   * The annotations with which Kueue, JobSet, LeaderWorkerSet, Volcano and KAI place a job by
   * topology.
   */
  private static final Pattern TOPOLOGY_ANNOTATION =
      Pattern.compile(
          "kueue\\.x-k8s\\.io/podset-.*topology.*|.*sigs\\.k8s\\.io/(?:subgroup-)?exclusive-topology|volcano\\.sh/network-topology-.*|kai\\.scheduler/topology.*");

  private ConstraintsParser() {}

  static NodeConstraints parse(PodJson pod) {
    JsonNode spec = pod.json().path("spec");
    JsonNode terms = pod.json().at(AffinityPaths.REQUIRED_NODE_TERMS);
    return new NodeConstraints(
        equalities(spec.path("nodeSelector")),
        terms.valueStream().map(ConstraintsParser::term).toList(),
        Stream.concat(
                spec.path("tolerations").valueStream().map(ConstraintsParser::toleration),
                forResources(pod))
            .distinct()
            .toList(),
        traits(pod));
  }

  private static Set<NodeConstraints.Trait> traits(PodJson pod) {
    JsonNode spec = pod.json().path("spec");
    Map<String, String> labels = pod.labels();
    List<String> keys =
        Stream.concat(labels.keySet().stream(), pod.annotations().keySet().stream()).toList();
    return Stream.of(NodeConstraints.Trait.values())
        .filter(
            trait ->
                switch (trait) {
                  case GATED -> !spec.path("schedulingGates").isEmpty();
                  case QUEUED ->
                      Stream.concat(
                              keys.stream(),
                              spec.path("schedulingGates").findValuesAsText("name").stream())
                          .anyMatch(key -> key.startsWith(KUEUE));
                  case REQUIRES_OTHER_PODS ->
                      !pod.json()
                          .at(AffinityPaths.REQUIRED_POD_TERMS)
                          .valueStream()
                          .allMatch(term -> selectsItself(term, labels));
                  case OWN_TOPOLOGY ->
                      keys.stream()
                              .anyMatch(
                                  key ->
                                      key.contains("topology")
                                          && TOPOLOGY_ANNOTATION.matcher(key).matches())
                          || Stream.of("affinity", "topologySpreadConstraints")
                              .flatMap(
                                  field ->
                                      spec.path(field).findValuesAsText("topologyKey").stream())
                              .anyMatch(key -> key.endsWith("clique"));
                })
        .collect(Collectors.toUnmodifiableSet());
  }

  private static NodeConstraints.Term term(JsonNode term) {
    return AffinityPaths.isEmptyTerm(term)
        ? new NodeConstraints.Term(List.of(new LabelRequirement("", "Exists", Set.of())), List.of())
        : new NodeConstraints.Term(
            expressions(term.path("matchExpressions")), expressions(term.path("matchFields")));
  }

  private static NodeConstraints.Toleration toleration(JsonNode toleration) {
    return new NodeConstraints.Toleration(
        toleration.path("key").asText(""),
        toleration.path("operator").asText("").matches("|Equal")
            ? Optional.of(toleration.path("value").asText(""))
            : Optional.empty(),
        toleration.path("effect").asText(""));
  }

  /**
   * Returns the tolerations that the ExtendedResourceToleration plugin adds in many clusters. A
   * manifest does not show them.
   */
  private static Stream<NodeConstraints.Toleration> forResources(PodJson pod) {
    return pod.containers().stream()
        .flatMap(ContainerJson::limitedResources)
        .filter(name -> name.contains("/"))
        .map(name -> new NodeConstraints.Toleration(name, Optional.empty(), "NoSchedule"));
  }

  private static boolean selectsItself(JsonNode term, Map<String, String> labels) {
    JsonNode selector = term.path("labelSelector");
    return selector.isObject()
        && Stream.of("namespaces", "namespaceSelector", "mismatchLabelKeys")
            .allMatch(field -> term.path(field).isEmpty())
        && LabelRequirement.allMatch(equalities(selector.path("matchLabels")), labels)
        && LabelRequirement.allMatch(expressions(selector.path("matchExpressions")), labels);
  }

  private static List<LabelRequirement> equalities(JsonNode map) {
    return map.propertyStream()
        .map(entry -> LabelRequirement.in(entry.getKey(), entry.getValue().asText("")))
        .toList();
  }

  private static List<LabelRequirement> expressions(JsonNode list) {
    return list.valueStream()
        .map(
            one ->
                new LabelRequirement(
                    one.path("key").asText(),
                    one.path("operator").asText(),
                    Set.copyOf(PodJson.textList(one.path("values")))))
        .toList();
  }
}
