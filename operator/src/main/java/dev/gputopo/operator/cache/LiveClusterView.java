package dev.gputopo.operator.cache;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.WorkBudget;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.kube.Names;
import dev.gputopo.operator.kube.Namespaces;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.NodeReader;
import dev.gputopo.operator.mutation.pod.PodParser;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.NodeGroups;
import dev.gputopo.operator.view.RankIndex;
import dev.gputopo.operator.view.ReferenceKind;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** A view that asks the API server on every call. */
public record LiveClusterView(KubernetesClient client) implements ClusterView {

  @Override
  public Collection<Policy> policies() {
    return client.resources(GpuTopologyPolicy.class).list().getItems().stream()
        .map(Policy::of)
        .toList();
  }

  /** For a namespace that does not exist yet, returns the name label that it will have. */
  @Override
  public Map<String, String> namespaceLabels(String namespace) {
    return get("/api/v1/namespaces/%s", namespace)
        .map(NodeReader::labelsOf)
        .orElseGet(() -> Namespaces.labelsOfNew(namespace));
  }

  @Override
  public NodeInfo node(String name) {
    return findNode(name).orElseGet(() -> NodeInfo.absent(name));
  }

  public Optional<NodeInfo> findNode(String name) {
    return get("/api/v1/nodes/%s", name).map(new NodeReader()::read);
  }

  /** Returns plain JSON, so that one reader serves every version of DRA. */
  @Override
  public Optional<JsonNode> read(
      ReferenceKind kind, String namespace, String name, Predicate<String> keys) {
    return kind.paths()
        .flatMap(path -> getText(path, namespace, name).stream())
        .findFirst()
        .map(
            json ->
                kind == ReferenceKind.CONFIG_MAP
                    ? ConfigMapReader.read(json, keys)
                    : ResourceJson.read(json));
  }

  public Optional<ObjectNode> pod(String namespace, String name) {
    return get("/api/v1/namespaces/%s/pods/%s", namespace, name);
  }

  @Override
  public RankIndex ranks(String namespace) {
    return RankIndex.of(
        PagedList.map(
            client,
            ResourceQuery.ACTIVE_PODS.inNamespace(namespace).withLabels(Keys.GROUP),
            PodParser::info));
  }

  @Override
  public NodeGroups fleet() {
    return NodeGroups.of(PagedList.map(client, ResourceQuery.NODES, new NodeReader()::read));
  }

  private Optional<ObjectNode> get(String path, String... names) {
    return getText(path, names).map(ResourceJson::read);
  }

  /** The names go into the URL, so an invalid name finds nothing. */
  private Optional<String> getText(String path, String... names) {
    return Stream.of(names).allMatch(Names::isValid)
        ? fetch(path.formatted((Object[]) names))
        : Optional.empty();
  }

  /**
   * The client's own time-out covers neither a new connection nor the body, so the whole call is
   * timed here.
   */
  private Optional<String> fetch(String path) {
    Duration limit = WorkBudget.timeLeft(PagedList.requestTimeout(client));
    var call =
        new FutureTask<>(
            () -> {
              try (ResponseStream body = ResponseStream.get(client, path, limit)) {
                return new String(body.readAllBytes(), UTF_8);
              }
            });
    Thread.ofVirtual().start(call);
    try {
      return Optional.of(call.get(limit.toNanos(), TimeUnit.NANOSECONDS));
    } catch (ExecutionException e) {
      if (e.getCause() instanceof KubernetesClientException refusal) {
        if (refusal.getCode() == HttpURLConnection.HTTP_NOT_FOUND) {
          return Optional.empty();
        }
        throw refusal;
      }
      throw new KubernetesClientException("cannot read " + path, e.getCause());
    } catch (TimeoutException e) {
      call.cancel(true);
      throw new KubernetesClientException("cannot read " + path, e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new KubernetesClientException("interrupted", e);
    }
  }
}
