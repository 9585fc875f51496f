package dev.gputopo.operator.helmhook;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.operator.api.v1alpha1.GpuClique;
import dev.gputopo.operator.cache.PagedList;
import dev.gputopo.operator.cache.ResourceQuery;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.net.HttpURLConnection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/** Removes what the agents and the operator have published. It changes no pod. */
public final class Cleanup {
  private final KubernetesClient client;
  private final Optional<String> startupTaint;
  private final boolean dryRun;
  private final Consumer<String> report;

  /**
   * Prepares a cleanup.
   *
   * @param startupTaint the key of a taint that is also removed, because it would block pods once
   *     no agent is left to remove it
   */
  public Cleanup(
      KubernetesClient client,
      Optional<String> startupTaint,
      boolean dryRun,
      Consumer<String> report) {
    this.client = client;
    this.startupTaint = startupTaint;
    this.dryRun = dryRun;
    this.report = report;
  }

  public void run() {
    Map<String, Set<String>> required = requiredLabelsByNode();
    PagedList.forEach(
        client,
        ResourceQuery.NODES,
        node -> clean(node, required.getOrDefault(node.at("/metadata/name").asText(), Set.of())));
    if (dryRun) {
      listCliques();
      report.accept("nothing was changed (dry run)");
    } else {
      client.resources(GpuClique.class).delete();
    }
  }

  private Map<String, Set<String>> requiredLabelsByNode() {
    var required = new HashMap<String, Set<String>>();
    PagedList.forEach(
        client,
        ResourceQuery.ACTIVE_PODS.withFields("spec.nodeName!="),
        pod ->
            NodeCleanup.labelsRequiredBy(pod)
                .forEach(
                    key ->
                        required
                            .computeIfAbsent(
                                pod.at("/spec/nodeName").asText(), _ -> new TreeSet<>())
                            .add(key)));
    return required;
  }

  private void clean(JsonNode node, Set<String> required) {
    String name = node.at("/metadata/name").asText();
    NodeCleanup cleanup = NodeCleanup.of(node, required, startupTaint);
    if (cleanup.removed().isEmpty()) {
      return;
    }
    String kept =
        required.isEmpty() ? "" : ", but for what its pods require: " + String.join(", ", required);
    if (dryRun) {
      report.accept(
          name
              + ": would remove "
              + String.join(", ", cleanup.removed())
              + (required.isEmpty() ? "" : "; its pods require " + String.join(", ", required)));
      return;
    }
    try {
      apply(name, cleanup);
      report.accept(name + ": cleaned" + kept);
    } catch (KubernetesClientException e) {
      if (e.getCode() == HttpURLConnection.HTTP_CONFLICT) {
        PagedList.forEach(
            client, ResourceQuery.NODES.named(name), changed -> clean(changed, required));
      } else if (e.getCode() != HttpURLConnection.HTTP_NOT_FOUND) {
        throw e;
      }
    }
  }

  private void apply(String name, NodeCleanup cleanup) {
    Node node = new NodeBuilder().withNewMetadata().withName(name).endMetadata().build();
    if (!cleanup.patch().isEmpty()) {
      client
          .resource(node)
          .patch(PatchContext.of(PatchType.JSON_MERGE), cleanup.patch().toString());
    }
    if (!cleanup.statusPatch().isEmpty()) {
      client
          .resource(node)
          .subresource("status")
          .patch(PatchContext.of(PatchType.STRATEGIC_MERGE), cleanup.statusPatch().toString());
    }
  }

  private void listCliques() {
    try {
      PagedList.forEach(
          client,
          ResourceQuery.CLIQUES,
          clique ->
              report.accept("would delete GpuClique " + clique.at("/metadata/name").asText()));
    } catch (KubernetesClientException e) {
      // A 404 means that the CRD is not installed, so there are no cliques.
      if (e.getCode() != HttpURLConnection.HTTP_NOT_FOUND) {
        throw e;
      }
    }
  }
}
