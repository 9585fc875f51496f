package dev.gputopo.agent.deviceplugin;

import dev.gputopo.core.BadInputException;
import dev.gputopo.proto.deviceplugin.AllocateRequest;
import dev.gputopo.proto.deviceplugin.AllocateResponse;
import dev.gputopo.proto.deviceplugin.ContainerAllocateResponse;
import dev.gputopo.proto.deviceplugin.ContainerPreferredAllocationRequest;
import dev.gputopo.proto.deviceplugin.DevicePluginGrpc;
import dev.gputopo.proto.deviceplugin.DevicePluginOptions;
import dev.gputopo.proto.deviceplugin.Empty;
import dev.gputopo.proto.deviceplugin.ListAndWatchResponse;
import dev.gputopo.proto.deviceplugin.PreferredAllocationRequest;
import dev.gputopo.proto.deviceplugin.PreferredAllocationResponse;
import io.grpc.Status;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.io.UncheckedIOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers the kubelet for one resource, from memory. */
final class PluginService extends DevicePluginGrpc.DevicePluginImplBase {
  private static final Logger LOG = LoggerFactory.getLogger(PluginService.class);

  private final PluginSettings settings;
  private final ConflictingPluginDetector conflicts;
  private final Set<StreamObserver<ListAndWatchResponse>> watchers = new HashSet<>();
  private volatile DeviceSnapshot snapshot;

  PluginService(
      PluginSettings settings, ConflictingPluginDetector conflicts, DeviceSnapshot first) {
    this.settings = settings;
    this.conflicts = conflicts;
    snapshot = first;
  }

  synchronized void update(DeviceSnapshot next) {
    ListAndWatchResponse before = snapshot.toResponse();
    snapshot = next;
    ListAndWatchResponse after = next.toResponse();
    if (!after.equals(before)) {
      watchers.forEach(watcher -> watcher.onNext(after));
    }
  }

  synchronized boolean isWatched() {
    return !watchers.isEmpty();
  }

  DevicePluginOptions options() {
    return DevicePluginOptions.newBuilder()
        .setGetPreferredAllocationAvailable(settings.form() == PluginSettings.Form.GPUS)
        .build();
  }

  @Override
  public void getDevicePluginOptions(Empty request, StreamObserver<DevicePluginOptions> observer) {
    observer.onNext(options());
    observer.onCompleted();
  }

  @Override
  public synchronized void listAndWatch(
      Empty request, StreamObserver<ListAndWatchResponse> watcher) {
    ((ServerCallStreamObserver<ListAndWatchResponse>) watcher)
        .setOnCancelHandler(() -> forget(watcher));
    watchers.add(watcher);
    watcher.onNext(snapshot.toResponse());
  }

  /**
   * This call never fails, as an error would fail the pod. Given no preference, the kubelet chooses
   * by itself.
   */
  @Override
  public void getPreferredAllocation(
      PreferredAllocationRequest request, StreamObserver<PreferredAllocationResponse> observer) {
    var response = PreferredAllocationResponse.newBuilder();
    for (ContainerPreferredAllocationRequest container : request.getContainerRequestsList()) {
      var devices = response.addContainerResponsesBuilder();
      try {
        devices.addAllDeviceIDs(
            snapshot.preferred(
                container.getAllocationSize(),
                container.getAvailableDeviceIDsList(),
                container.getMustIncludeDeviceIDsList()));
      } catch (RuntimeException e) {
        LOG.warn("the kubelet has to choose by itself: {}", e.getMessage());
      }
    }
    observer.onNext(response.build());
    observer.onCompleted();
  }

  @Override
  public void allocate(AllocateRequest request, StreamObserver<AllocateResponse> observer) {
    DeviceSnapshot now = snapshot;
    var response = AllocateResponse.newBuilder();
    try {
      conflicts
          .listening()
          .ifPresent(
              conflict -> {
                throw new BadInputException(conflict + " hands out the same GPUs");
              });
      request
          .getContainerRequestsList()
          .forEach(
              devices ->
                  response.addContainerResponses(allocation(now, devices.getDevicesIdsList())));
    } catch (BadInputException | UncheckedIOException e) {
      observer.onError(
          Status.FAILED_PRECONDITION.withDescription("gputopo: " + e.getMessage()).asException());
      return;
    }
    observer.onNext(response.build());
    observer.onCompleted();
  }

  /** An IMEX channel that the node lacks is left out, or the container could not start. */
  private ContainerAllocateResponse allocation(DeviceSnapshot devices, List<String> ids) {
    List<String> channels =
        settings.imexChannels().stream()
            .filter(devices.inventory().topology().imexChannels()::contains)
            .map(String::valueOf)
            .toList();
    return devices.delivery().response(devices.uuidsOf(ids), channels);
  }

  private synchronized void forget(StreamObserver<ListAndWatchResponse> watcher) {
    watchers.remove(watcher);
  }
}
