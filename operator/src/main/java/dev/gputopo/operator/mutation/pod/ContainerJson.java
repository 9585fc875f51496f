package dev.gputopo.operator.mutation.pod;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.engine.ContainerSpec;
import dev.gputopo.operator.kube.Quantities;
import dev.gputopo.operator.model.NodeInfo;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;

/** Reads one container of a pod's JSON. */
public record ContainerJson(ObjectNode json) {
  public String name() {
    return json.path("name").asText("");
  }

  /** Returns the container's limit for {@code nvidia.com/gpu}. */
  public int gpus() {
    return limit(NodeInfo.GPU_RESOURCE);
  }

  /**
   * Returns the limit for an extended resource. Requests need not be read: Kubernetes demands a
   * limit, and any request must equal it.
   */
  int limit(String resource) {
    return Quantities.count(json.at("/resources/limits").path(resource));
  }

  /**
   * Whether the container has a claim or an extended resource, either of which makes the API server
   * call the webhook.
   */
  public boolean mayAskForGpus() {
    return !json.at("/resources/claims").isEmpty()
        || limitedResources().anyMatch(name -> name.contains("/"));
  }

  Stream<String> limitedResources() {
    return json.at("/resources/limits").properties().stream().map(Map.Entry::getKey);
  }

  public ContainerSpec spec() {
    return new ContainerSpec(
        json.path("image").asText(""),
        PodJson.textList(json.path("command")),
        PodJson.textList(json.path("args")),
        json.path("env")
            .valueStream()
            .map(
                entry ->
                    new ContainerSpec.EnvEntry(
                        entry.path("name").asText(""),
                        entry.hasNonNull("valueFrom") ? null : entry.path("value").asText("")))
            .toList());
  }

  /** Returns the paths at which the container has a volume or a block device. */
  Stream<String> occupiedPaths() {
    return Stream.concat(
            json.path("volumeMounts").valueStream().map(mount -> mount.path("mountPath").asText()),
            json.path("volumeDevices")
                .valueStream()
                .map(device -> device.path("devicePath").asText()))
        .map(ContainerJson::normalised);
  }

  /** An absolute path without dots and doubled slashes, as the container runtime reads it. */
  static String normalised(String path) {
    return Path.of("/", path.replaceAll("[^ -~]", "?")).normalize().toString();
  }

  public boolean hasEnvFrom() {
    return !json.path("envFrom").isEmpty();
  }
}
