package dev.gputopo.agent.deviceplugin;

import dev.gputopo.agent.kubelet.GpuInventory;
import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.core.DevicePluginResources;
import dev.gputopo.core.topology.Gpu;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The advertised devices. No two share a GPU. A device that fails stays in the list, as unhealthy.
 */
final class DeviceList {
  private final PluginSettings settings;
  private final List<PluginDevice> devices = new ArrayList<>();

  DeviceList(PluginSettings settings) {
    this.settings = settings;
  }

  List<PluginDevice> devices() {
    return List.copyOf(devices);
  }

  /** Adds new devices. A mesh is replaced only by one that contains it, as links come up. */
  void update(GpuInventory inventory) {
    for (PluginDevice found : found(inventory)) {
      List<PluginDevice> overlapping = devices.stream().filter(found::overlaps).toList();
      if (overlapping.stream()
          .allMatch(
              known ->
                  found.uuids().size() > known.uuids().size()
                      && found.uuids().containsAll(known.uuids()))) {
        devices.removeAll(overlapping);
        devices.add(found);
      }
    }
  }

  /** Returns why this device must not be handed out now, or empty if it is healthy. */
  static Optional<String> fault(PluginDevice device, GpuInventory inventory, XidLog xids) {
    List<GpuIdentity> gpus =
        device.uuids().stream().flatMap(uuid -> inventory.withUuid(uuid).stream()).toList();
    if (gpus.size() < device.uuids().size()) {
      return Optional.of("a GPU is lost");
    }
    return gpus.stream()
        .flatMap(
            gpu ->
                fault(gpu, inventory.details(gpu), xids)
                    .map(why -> "GPU " + gpu.index() + " " + why)
                    .stream())
        .findFirst()
        .or(
            () ->
                inventory.isOneMesh(gpus)
                    ? Optional.empty()
                    : Optional.of("its GPUs are no longer all NVLinked"));
  }

  private static Optional<String> fault(GpuIdentity identity, Gpu gpu, XidLog xids) {
    if (gpu.lost() || gpu.mig()) {
      return Optional.of(gpu.lost() ? "is lost" : "is split into MIG slices");
    }
    return switch (identity.recovery()) {
      case RESET -> Optional.of("needs a reset or a reboot, according to the driver");
      case DRAIN -> Optional.of("must be drained of P2P traffic, according to the driver");
      case UNREACHABLE -> Optional.of("cannot be opened through NVML");
      case NONE, UNKNOWN -> Optional.ofNullable(gpu.busId()).flatMap(xids::fault);
    };
  }

  private List<PluginDevice> found(GpuInventory inventory) {
    List<GpuIdentity> whole =
        inventory.identities().stream().filter(gpu -> !inventory.details(gpu).mig()).toList();
    if (settings.form() == PluginSettings.Form.GPUS) {
      return whole.stream()
          .map(gpu -> PluginDevice.of(settings.resource(), List.of(gpu), inventory))
          .toList();
    }
    return inventory.topology().graph().stream()
        .flatMap(graph -> graph.meshes().stream())
        .flatMap(
            mesh -> {
              List<GpuIdentity> members =
                  whole.stream().filter(gpu -> mesh.contains(gpu.index())).toList();
              return members.size() == mesh.size()
                  ? Stream.of(
                      PluginDevice.of(DevicePluginResources.mesh(mesh.size()), members, inventory))
                  : Stream.empty();
            })
        .toList();
  }
}
