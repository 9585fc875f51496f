package dev.gputopo.agent.deviceplugin;

import dev.gputopo.core.capture.facts.ImexFacts;
import dev.gputopo.proto.deviceplugin.ContainerAllocateResponse;
import java.util.List;
import java.util.Optional;

/**
 * What the answer to {@code Allocate} holds, so that the container runtime adds the GPUs.
 *
 * @param cdiKind the vendor and class of the CDI devices, whose names are the GPUs' UUIDs
 * @param byVariable whether {@code NVIDIA_VISIBLE_DEVICES} lists the GPUs, for NVIDIA's runtime
 */
record Delivery(Optional<String> cdiKind, boolean byVariable) {
  static final Delivery ENV = new Delivery(Optional.empty(), true);

  private static final String CHANNEL_FILE = "/dev/" + ImexFacts.CHANNEL_DEVICE + "/channel";

  ContainerAllocateResponse response(List<String> uuids, List<String> imexChannels) {
    var response = ContainerAllocateResponse.newBuilder();
    // The variable is always set, as CUDA images set it to "all" and NVIDIA's runtime would act on
    // that.
    response.putEnvs("NVIDIA_VISIBLE_DEVICES", byVariable ? String.join(",", uuids) : "void");
    if (cdiKind.isPresent()) {
      uuids.forEach(uuid -> response.addCdiDevicesBuilder().setName(cdiKind.get() + "=" + uuid));
      for (String channel : imexChannels) {
        response
            .addDevicesBuilder()
            .setHostPath(CHANNEL_FILE + channel)
            .setContainerPath(CHANNEL_FILE + channel)
            .setPermissions("rw");
      }
    } else if (!imexChannels.isEmpty()) {
      response.putEnvs("NVIDIA_IMEX_CHANNELS", String.join(",", imexChannels));
    }
    return response.build();
  }
}
