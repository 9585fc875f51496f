package dev.gputopo.operator.mutation.pod;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.engine.Engines;
import dev.gputopo.core.engine.InlineAssignments;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.core.tuning.rule.EnvRules;
import dev.gputopo.core.tuning.rule.UserVariables;
import dev.gputopo.operator.api.v1alpha1.PolicySpec;
import dev.gputopo.operator.model.ContainerModel;
import dev.gputopo.operator.model.NodeConstraints;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.ReferenceKind;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Completes a new pod's model with what its claims and ConfigMaps hold. A Secret is never read. */
public final class ReferenceResolver {
  private final PodJson pod;
  private final ClusterView cluster;
  private final ReferenceReader reader;
  private final List<String> unreadClaims = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();

  public ReferenceResolver(PodJson pod, ClusterView cluster, String namespace) {
    this.pod = pod;
    this.cluster = cluster;
    reader = new ReferenceReader(cluster, namespace);
  }

  /**
   * Adds the claims to the model. They decide how many GPUs a container has, and so which policy
   * the pod gets.
   */
  public PodModel withClaims(PodModel model) {
    return model.withContainers(
        model.containers().stream()
            .map(
                container -> {
                  var problems = new ArrayList<String>();
                  List<ContainerModel.DeviceRequest> claims =
                      Claims.of(pod, pod.container(container.name()), reader, problems);
                  unreadClaims.addAll(problems);
                  // An unread claim counts as an IMEX channel, because a ComputeDomain's claim
                  // template is created after the ComputeDomain and may not exist yet.
                  boolean channel =
                      !problems.isEmpty()
                          || claims.stream()
                              .anyMatch(claim -> ImexAccess.CHANNEL.matcher(claim.name()).find());
                  return container.with(
                      new ContainerModel.References(
                          claims,
                          channel,
                          false,
                          UserVariables.NONE,
                          UserVariables.NONE,
                          Optional.empty(),
                          false));
                })
            .toList());
  }

  /**
   * Reads the ConfigMaps of the containers that are to be tuned. Any caller of the webhook sees the
   * result, so it holds only the variables that a rule reads or one of these policies sets.
   */
  public PodModel withConfigMaps(
      PodModel model, Collection<Policy> policies, Predicate<ContainerModel> isTuned) {
    Set<String> ofPolicies =
        policies.stream()
            .flatMap(policy -> policy.options().variables().stream())
            .map(variable -> variable.slot().variable())
            .collect(toSet());
    Predicate<String> isRead = name -> EnvRules.reads(name) || ofPolicies.contains(name);
    return model.withContainers(
        model.containers().stream()
            .map(
                container ->
                    isTuned.test(container) ? withConfigMaps(container, isRead) : container)
            .toList());
  }

  /**
   * Reads the objects that matter only for a tuned pod: its ConfigMaps and, if the policy sets
   * {@code sameClique}, its PodGroup.
   */
  public PodModel forPolicy(PodModel model, Policy policy, Predicate<ContainerModel> isTuned) {
    PodModel resolved = withConfigMaps(model, List.of(policy), isTuned);
    return policy.spec().placement().sameClique() != PolicySpec.Strength.NONE && gangHasTopology()
        ? resolved.withConstraints(resolved.constraints().with(NodeConstraints.Trait.OWN_TOPOLOGY))
        : resolved;
  }

  /**
   * Volcano and Kubernetes keep a gang's topology constraint on its PodGroup, and not on its pods.
   */
  private boolean gangHasTopology() {
    return has(
            ReferenceKind.VOLCANO_POD_GROUP,
            pod.annotation(ControllerGroups.VOLCANO_GROUP),
            "networkTopology")
        || has(
            ReferenceKind.POD_GROUP,
            pod.json().at("/spec/schedulingGroup/podGroupName").asText(""),
            "schedulingConstraints");
  }

  private boolean has(ReferenceKind kind, String name, String field) {
    return !name.isEmpty()
        && reader
            .get(kind, name)
            .object()
            .filter(
                group ->
                    group.path("spec").findValues(field).stream()
                        .anyMatch(value -> !value.isEmpty()))
            .isPresent();
  }

  /**
   * Whether a DeviceClass provides {@code nvidia.com/gpu}. That matters only on a fabric node with
   * no device plugin, so the classes are read only if the cluster has such a node.
   */
  private boolean draBacksResource(ContainerJson container) {
    return container.gpus() > 0
        && cluster
                .fleet()
                .countWhoseKind(node -> node.clique().isPresent() && !node.hasDevicePlugin())
            > 0
        && reader
            .get(ReferenceKind.DEVICE_CLASSES, "all")
            .object()
            .filter(
                list ->
                    list.findValuesAsText("extendedResourceName").contains(NodeInfo.GPU_RESOURCE))
            .isPresent();
  }

  /** Returns why a claim could not be read, if one could not. That claim may have been for GPUs. */
  public Optional<String> unreadClaim() {
    return unreadClaims.stream().findFirst();
  }

  /** Returns the warnings about ConfigMaps that could not be read. */
  public List<String> warnings() {
    return warnings;
  }

  private ContainerModel withConfigMaps(ContainerModel container, Predicate<String> isRead) {
    ContainerJson json = pod.container(container.name());
    UserVariables variables =
        keyReferences(json).over(envFrom(json, container.variables(), isRead));
    List<String> scripts = MountedScripts.of(pod, json, reader);
    String text = scripts.stream().map(InlineAssignments::withoutComments).collect(joining("\n"));
    ContainerModel.References before = container.references();
    return container.with(
        new ContainerModel.References(
            before.claims(),
            before.claimsImexChannel() || ImexAccess.isAskedFor(variables),
            draBacksResource(json),
            variables.withoutFreeText(isRead),
            UserVariables.assignedIn(scripts).withoutFreeText(isRead),
            Engines.mayStartServer(text) ? Engines.namedIn(text) : Optional.empty(),
            AllReduceFlag.isHandledIn(text)));
  }

  private UserVariables envFrom(
      ContainerJson container, UserVariables own, Predicate<String> isRead) {
    var values = new HashMap<String, String>();
    String unread = null;
    for (JsonNode source : container.json().path("envFrom")) {
      if (!source.hasNonNull("configMapRef")) {
        continue;
      }
      String prefix = source.path("prefix").asText("");
      ReferenceReader.Answer answer =
          reader.get(
              ReferenceKind.CONFIG_MAP,
              source.at("/configMapRef/name").asText(),
              "env " + prefix,
              key -> isRead.test(prefix + key));
      answer
          .object()
          .ifPresent(
              map ->
                  PodJson.textMap(map.path("data"))
                      .forEach((key, value) -> values.put(prefix + key, value)));
      boolean mayHideOurs =
          prefix.isEmpty()
              || UserVariables.isTracked(prefix + "X")
              || Variables.ALLOCATOR.startsWith(prefix);
      if (unread == null
          && mayHideOurs
          && answer.object().isEmpty()
          && !(answer.missing() && source.at("/configMapRef/optional").asBoolean())) {
        unread = answer.problem();
      }
    }
    if (unread != null) {
      warnings.add(
          "container %s: %s; injected variables hide envFrom's, so list any NCCL_* or PYTORCH_* that it sets in %s"
              .formatted(Excerpt.of(container.name()), unread, Keys.LEAVE_ALONE));
    }
    // An env entry or an assignment hides envFrom's value, even if its own value is unknown.
    values.keySet().removeIf(own::has);
    return UserVariables.of(values);
  }

  /**
   * Returns the variables that rules read, such as NVLINK_MODE, and that env takes from a ConfigMap
   * key.
   */
  private UserVariables keyReferences(ContainerJson container) {
    var values = new HashMap<String, String>();
    for (JsonNode entry : container.json().path("env")) {
      String name = entry.path("name").asText();
      JsonNode reference = entry.path("valueFrom").path("configMapKeyRef");
      if (reference.isObject() && EnvRules.reads(name)) {
        String key = reference.path("key").asText();
        reader
            .get(
                ReferenceKind.CONFIG_MAP,
                reference.path("name").asText(),
                "key " + key,
                key::equals)
            .object()
            .map(map -> map.path("data").path(key))
            .filter(JsonNode::isTextual)
            .ifPresent(value -> values.put(name, value.asText()));
      }
    }
    // A pod can name any ConfigMap key here. So a key whose value is not a switch or a mode must
    // look the same as a missing key.
    var known = new HashMap<>(UserVariables.of(values).withoutFreeText(_ -> true).values());
    known
        .entrySet()
        .removeIf(
            entry ->
                entry.getValue().equals(UserVariables.UNKNOWN)
                    || entry.getValue().equals(UserVariables.INVALID_MODE));
    return new UserVariables(known);
  }
}
