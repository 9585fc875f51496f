package dev.gputopo.operator.cache;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.WorkBudget;
import dev.gputopo.operator.api.v1alpha1.GpuClique;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.api.v1alpha1.PolicyStatus;
import dev.gputopo.operator.kube.Namespaces;
import dev.gputopo.operator.model.NodeConstraints;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.NodeReader;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.pod.PodParser;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.NodeGroups;
import dev.gputopo.operator.view.PodFinder;
import dev.gputopo.operator.view.RankIndex;
import dev.gputopo.operator.view.ReferenceKind;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The one cache that admission and the reconcilers share. It asks the API server only where an
 * informer may be behind.
 */
public final class ClusterCache implements ClusterView, PodFinder {

  private static final RankIndex NO_RANKS = new RankIndex();

  public final ResourceCache<GpuTopologyPolicy> storedPolicies;
  public final ResourceCache<Map<String, String>> namespaces;
  public final ResourceCache<NodeInfo> nodes;

  /** The pods that carry the policy label and have not ended. */
  public final ResourceCache<PodInfo> pods;

  /** Admission does not need the cliques, so the operator can be ready before they are cached. */
  public final ResourceCache<GpuClique> cliques;

  private final Informers informers;
  private final List<ResourceCache<?>> neededForAdmission;
  private final Duration maxAge;
  private final LiveClusterView live;

  /**
   * Limits parallel reads of pods. In a burst the watch lags, and each parallel read would open a
   * TLS connection, which would make the watch lag more.
   */
  private final Semaphore livePodReads = new Semaphore(8, true);

  private final NodeGroups fleet = new NodeGroups();
  private final Map<String, RankIndex> ranksByNamespace = new ConcurrentHashMap<>();
  private volatile List<Policy> policies = List.of();

  /**
   * Creates the informers, which {@link #start} starts.
   *
   * @param liveClient for the reads that are made while the API server waits for a review
   * @param maxAge the age past which {@link #whyStale} gives a reason
   */
  public ClusterCache(Informers informers, KubernetesClient liveClient, Duration maxAge) {
    this.informers = informers;
    this.maxAge = maxAge;
    live = new LiveClusterView(liveClient);
    var nodeReader = new NodeReader();
    storedPolicies = informers.create(ResourceQuery.POLICIES, GpuTopologyPolicy.class);
    cliques = informers.create(ResourceQuery.CLIQUES, GpuClique.class);
    namespaces =
        informers.create(
            "namespaces", ResourceQuery.NAMESPACES, (json, _) -> NodeReader.labelsOf(json));
    nodes = informers.create("nodes", ResourceQuery.NODES, (json, _) -> nodeReader.read(json));
    pods =
        newPodCache(
            "pods",
            ResourceQuery.ACTIVE_PODS.withLabels(Keys.POLICY),
            (json, _) -> PodParser.info(json),
            new NamespaceQuota<>(PodInfo::sharedParts, PodInfo::withoutModel));
    neededForAdmission = List.of(storedPolicies, namespaces, nodes, pods);
    storedPolicies.onChange(this::sortPolicies);
    nodes.onChange(fleet::replace);
    pods.onChange(this::indexRank);
    namespaces.onChange(this::forgetNamespace);
  }

  /** Adds an informer that is not started yet. */
  public <T> ResourceCache<T> newPodCache(
      String name, ResourceQuery query, ResourceCache.Reducer<T> reducer, NamespaceQuota<T> quota) {
    return informers.create(name, query, reducer, Optional.of(quota));
  }

  public void start() {
    neededForAdmission.forEach(ResourceCache::start);
    cliques.start();
  }

  public void awaitSync() throws InterruptedException {
    for (ResourceCache<?> cache : neededForAdmission) {
      cache.awaitSync();
    }
  }

  /** Names the first cache that has no complete list yet, and says what it is waiting for. */
  public Optional<String> whyNotSynced() {
    return neededForAdmission.stream()
        .filter(cache -> !cache.hasSynced())
        .findFirst()
        .map(ResourceCache::waitingFor);
  }

  /** Names the first cache that is too old to tune pods from. */
  public Optional<String> whyStale() {
    for (ResourceCache<?> cache : neededForAdmission) {
      if (cache.hasSynced() && cache.age().compareTo(maxAge) > 0) {
        return Optional.of(
            "the cache of %s is %d s old, past the limit of %d s%s"
                .formatted(
                    cache.name(),
                    cache.age().toSeconds(),
                    maxAge.toSeconds(),
                    cache.failure().map(why -> "; " + why).orElse("")));
      }
    }
    return Optional.empty();
  }

  /** The status of each policy that has one, by the policy's name. */
  public Map<String, PolicyStatus> statuses() {
    return storedPolicies.values().stream()
        .filter(policy -> policy.getStatus() != null)
        .collect(
            Collectors.toMap(
                policy -> policy.getMetadata().getName(), GpuTopologyPolicy::getStatus));
  }

  @Override
  public RankIndex ranks(String namespace) {
    return ranksByNamespace.getOrDefault(namespace, NO_RANKS);
  }

  /**
   * Reads from the API server. These kinds are not watched, because the cache would then hold every
   * ConfigMap of the cluster.
   */
  @Override
  public Optional<JsonNode> read(
      ReferenceKind kind, String namespace, String name, Predicate<String> keys) {
    return live.read(kind, namespace, name, keys);
  }

  @Override
  public List<Policy> policies() {
    return policies;
  }

  @Override
  public Map<String, String> namespaceLabels(String namespace) {
    return namespaces.get(namespace).orElseGet(() -> live.namespaceLabels(namespace));
  }

  @Override
  public NodeInfo node(String name) {
    // A cached node with no topology is read again, because a new node's first pods arrive within
    // moments of its first topology.
    return nodes.get(name).filter(NodeInfo::isLabelled).orElseGet(() -> live.node(name));
  }

  @Override
  public NodeGroups fleet() {
    return fleet;
  }

  @Override
  public Optional<PodInfo> toBeBound(String namespace, String name, String uid, String node) {
    Optional<PodInfo> cached = cachedPod(namespace, name, uid);
    if (cached.isPresent() || nodes.get(node).filter(target -> target.gpus() == 0).isPresent()) {
      return cached;
    }
    try {
      // The watch may have delivered the pod during the wait.
      return WorkBudget.withPermit(
          livePodReads,
          () -> cachedPod(namespace, name, uid).or(() -> livePod(namespace, name, uid)));
    } catch (KubernetesClientException e) {
      return Optional.of(
          pods.get(namespace, name)
              .filter(pod -> pod.uid().equals(uid) && pod.model().isPresent())
              .orElseThrow(() -> e));
    }
  }

  /**
   * Returns the cached pod if it is current enough for the binding. Names are reused and caches
   * lag, so the UID must match. A gated pod cannot be bound, so a cached copy with a scheduling
   * gate is stale. Such a copy is refused if the policy has variables that ranks must share,
   * because it may lack the node selector that decides their values.
   */
  private Optional<PodInfo> cachedPod(String namespace, String name, String uid) {
    return pods.get(namespace, name)
        .filter(pod -> pod.uid().equals(uid))
        .filter(
            pod ->
                pod.model()
                    .filter(
                        model ->
                            !model.constraints().has(NodeConstraints.Trait.GATED)
                                || policy(pod.policy())
                                    .filter(Policy::hasSharedVariables)
                                    .isEmpty())
                    .isPresent());
  }

  private Optional<PodInfo> livePod(String namespace, String name, String uid) {
    return live.pod(namespace, name)
        .filter(pod -> uid.isEmpty() || pod.at("/metadata/uid").asText().equals(uid))
        .filter(pod -> pod.at("/metadata/labels").has(Keys.POLICY))
        .map(PodParser::info);
  }

  private void sortPolicies(@Nullable GpuTopologyPolicy before, @Nullable GpuTopologyPolicy after) {
    if (before == null || after == null || !before.getSpec().equals(after.getSpec())) {
      policies =
          storedPolicies.values().stream().map(Policy::of).sorted(Policy.PRECEDENCE).toList();
    }
  }

  private void indexRank(@Nullable PodInfo before, @Nullable PodInfo after) {
    Stream.concat(Stream.ofNullable(before), Stream.ofNullable(after))
        .filter(pod -> !pod.group().isEmpty())
        .findFirst()
        .ifPresent(
            rank ->
                ranksByNamespace
                    .computeIfAbsent(rank.namespace(), _ -> new RankIndex())
                    .replace(before, after));
  }

  private void forgetNamespace(
      @Nullable Map<String, String> before, @Nullable Map<String, String> after) {
    if (before != null && after == null) {
      ranksByNamespace.remove(before.getOrDefault(Namespaces.NAME_LABEL, ""));
    }
  }
}
