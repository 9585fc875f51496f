package dev.gputopo.agent.kubelet;

import static java.util.stream.Collectors.joining;

import dev.gputopo.agent.scan.Scan;
import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.core.DevicePluginResources;
import dev.gputopo.core.text.Digest;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.PairTable;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * One scan's GPUs, by the names that device plugins and DRA drivers give them. A lost GPU has no
 * identity.
 */
public record GpuInventory(NodeTopology topology, List<GpuIdentity> identities) {
  public static final String NVIDIA_DRA_DRIVER = "gpu.nvidia.com";

  /** A device's ID may have 63 characters. */
  private static final int MESH_ID_DIGITS = 55;

  private static final Pattern MESH_ID = Pattern.compile("mesh([1-9]\\d{0,2})-(\\p{XDigit}+)");

  /** Returns empty if NVML identified no GPU in the scan. */
  public static Optional<GpuInventory> of(Scan scan) {
    return scan.identities().isEmpty()
        ? Optional.empty()
        : Optional.of(new GpuInventory(scan.capture().topology(), scan.identities()));
  }

  public Optional<GpuIdentity> withUuid(String uuid) {
    return identities.stream().filter(gpu -> gpu.uuid().equals(uuid)).findAny();
  }

  public Gpu details(GpuIdentity gpu) {
    return topology.gpus().get(gpu.index());
  }

  public boolean isOneMesh(Collection<GpuIdentity> gpus) {
    return gpus.stream()
        .allMatch(
            a ->
                gpus.stream()
                    .filter(b -> a.index() < b.index())
                    .allMatch(b -> topology.linked(new PairTable.Pair(a.index(), b.index()))));
  }

  /**
   * Returns a mesh's device ID. The ID holds a digest of each GPU's UUID, so that a pod's GPUs are
   * still known after a restart or a change of topology.
   */
  public static String meshId(List<String> uuids) {
    int digits = Math.clamp(MESH_ID_DIGITS / uuids.size(), 1, 8);
    return "mesh"
        + uuids.size()
        + "-"
        + uuids.stream().map(uuid -> Digest.of(uuid, digits)).sorted().collect(joining());
  }

  /** Returns the GPUs that a device stands for, or an empty list if it is not one of these GPUs. */
  public List<GpuIdentity> behind(KubeletClient.DeviceName device) {
    return identities.stream().filter(gpu -> isBehind(device, gpu)).toList();
  }

  private static boolean isBehind(KubeletClient.DeviceName device, GpuIdentity gpu) {
    Matcher mesh = MESH_ID.matcher(device.id());
    if (DevicePluginResources.meshSize(device.kind()).isPresent() && mesh.matches()) {
      int digits = Math.clamp(mesh.group(2).length() / Integer.parseInt(mesh.group(1)), 1, 8);
      String own = Digest.of(gpu.uuid(), digits);
      return IntStream.range(0, mesh.group(2).length() / digits)
          .anyMatch(member -> mesh.group(2).startsWith(own, member * digits));
    }
    // The ID of a shared replica is the UUID plus a suffix. NVIDIA's DRA driver and GKE's plugin
    // name a GPU by its minor number.
    String byMinor = device.kind().equals(NVIDIA_DRA_DRIVER) ? "gpu-" : "nvidia";
    return device.id().startsWith(gpu.uuid())
        || (gpu.minor().isPresent() && device.id().equals(byMinor + gpu.minor().getAsInt()));
  }
}
