package dev.gputopo.cli.pods;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.cli.doctor.GpuNode;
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
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.mutation.drift.PodDrift;
import dev.gputopo.operator.mutation.plan.Plan;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.PodParser;
import dev.gputopo.operator.mutation.pod.ReferenceResolver;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.ForwardingClusterView;
import dev.gputopo.operator.view.SnapshotClusterView;
import dev.gputopo.operator.webhook.WebhookRegistration;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfiguration;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Judges a cluster's GPU pods. It reads them in pages, and keeps only a small model of each. */
public final class PodSurvey {
  /** A pod, with the profile and the reason that its annotations give. */
  private record Listed(PodInfo info, String profile, String reason) {}

  private final ClusterView cluster;

  /** The cluster with the trial's policies applied. */
  private final ClusterView after;

  private final Selector webhookNamespaces;
  private final Map<String, String> shapes = new HashMap<>();
  private final Map<List<Object>, List<ContainerModel>> resolved = new HashMap<>();

  private PodSurvey(ClusterView cluster, ClusterView after, Selector webhookNamespaces) {
    this.cluster = cluster;
    this.after = after;
    this.webhookNamespaces = webhookNamespaces;
  }

  /**
   * Returns the rows, sorted by namespace and name.
   *
   * @param namespace empty for all
   * @param trial the policies of {@code --policy}. They affect the rows' settings but not their
   *     states
   */
  public static List<PodRow> of(
      KubernetesClient client,
      String namespace,
      String selector,
      List<Policy> trial,
      Consumer<String> warn) {
    var cluster = new SnapshotClusterView(new LiveClusterView(client));
    var applied = new TreeMap<String, Policy>();
    Stream.concat(cluster.policies().stream(), trial.stream())
        .forEach(policy -> applied.put(policy.name(), policy));
    ClusterView after =
        new ForwardingClusterView() {
          @Override
          public ClusterView cluster() {
            return cluster;
          }

          @Override
          public Collection<Policy> policies() {
            return applied.values();
          }
        };
    trial.forEach(
        policy ->
            warnings(policy, applied.values())
                .forEach(warning -> warn.accept("policy " + policy.name() + ": " + warning)));
    var survey = new PodSurvey(cluster, after, webhookNamespaces(client));
    var listed = new ArrayList<Listed>();
    PagedList.forEach(
        client,
        ResourceQuery.ACTIVE_PODS
            .inNamespace(namespace)
            .withLabels(selector)
            .withFields("spec.nodeName!="),
        json -> survey.read(json).ifPresent(listed::add));
    if (!listed.isEmpty()) {
      // List the nodes once, in place of a request for each.
      var _ = cluster.fleet();
      GpuNode.list(client, "")
          .forEach(node -> survey.shapes.put(node.name(), node.shape().intern()));
    }
    return listed.stream()
        .map(pod -> trial.isEmpty() ? survey.row(pod) : survey.previewRow(pod))
        .sorted(Comparator.comparing(PodRow::namespace).thenComparing(PodRow::name))
        .toList();
  }

  /** Returns the pod's model and annotations, or empty for a pod without GPUs. */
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

  /**
   * Resolves the claims and ConfigMaps of a pod that admission left untouched, and so never
   * resolved. Pods with the same references share one result.
   */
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
                                after.policies(),
                                container -> container.allDevices().anyMatch(this::isGpu))
                            .containers());
              } catch (BadInputException e) {
                // The references exceed a limit of admission, so the pod is judged by its own spec.
                return model.containers();
              }
            }));
  }

  private boolean isGpu(ContainerModel.DeviceRequest request) {
    String name = request.name();
    return request.most() > 0
        && (name.matches("(nvidia|amd)\\.com/gpu|gpu\\.(nvidia|amd)\\.com")
            || DevicePluginResources.includes(name)
            || after.policies().stream()
                .anyMatch(policy -> policy.counts(name) || policy.deviceClasses().contains(name)));
  }

  private static Stream<String> warnings(Policy policy, Collection<Policy> all) {
    return Stream.of(
            all.stream()
                .filter(other -> other.shadows(policy))
                .map(other -> "No pod would get it, as %s outranks it.".formatted(other.name()))
                .limit(1),
            policy.takesPodsToAudit(all).stream(),
            Stream.of(
                    "It only audits, so it gives no pod a setting. Preview it without `action:"
                        + " Audit`.")
                .filter(_ -> policy.audits()))
        .flatMap(found -> found);
  }

  private boolean isOutsideTheWebhook(PodInfo pod) {
    return pod.stage() == PodInfo.Stage.UNCOUNTED
        && !webhookNamespaces.isEmpty()
        && !webhookNamespaces.matches(cluster.namespaceLabels(pod.namespace()));
  }

  /**
   * Returns a row for {@code --policy}. It has the pod's present state, and otherwise what the pod
   * would get after a restart.
   */
  private PodRow previewRow(Listed pod) {
    PodRow now = row(pod);
    if (isOutsideTheWebhook(pod.info())) {
      return now;
    }
    NodeInfo node = cluster.node(now.node());
    PodDrift drift = PodDrift.of(pod.info(), node, after);
    Optional<Plan> plan = drift.today().plan();
    boolean staysUntuned =
        plan.filter(Plan::audit).isPresent()
            && PodDrift.stageOf(pod.info(), node, after) != PodInfo.Stage.TUNED;
    return new PodRow(
        now.namespace(),
        now.name(),
        now.node(),
        now.shape(),
        now.state(),
        plan.map(one -> one.policy().name()).orElse(null),
        plan.map(one -> one.profile().text()).orElse(null),
        plan.flatMap(Plan::pool).orElse(null),
        drift.today().reason().intern(),
        staysUntuned ? List.of() : drift.differences(),
        plan.map(Plan::unreached).orElse(List.of()),
        List.of());
  }

  private PodRow row(Listed pod) {
    PodInfo info = pod.info();
    String shape = shapes.getOrDefault(info.node(), "unknown");
    if (isOutsideTheWebhook(info)) {
      return new PodRow(
          info.namespace(),
          info.name(),
          info.node(),
          shape,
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
      // A pod that is older than an Audit policy also counts in that policy's summary.
      state = PodDrift.State.AUDITED;
      unreached = today.get().unreached();
    } else if (state == PodDrift.State.TUNED
        && today.filter(plan -> !plan.policy().name().equals(info.policy())).isPresent()) {
      // Another policy has taken over and gives the same values, so its unreached settings apply to
      // this pod.
      unreached = today.get().unreached();
      state = unreached.isEmpty() ? state : PodDrift.State.PARTLY_TUNED;
    }
    return new PodRow(
        info.namespace(),
        info.name(),
        info.node(),
        shape,
        state,
        tuned ? info.policy() : today.map(plan -> plan.policy().name()).orElse(null),
        tuned ? pod.profile() : today.map(plan -> plan.profile().text()).orElse(null),
        today.flatMap(Plan::pool).orElse(null),
        tuned ? pod.reason() : drift.today().reason().intern(),
        drift.differences(),
        unreached,
        drift.disagreements());
  }

  /**
   * Returns the webhook's namespace selector. It selects every namespace if the webhook is not
   * registered, or may not be read.
   */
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
