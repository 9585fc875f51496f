package dev.gputopo.agent.kubelet;

import dev.gputopo.proto.podresources.AllocatableResourcesRequest;
import dev.gputopo.proto.podresources.ContainerDevices;
import dev.gputopo.proto.podresources.ContainerResources;
import dev.gputopo.proto.podresources.ListPodResourcesRequest;
import dev.gputopo.proto.podresources.PodResourcesListerGrpc;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Locates the kubelet's sockets and queries its pod-resources API. A failed call throws gRPC's
 * exception.
 */
public record KubeletClient(Path directory) {
  /**
   * A device, as the kubelet names it.
   *
   * @param kind an extended resource, or a DRA driver
   */
  public record DeviceName(String kind, String id) {}

  /** One container's devices. */
  public record Holder(String namespace, String pod, String container, List<DeviceName> devices) {}

  public Path pluginDirectory() {
    return directory.resolve("device-plugins");
  }

  public Path registryDirectory() {
    return directory.resolve("plugins_registry");
  }

  public Path podResourcesSocket() {
    return directory.resolve("pod-resources/kubelet.sock");
  }

  /** The containers that hold a device. */
  public List<Holder> holders() {
    return containers().stream().filter(holder -> !holder.devices().isEmpty()).toList();
  }

  /** Every container that the kubelet lists. It omits init containers that are not sidecars. */
  public List<Holder> containers() {
    return ask(stub -> stub.list(ListPodResourcesRequest.getDefaultInstance()))
        .getPodResourcesList()
        .stream()
        .flatMap(
            pod ->
                pod.getContainersList().stream()
                    .map(
                        container ->
                            new Holder(
                                pod.getNamespace(),
                                pod.getName(),
                                container.getName(),
                                devicesOf(container))))
        .toList();
  }

  /** The healthy devices of every device plugin. */
  public List<DeviceName> advertised() {
    return names(
            ask(stub ->
                    stub.getAllocatableResources(AllocatableResourcesRequest.getDefaultInstance()))
                .getDevicesList())
        .toList();
  }

  private <T> T ask(Function<PodResourcesListerGrpc.PodResourcesListerBlockingStub, T> call) {
    return UnixGrpc.call(
        podResourcesSocket(),
        channel ->
            call.apply(
                PodResourcesListerGrpc.newBlockingStub(channel)
                    .withDeadlineAfter(UnixGrpc.DEADLINE)));
  }

  private static List<DeviceName> devicesOf(ContainerResources container) {
    Stream<DeviceName> claimed =
        container.getDynamicResourcesList().stream()
            .flatMap(claim -> claim.getClaimResourcesList().stream())
            .map(device -> new DeviceName(device.getDriverName(), device.getDeviceName()));
    return Stream.concat(names(container.getDevicesList()), claimed).distinct().toList();
  }

  private static Stream<DeviceName> names(List<ContainerDevices> devices) {
    return devices.stream()
        .flatMap(
            ofResource ->
                ofResource.getDeviceIdsList().stream()
                    .map(id -> new DeviceName(ofResource.getResourceName(), id)));
  }
}
