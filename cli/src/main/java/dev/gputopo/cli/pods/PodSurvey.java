package dev.gputopo.cli.pods;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.DevicePluginResources;
import dev.gputopo.core.Keys;
import dev.gputopo.core.WorkBudget;
import dev.gputopo.core.text.Digest;
import dev.gputopo.operator.api.v1alpha1.Selector;
import dev.gputopo.operator.cache.LiveClusterView;
import dev.gputopo.operator.cache.PagedList;
import dev.gputopo.operator.cache.ResourceQuery;
import dev.gputopo.operator.model.ContainerModel;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.mutation.drift.PodDrift;
import dev.gputopo.operator.mutation.plan.Plan;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.PodParser;
import dev.gputopo.operator.mutation.pod.ReferenceResolver;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.SnapshotClusterView;
import dev.gputopo.operator.webhook.WebhookRegistration;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfiguration;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Judges a cluster's GPU pods. It reads them in pages, and keeps only a small model of each. */
public final class PodSurvey {
  /** A pod, with the profile and the reason that its annotations give. */
  private record Listed(PodInfo info, String profile, String reason) {}

  private final ClusterView cluster;
  private final Selector webhookNamespaces;
  private final Map<List<Object>, List<ContainerModel>> resolved = new HashMap<>();

  private PodSurvey(ClusterView cluster, Selector webhookNamespaces) {
    this.cluster = cluster;
    this.webhookNamespaces = webhookNamespaces;
  }

  /** An empty namespace means all. The rows are sorted by namespace and name. */
  public static List<PodRow> of(KubernetesClient client, String namespace, String selector) {
    var cluster = new SnapshotClusterView(new LiveClusterView(client, Optional.empty()));
    var survey = new PodSurvey(cluster, webhookNamespaces(client));
    var listed = new ArrayList<Listed>();
    PagedList.forEach(
        client,
        ResourceQuery.ACTIVE_PODS
            .inNamespace(namespace)
            .withLabels(selector)
            .withFields("spec.nodeName!="),
        json -> survey.read(json).ifPresent(listed::add));
    if (!listed.isEmpty()) {
      // One list of the nodes, in place of a request for each.
      var _ = cluster.fleet();
    }
    return listed.stream()
        .map(survey::row)
        .sorted(Comparator.comparing(PodRow::namespace).thenComparing(PodRow::name))
        .toList();
  }

  /** Empty for a pod without GPUs. */
  private Optional<Listed> read(ObjectNode json) {
    var pod = new PodJson(json);
    if (!pod.mayAskForGpus()) {
      return Optional.empty();
    }
    PodInfo info = PodParser.info(json);
    if (info.stage() == PodInfo.Stage.UNCOUNTED && info.model().isPresent()) {
      PodModel model = withReferences(pod, info.model().get());
      if (model.containers().stream().flatMap(ContainerModel::allDevices).noneMatch(this::isGpu)) {
        return Optional.empty();
      }
      info =
          new PodInfo(
              info.namespace(),
              info.name(),
              info.uid(),
              info.node(),
              info.terminating(),
              info.policy(),
              info.stage(),
              Optional.of(model));
    }
    return Optional.of(
        new Listed(
            info, pod.annotation(Keys.PROFILE).intern(), pod.annotation(Keys.REASON).intern()));
  }

  /** Admission never read an untouched pod's claims and ConfigMaps. Like pods share one reading. */
  private PodModel withReferences(PodJson pod, PodModel model) {
    JsonNode spec = pod.json().path("spec");
    List<Object> key =
        List.of(
            model.namespace(),
            model.containers(),
            Digest.of(
                spec.findValues("envFrom")
                    + ""
                    + spec.findValues("configMap")
                    + spec.findValues("configMapKeyRef")
                    + spec.findValues("claims")
                    + spec.path("resourceClaims"),
                32));
    return model.withContainers(
        resolved.computeIfAbsent(
            key,
            _ -> {
              var references = new ReferenceResolver(pod, cluster, model.namespace());
              try {
                return WorkBudget.withoutDeadline(
                    () ->
                        references
                            .withConfigMaps(
                                references.withClaims(model),
                                cluster.policies(),
                                container -> container.allDevices().anyMatch(this::isGpu))
                            .containers());
              } catch (BadInputException e) {
                // Past a limit of admission. The pod is judged by its own spec.
                return model.containers();
              }
            }));
  }

  private boolean isGpu(ContainerModel.DeviceRequest request) {
    String name = request.name();
    return request.most() > 0
        && (name.matches("(nvidia|amd)\\.com/gpu|gpu\\.(nvidia|amd)\\.com")
            || DevicePluginResources.includes(name)
            || cluster.policies().stream()
                .anyMatch(policy -> policy.counts(name) || policy.deviceClasses().contains(name)));
  }

  private PodRow row(Listed pod) {
    PodInfo info = pod.info();
    if (info.stage() == PodInfo.Stage.UNCOUNTED
        && !webhookNamespaces.isEmpty()
        && !webhookNamespaces.matches(cluster.namespaceLabels(info.namespace()))) {
      return new PodRow(
          info.namespace(),
          info.name(),
          info.node(),
          PodDrift.State.UNSELECTED,
          null,
          null,
          null,
          "the webhook does not cover its namespace",
          List.of(),
          List.of(),
          List.of());
    }
    PodDrift drift = PodDrift.of(info, cluster.node(info.node()), cluster);
    Optional<Plan> today = drift.today().plan();
    boolean tuned =
        PodDrift.stageOf(info, cluster.node(info.node()), cluster) == PodInfo.Stage.TUNED;
    PodDrift.State state = drift.state();
    List<String> unreached = drift.unreached();
    if (today.filter(Plan::audit).isPresent()
        && (state == PodDrift.State.UNSELECTED || state == PodDrift.State.AUDITED)) {
      // An Audit policy is also summed up for the pods that are older than it.
      state = PodDrift.State.AUDITED;
      unreached = today.get().unreached();
    } else if (state == PodDrift.State.TUNED
        && today.filter(plan -> !plan.policy().name().equals(info.policy())).isPresent()) {
      // Another policy has taken over and gives the same values, so it has the same gaps.
      unreached = today.get().unreached();
      state = unreached.isEmpty() ? state : PodDrift.State.PARTLY_TUNED;
    }
    return new PodRow(
        info.namespace(),
        info.name(),
        info.node(),
        state,
        tuned ? info.policy() : today.map(plan -> plan.policy().name()).orElse(null),
        tuned ? pod.profile() : today.map(plan -> plan.profile().text()).orElse(null),
        today.flatMap(Plan::pool).orElse(null),
        tuned ? pod.reason() : drift.today().reason().intern(),
        drift.differences(),
        unreached,
        drift.disagreements());
  }

  /** Selects every namespace if the webhook is not registered, or may not be read. */
  private static Selector webhookNamespaces(KubernetesClient client) {
    try {
      return client.resources(MutatingWebhookConfiguration.class).list().getItems().stream()
          .flatMap(configuration -> configuration.getWebhooks().stream())
          .filter(webhook -> webhook.getName().equals(WebhookRegistration.FOR_PODS))
          .findFirst()
          .map(webhook -> Selector.of(client, webhook.getNamespaceSelector()))
          .orElseGet(() -> Selector.of(client, new LabelSelector()));
    } catch (KubernetesClientException e) {
      if (e.getCode() != HttpURLConnection.HTTP_FORBIDDEN) {
        throw e;
      }
      return Selector.of(client, new LabelSelector());
    }
  }
}
