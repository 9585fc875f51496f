package dev.gputopo.agent.deviceplugin;

import static java.util.Objects.requireNonNull;

import dev.gputopo.agent.kubelet.GpuInventory;
import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.selection.GpuSelector;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.proto.deviceplugin.ListAndWatchResponse;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One resource's devices and their health at one moment.
 *
 * @param unhealthy the IDs that must not be handed out, with the reason
 */
record DeviceSnapshot(
    GpuInventory inventory,
    GpuSelector selector,
    List<PluginDevice> devices,
    Map<String, String> unhealthy,
    Delivery delivery) {
  ListAndWatchResponse toResponse() {
    var response = ListAndWatchResponse.newBuilder();
    for (PluginDevice device : devices) {
      var entry =
          response
              .addDevicesBuilder()
              .setID(device.name().id())
              .setHealth(unhealthy.containsKey(device.name().id()) ? "Unhealthy" : "Healthy");
      device.numaNodes().forEach(node -> entry.getTopologyBuilder().addNodesBuilder().setID(node));
    }
    return response.build();
  }

  /**
   * Chooses the preferred devices. It works only for whole GPUs, whose device IDs are their UUIDs.
   */
  List<String> preferred(int count, List<String> available, List<String> required) {
    Map<Integer, String> healthy =
        Stream.concat(available.stream(), required.stream())
            .distinct()
            .filter(id -> !unhealthy.containsKey(id))
            .flatMap(id -> inventory.withUuid(id).stream())
            .collect(Collectors.toMap(GpuIdentity::index, GpuIdentity::uuid));
    List<Integer> included =
        required.stream()
            .flatMap(id -> inventory.withUuid(id).stream())
            .map(GpuIdentity::index)
            .toList();
    return selector.choose(count, healthy.keySet(), included).gpus().stream()
        .map(index -> requireNonNull(healthy.get(index)))
        .toList();
  }

  /**
   * Returns the UUIDs of the devices' GPUs, in the machine's order. Throws for an unknown or
   * unhealthy device.
   */
  List<String> uuidsOf(List<String> ids) {
    for (String id : ids) {
      if (devices.stream().noneMatch(device -> device.name().id().equals(id))) {
        throw new BadInputException("there is no device " + Excerpt.of(id));
      }
      if (unhealthy.containsKey(id)) {
        throw new BadInputException(
            "the device %s is unhealthy: %s".formatted(id, unhealthy.get(id)));
      }
    }
    Set<String> chosen =
        devices.stream()
            .filter(device -> ids.contains(device.name().id()))
            .flatMap(device -> device.uuids().stream())
            .collect(Collectors.toSet());
    return inventory.identities().stream().map(GpuIdentity::uuid).filter(chosen::contains).toList();
  }
}
