package dev.gputopo.cli.doctor;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.operator.cache.PagedList;
import dev.gputopo.operator.cache.ResourceQuery;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Counts the whole GPUs that DRA drivers publish, and those of them that no claim holds. */
final class DraGpus {
  private static final Set<String> DRIVERS = Set.of("gpu.nvidia.com", "gpu.amd.com");
  private static final List<String> VERSIONS = List.of("v1", "v1beta2", "v1beta1");

  /**
   * The values of the {@code type} attribute of a whole GPU. MIG devices and partitions have
   * others.
   */
  private static final Set<String> WHOLE_TYPES = Set.of("", "gpu", "amdgpu");

  record Count(long offered, long free) {
    Count plus(Count other) {
      return new Count(offered + other.offered, free + other.free);
    }
  }

  /**
   * A device in a ResourceSlice.
   *
   * @param pool the driver and the name of its pool
   * @param gpu the UUID of the GPU that it is, or is a part of
   */
  private record Device(
      String node,
      String pool,
      long generation,
      String name,
      String gpu,
      boolean whole,
      boolean tainted) {}

  private final List<Device> devices = new ArrayList<>();
  private final Map<String, Long> generations = new HashMap<>();
  private final Set<String> claimed = new HashSet<>();

  /** Returns the counts by node name. The map is empty for a cluster that has no DRA. */
  static Map<String, Count> byNode(KubernetesClient client) {
    for (String version : VERSIONS) {
      var gpus = new DraGpus();
      try {
        PagedList.forEach(
            client, ResourceQuery.of("resource.k8s.io", version, "resourceslices"), gpus::addSlice);
        if (!gpus.devices.isEmpty()) {
          PagedList.forEach(
              client,
              ResourceQuery.of("resource.k8s.io", version, "resourceclaims"),
              gpus::addClaim);
        }
        return gpus.byNode();
      } catch (KubernetesClientException e) {
        if (e.getCode() != HttpURLConnection.HTTP_NOT_FOUND) {
          throw e;
        }
      }
    }
    return Map.of();
  }

  void addSlice(JsonNode slice) {
    JsonNode spec = slice.path("spec");
    if (!DRIVERS.contains(spec.path("driver").asText())) {
      return;
    }
    String pool = spec.path("driver").asText() + "/" + spec.at("/pool/name").asText();
    long generation = spec.at("/pool/generation").asLong();
    generations.merge(pool, generation, Math::max);
    for (JsonNode listed : spec.path("devices")) {
      // v1beta1 has a device's fields under "basic".
      JsonNode device = listed.has("basic") ? listed.get("basic") : listed;
      String name = listed.path("name").asText();
      JsonNode attributes = device.path("attributes");
      devices.add(
          new Device(
              device.path("nodeName").asText(spec.path("nodeName").asText()),
              pool,
              generation,
              name,
              attributes
                  .at("/parentUUID/string")
                  .asText(attributes.at("/uuid/string").asText(pool + "/" + name)),
              WHOLE_TYPES.contains(attributes.at("/type/string").asText()),
              device.path("taints").findValuesAsText("effect").stream()
                  .anyMatch(effect -> !effect.equals("None"))));
    }
  }

  void addClaim(JsonNode claim) {
    for (JsonNode result : claim.at("/status/allocation/devices/results")) {
      // Admin access is for monitoring, and leaves the device to others.
      if (!result.path("adminAccess").asBoolean()) {
        claimed.add(
            Stream.of("driver", "pool", "device")
                .map(field -> result.path(field).asText())
                .collect(joining("/")));
      }
    }
  }

  Map<String, Count> byNode() {
    // While a driver replaces its slices, only the newest generation counts.
    List<Device> current =
        devices.stream()
            .filter(device -> device.generation == generations.getOrDefault(device.pool, 0L))
            .toList();
    Set<List<String>> taken =
        current.stream()
            .filter(device -> claimed.contains(device.pool + "/" + device.name))
            .map(device -> List.of(device.node, device.gpu))
            .collect(toSet());
    return current.stream()
        .filter(Device::whole)
        .collect(
            toMap(
                Device::node,
                device ->
                    new Count(
                        1,
                        device.tainted || taken.contains(List.of(device.node, device.gpu)) ? 0 : 1),
                Count::plus));
  }
}
