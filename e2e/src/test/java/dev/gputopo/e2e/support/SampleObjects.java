package dev.gputopo.e2e.support;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.text.Digest;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.operator.mutation.pod.AffinityPaths;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Made-up Nodes and pods, as large as real ones. */
public final class SampleObjects {
  private static final List<String> MACHINES =
      List.of("hgx-h100", "gb200-rack-a", "rtx4090-pair", "l40s-quad", "rtx3090-two-bridges");
  private static final Map<String, NodeTopology> TOPOLOGIES = new ConcurrentHashMap<>();
  private static final int NODES_IN_A_RACK = 18;
  private static final int IMAGES = 50;
  private static final int FEATURE_LABELS = 90;

  private SampleObjects() {}

  public static NodeTopology topology(String sample) {
    return TOPOLOGIES.computeIfAbsent(
        sample, _ -> Capture.read(Shell.ROOT.resolve("samples/" + sample + ".txt")).topology());
  }

  public static String nodeName(int number) {
    return "gpu-%05d.compute.example.com".formatted(number);
  }

  /** With a kubelet's image list, and the labels of Node Feature Discovery. */
  public static ObjectNode node(int number) {
    NodeTopology topology = topology(MACHINES.get(number % MACHINES.size()));
    String rack = "%08x-".formatted(1 + number / (MACHINES.size() * NODES_IN_A_RACK));
    ObjectNode node =
        bareNode(nodeName(number), TopologyAnnotation.write(topology).replace("aaaaaaaa-", rack));
    ObjectNode labels =
        node.withObject("/metadata/labels")
            .put("kubernetes.io/hostname", nodeName(number))
            .put("example.com/pool", "pool-" + number % 20);
    NodeLabel.of(topology)
        .forEach((key, value) -> labels.put(key, value.replace("aaaaaaaa-", rack)));
    List<String> features =
        IntStream.range(0, FEATURE_LABELS)
            .mapToObj(feature -> "cpu-cpuid.FEATURE" + feature)
            .toList();
    features.forEach(feature -> labels.put("feature.node.kubernetes.io/" + feature, "true"));
    node.withObject("/metadata/annotations")
        .put("nfd.node.kubernetes.io/feature-labels", String.join(",", features));
    ObjectNode status = node.putObject("status");
    for (String field : List.of("capacity", "allocatable")) {
      status
          .putObject(field)
          .put("cpu", "192")
          .put("memory", "2Ti")
          .put("pods", "110")
          .put("nvidia.com/gpu", String.valueOf(topology.gpus().size()));
    }
    addConditions(
        status, "MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable", "Ready");
    for (int image = 0; image < IMAGES; image++) {
      String repository = "registry.example.com/platform/service-" + image;
      status
          .withArrayProperty("images")
          .addObject()
          .put("sizeBytes", 123_456_789L * (image + 1))
          .putArray("names")
          .add(repository + "@sha256:" + Digest.of(repository + number % 7, 64))
          .add(repository + ":v1." + number % 7);
    }
    return node;
  }

  public static ObjectNode bareNode(String name, String topology) {
    ObjectNode node = RestClient.JSON.createObjectNode();
    node.putObject("metadata")
        .put("name", name)
        .putObject("annotations")
        .put(Keys.TOPOLOGY, topology);
    return node;
  }

  /** A small vLLM pod, which no scheduler takes. */
  public static ObjectNode pod(int gpus) {
    ObjectNode pod = RestClient.JSON.createObjectNode().put("apiVersion", "v1").put("kind", "Pod");
    pod.putObject("metadata")
        .put("generateName", "engine-")
        .putObject("labels")
        .put("app", "engine");
    ObjectNode container =
        pod.putObject("spec")
            .put("schedulerName", "nobody")
            .putArray("containers")
            .addObject()
            .put("name", "server")
            .put("image", "example/engine");
    container.putArray("command").add("vllm").add("serve");
    container.putArray("args").add("model");
    container
        .putObject("resources")
        .putObject("limits")
        .put(gpus > 0 ? "nvidia.com/gpu" : "cpu", String.valueOf(Math.max(gpus, 1)));
    return pod;
  }

  /**
   * One of a production Deployment's, on its node. Every other starts from a script, and no two are
   * equal.
   */
  public static ObjectNode servingPod(int number, int nodes) {
    ObjectNode pod = pod(2);
    String model = "model-" + number % 400;
    pod.withObject("/metadata").put("generateName", model + "-7d9c8b6f54-");
    pod.withObject("/metadata/labels")
        .put("app", model)
        .put("pod-template-hash", "7d9c8b6f54")
        .put("team", "team-" + number % 100);
    pod.withObject("/metadata/annotations")
        .put("prometheus.io/scrape", "true")
        .put("cni.example.com/container-id", Digest.of("c" + number, 64));
    ObjectNode spec = pod.withObject("/spec").put("nodeName", nodeName(number % nodes));
    spec.putArray("tolerations").addObject().put("key", "nvidia.com/gpu").put("operator", "Exists");
    ObjectNode container = spec.withObject("/containers/0");
    String options =
        "example/%s --tensor-parallel-size=2 --max-model-len=32768 --gpu-memory-utilization=0.9 --port=8000"
            .formatted(model);
    if (number % 2 == 0) {
      Stream.of(options.split(" ")).forEach(container.putArray("args")::add);
    } else {
      container.putArray("command").add("sh").add("-c");
      container.putArray("args").add("set -e\nmkdir -p \"$HF_HOME\"\nexec vllm serve " + options);
    }
    for (int variable = 0; variable < 10; variable++) {
      container
          .withArrayProperty("env")
          .addObject()
          .put("name", "SETTING_" + variable)
          .put("value", Digest.of(number + "/" + variable, 12));
    }
    for (String probe : List.of("startupProbe", "readinessProbe", "livenessProbe")) {
      container.putObject(probe).putObject("httpGet").put("path", "/health").put("port", 8000);
    }
    Map.of("shm", "/dev/shm", "cache", "/models")
        .forEach(
            (volume, path) -> {
              spec.withArrayProperty("volumes")
                  .addObject()
                  .put("name", volume)
                  .putObject("emptyDir");
              container
                  .withArrayProperty("volumeMounts")
                  .addObject()
                  .put("name", volume)
                  .put("mountPath", path);
            });
    return pod;
  }

  /** With the status that a kubelet would write. */
  public static ObjectNode running(ObjectNode pod) {
    ObjectNode status =
        pod.withObjectProperty("status")
            .put("phase", "Running")
            .put("podIP", "192.0.2.7")
            .put("hostIP", "192.0.2.1");
    addConditions(
        status,
        "PodReadyToStartContainers",
        "Initialized",
        "ContainersReady",
        "PodScheduled",
        "Ready");
    String id = Digest.of(pod.at("/metadata/uid").asText(), 64);
    status
        .putArray("containerStatuses")
        .addObject()
        .put("name", "server")
        .put("ready", true)
        .put("restartCount", 0)
        .put("image", "example/engine:latest")
        .put("imageID", "example/engine@sha256:" + id)
        .put("containerID", "containerd://" + id)
        .putObject("state")
        .putObject("running")
        .put("startedAt", "2026-01-01T00:00:00Z");
    return pod;
  }

  public static ObjectNode binding(JsonNode pod, String node) {
    ObjectNode binding = RestClient.JSON.createObjectNode();
    binding
        .putObject("metadata")
        .put("name", pod.at("/metadata/name").asText())
        .put("uid", pod.at("/metadata/uid").asText());
    binding.putObject("target").put("kind", "Node").put("name", node);
    return binding;
  }

  public static String pathOf(JsonNode pod) {
    return "/api/v1/namespaces/%s/pods/%s"
        .formatted(pod.at("/metadata/namespace").asText(), pod.at("/metadata/name").asText());
  }

  /** A pod of 18 KB with our policy label and no GPU. As Java objects it would take 170 KB. */
  public static ObjectNode largePod(int number) {
    ObjectNode pod = pod(0);
    pod.withObject("/metadata/labels").put(Keys.POLICY, "any");
    ArrayNode values =
        pod.withArray(AffinityPaths.REQUIRED_NODE_TERMS)
            .addObject()
            .withArray("/matchExpressions")
            .addObject()
            .put("key", "k" + number)
            .put("operator", "In")
            .putArray("values");
    IntStream.range(0, 3550).forEach(value -> values.add(Integer.toString(36 + value, 36)));
    return pod;
  }

  private static void addConditions(ObjectNode status, String... types) {
    for (String type : types) {
      status
          .withArrayProperty("conditions")
          .addObject()
          .put("type", type)
          .put("status", type.matches(".*(Pressure|Unavailable)") ? "False" : "True")
          .put("reason", "KubeletSays" + type)
          .put("lastTransitionTime", "2026-01-01T00:00:00Z");
    }
  }
}
