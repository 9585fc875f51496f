package dev.gputopo.agent.probe;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gputopo.agent.kubelet.KubeletClient;
import dev.gputopo.agent.kubelet.KubeletClient.DeviceName;
import dev.gputopo.agent.kubelet.KubeletClient.Holder;
import dev.gputopo.agent.source.HostRoot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Finds the devices that only an init container holds. The kubelet's API leaves those out, so they
 * are read from its checkpoint files.
 */
record InitContainerDevices(HostRoot host, KubeletClient kubelet) {
  private static final String DEFAULT_KUBELET_DIRECTORY = "/var/lib/kubelet";
  private static final String PLUGIN_CHECKPOINT = "device-plugins/kubelet_internal_checkpoint";
  private static final String CLAIM_CHECKPOINT = "dra_manager_state";
  private static final long MAX_CHECKPOINT_BYTES = 16 << 20;
  private static final ObjectMapper JSON = new ObjectMapper();

  /**
   * Returns the holders that the checkpoints show. {@code listed} is the containers that the
   * kubelet's API lists.
   */
  List<Holder> holders(List<Holder> listed) throws IOException {
    var holders = new ArrayList<Holder>();
    for (JsonNode entry : read(PLUGIN_CHECKPOINT).at("/Data/PodDeviceEntries")) {
      // The IDs are grouped by NUMA node.
      List<DeviceName> devices =
          entry
              .path("DeviceIDs")
              .valueStream()
              .flatMap(JsonNode::valueStream)
              .map(id -> new DeviceName(entry.path("ResourceName").asText(), id.asText()))
              .toList();
      running(entry.path("PodUID").asText(), entry.path("ContainerName").asText(), devices, listed)
          .ifPresent(holders::add);
    }
    // The kubelet removes a claim from this file when its last pod ends.
    JsonNode claims = JSON.readTree(read(CLAIM_CHECKPOINT).path("Data").asText());
    for (JsonNode claim : claims.path("ClaimInfoStateList")) {
      List<DeviceName> devices =
          claim
              .path("DriverState")
              .propertyStream()
              .flatMap(
                  driver ->
                      driver
                          .getValue()
                          .path("Devices")
                          .valueStream()
                          .map(
                              one ->
                                  new DeviceName(driver.getKey(), one.path("DeviceName").asText())))
              .toList();
      holders.add(
          new Holder(
              "",
              "with the claim "
                  + claim.path("Namespace").asText()
                  + "/"
                  + claim.path("ClaimName").asText(),
              "",
              devices));
    }
    return holders;
  }

  /**
   * Returns the holder for a checkpoint entry if its pod may still run and the API omits the
   * container. The device plugins' checkpoint keeps an ended pod until the next allocation. The
   * checkpoint names a pod by UID and the API by name; the name of the pod's log directory has
   * both.
   */
  private Optional<Holder> running(
      String uid, String container, List<DeviceName> devices, List<Holder> listed)
      throws IOException {
    Path logs = host.resolve("/var/log/pods");
    Optional<String[]> name =
        HostRoot.list(logs).stream()
            .map(directory -> directory.split("_", -1))
            .filter(parts -> parts.length == 3 && parts[2].equals(uid))
            .findAny();
    if (name.isEmpty()) {
      // Either the pod is gone, or it is so new that it has a directory under the kubelet's, but
      // none for logs yet.
      Optional<Path> pods = find("pods");
      boolean mayRun =
          pods.isPresent() ? Files.exists(pods.get().resolve(uid)) : !Files.isDirectory(logs);
      return Optional.of(new Holder("", "with the UID " + uid, container, devices))
          .filter(_ -> mayRun);
    }
    List<String> containers =
        listed.stream()
            .filter(one -> one.namespace().equals(name.get()[0]) && one.pod().equals(name.get()[1]))
            .map(Holder::container)
            .toList();
    // If the API lists the container, the API's answer is newer than the checkpoint.
    return containers.isEmpty() || containers.contains(container)
        ? Optional.empty()
        : Optional.of(new Holder(name.get()[0], name.get()[1], container, devices));
  }

  private JsonNode read(String name) throws IOException {
    Optional<Path> file = find(name);
    if (file.isPresent() && Files.size(file.get()) > MAX_CHECKPOINT_BYTES) {
      throw new IOException(file.get() + " is over the limit of 16 MiB");
    }
    return file.isEmpty() ? JSON.missingNode() : JSON.readTree(file.get().toFile());
  }

  /**
   * In a pod, the kubelet's directory is mounted only in part, and the rest is below the host's
   * root.
   */
  private Optional<Path> find(String name) {
    return Stream.of(kubelet.directory(), host.resolve(DEFAULT_KUBELET_DIRECTORY))
        .map(directory -> directory.resolve(name))
        .filter(Files::exists)
        .findFirst();
  }
}
