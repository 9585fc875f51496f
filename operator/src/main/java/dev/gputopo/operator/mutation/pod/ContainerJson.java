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

  /** Of NVIDIA's usual resource. */
  public int gpus() {
    return limit(NodeInfo.GPU_RESOURCE);
  }

  /**
   * Kubernetes demands a limit for an extended resource, and a request equal to it if there is one.
   */
  int limit(String resource) {
    return Quantities.count(json.at("/resources/limits").path(resource));
  }

  /** Whether the API server would call the webhook for it. */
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

  /** Where it has a volume mounted, or a block device. */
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
