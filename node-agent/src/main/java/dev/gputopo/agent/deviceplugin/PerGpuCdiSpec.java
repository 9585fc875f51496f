package dev.gputopo.agent.deviceplugin;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.agent.source.GpuIdentity;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Derives a CDI specification with one device for each GPU from one of NVIDIA's that has the device
 * {@code all}. The GPU Operator's toolkit writes only the device {@code all}, and leaves the
 * per-GPU devices to whichever device plugin runs.
 */
final class PerGpuCdiSpec {
  static final String KIND = "gputopo.dev/gpu";
  static final String FILE = "gputopo.json";

  private static final String CONTROL_DEVICE = "/dev/nvidiactl";

  /**
   * Every container needs these device files. The other GPUs, MIG's capabilities and the IMEX
   * channels are left out.
   */
  private static final Set<String> SHARED_DEVICES =
      Set.of(CONTROL_DEVICE, "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools", "/dev/nvidia-modeset");

  private PerGpuCdiSpec() {}

  static Optional<JsonNode> device(JsonNode spec, String name) {
    return spec.path("devices")
        .valueStream()
        .filter(device -> device.path("name").asText().equals(name))
        .findAny();
  }

  /** Builds the per-GPU specification. The driver's libraries and hooks are copied as they are. */
  static ObjectNode derive(JsonNode source, List<GpuIdentity> gpus) throws UndeliverableException {
    var nodes = new LinkedHashMap<String, JsonNode>();
    Stream.concat(Stream.of(source), device(source, "all").stream())
        .flatMap(owner -> owner.at("/containerEdits/deviceNodes").valueStream())
        .forEach(node -> nodes.put(node.path("path").asText(), node));
    required(nodes, CONTROL_DEVICE, source);

    ObjectNode spec =
        JsonNodeFactory.instance
            .objectNode()
            .put("cdiVersion", source.path("cdiVersion").asText())
            .put("kind", KIND);
    ObjectNode common =
        source.path("containerEdits") instanceof ObjectNode edits
            ? edits.deepCopy()
            : spec.objectNode();
    spec.set("containerEdits", common);
    common
        .putArray("deviceNodes")
        .addAll(
            nodes.entrySet().stream()
                .filter(node -> SHARED_DEVICES.contains(node.getKey()))
                .map(Map.Entry::getValue)
                .toList());
    ArrayNode devices = spec.putArray("devices");
    for (GpuIdentity gpu : gpus) {
      if (gpu.minor().isEmpty()) {
        throw new UndeliverableException("NVML names no device file for GPU " + gpu.index());
      }
      devices
          .addObject()
          .put("name", gpu.uuid())
          .putObject("containerEdits")
          .putArray("deviceNodes")
          .add(required(nodes, "/dev/nvidia" + gpu.minor().getAsInt(), source));
    }
    return spec;
  }

  private static JsonNode required(Map<String, JsonNode> nodes, String path, JsonNode source)
      throws UndeliverableException {
    JsonNode node = nodes.get(path);
    if (node == null) {
      throw new UndeliverableException(
          "the CDI specification of %s lacks %s".formatted(source.path("kind").asText(), path));
    }
    return node;
  }
}
