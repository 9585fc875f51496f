package dev.gputopo.agent.deviceplugin;

import dev.gputopo.agent.kubelet.GpuInventory;
import dev.gputopo.agent.kubelet.KubeletClient;
import dev.gputopo.agent.source.GpuIdentity;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** One device that this plugin advertises: a GPU or a mesh of GPUs. */
record PluginDevice(KubeletClient.DeviceName name, List<String> uuids, List<Integer> numaNodes) {
  static PluginDevice of(String resource, List<GpuIdentity> gpus, GpuInventory inventory) {
    List<String> uuids = gpus.stream().map(GpuIdentity::uuid).toList();
    return new PluginDevice(
        new KubeletClient.DeviceName(
            resource, uuids.size() == 1 ? uuids.getFirst() : GpuInventory.meshId(uuids)),
        uuids,
        gpus.stream()
            .flatMap(gpu -> Stream.ofNullable(inventory.details(gpu).numaNode()))
            .distinct()
            .sorted()
            .toList());
  }

  boolean overlaps(PluginDevice other) {
    return !Collections.disjoint(uuids, other.uuids);
  }
}
