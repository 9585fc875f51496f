package dev.gputopo.agent.deviceplugin;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.agent.source.HostRoot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Finds how this node can put a GPU into a container, and writes a CDI file if one is needed. */
final class DeliveryResolver {
  private static final String PER_GPU_KIND = "nvidia.com/gpu";
  private static final Set<String> NVIDIA_KINDS = Set.of(PER_GPU_KIND, "management.nvidia.com/gpu");

  private static final List<String> TOOLKIT_PROGRAMS =
      List.of("nvidia-container-runtime", "nvidia-container-runtime-hook", "nvidia-container-cli");
  private static final List<String> TOOLKIT_DIRECTORIES =
      List.of(
          "/usr/bin",
          "/usr/local/bin",
          "/usr/local/nvidia/toolkit", // NVIDIA's GPU Operator
          "/home/kubernetes/bin/nvidia/toolkit", // the same on GKE
          "/run/current-system/sw/bin"); // NixOS

  private final PluginSettings settings;
  private final HostRoot host;
  private final CdiSpecs specs = new CdiSpecs();

  DeliveryResolver(PluginSettings settings, HostRoot host) {
    this.settings = settings;
    this.host = host;
  }

  Delivery resolve(List<GpuIdentity> gpus) throws UndeliverableException {
    if (settings.deviceList() == PluginSettings.DeviceList.ENV) {
      return Delivery.ENV;
    }

    boolean auto = settings.deviceList() == PluginSettings.DeviceList.AUTO;
    Optional<String> kind;
    try {
      kind = cdiKind(gpus);
    } catch (IOException e) {
      throw new UndeliverableException("a CDI file cannot be read or written (" + e + ")");
    }
    if (kind.isPresent()) {
      // A runtime with CDI turned off ignores CDI devices, so auto also sets the variable.
      return new Delivery(kind, auto);
    }
    // If our own CDI file exists, this node uses CDI and NVIDIA's file is only missing for now.
    if (!auto || Files.exists(ownFile())) {
      throw new UndeliverableException(
          "no CDI specification of NVIDIA's is in /etc/cdi or /var/run/cdi; `nvidia-ctk cdi"
              + " generate` writes one");
    }
    if (!hasToolkit()) {
      throw new UndeliverableException(
          "the node has neither a CDI specification of NVIDIA's nor NVIDIA's container toolkit;"
              + " install the toolkit, or set the device list to env if it is in an unusual place");
    }
    return Delivery.ENV;
  }

  private Optional<String> cdiKind(List<GpuIdentity> gpus)
      throws IOException, UndeliverableException {
    // As in the container runtime, a generated file wins over one in /etc/cdi.
    List<JsonNode> all =
        specs.read(
            Stream.concat(Stream.of(settings.cdiDirectory()), host.find("/etc/cdi").stream())
                .toList());
    if (gpus.stream()
        .allMatch(
            gpu ->
                ofKind(all, PER_GPU_KIND)
                    .anyMatch(spec -> PerGpuCdiSpec.device(spec, gpu.uuid()).isPresent()))) {
      return Optional.of(PER_GPU_KIND);
    }
    Optional<JsonNode> source =
        all.stream()
            .filter(
                spec ->
                    NVIDIA_KINDS.contains(spec.path("kind").asText())
                        && PerGpuCdiSpec.device(spec, "all").isPresent())
            .findFirst();
    if (source.isEmpty()) {
      return Optional.empty();
    }
    JsonNode derived = PerGpuCdiSpec.derive(source.get(), gpus);
    if (ofKind(all, PerGpuCdiSpec.KIND).noneMatch(derived::equals)) {
      write(derived);
    }
    return Optional.of(PerGpuCdiSpec.KIND);
  }

  /**
   * Writes the file atomically, as the container runtime watches the directory. The runtime ignores
   * the temporary file because of its suffix.
   */
  private void write(JsonNode spec) throws IOException {
    Path temporary = Files.createDirectories(settings.cdiDirectory()).resolve(".gputopo.tmp");
    Files.move(
        Files.writeString(temporary, spec.toString()), ownFile(), StandardCopyOption.ATOMIC_MOVE);
  }

  private Path ownFile() {
    return settings.cdiDirectory().resolve(PerGpuCdiSpec.FILE);
  }

  /**
   * Returns whether NVIDIA's container toolkit is installed. An agent that cannot see the host's
   * files got its driver from NVIDIA's runtime, so it assumes that the toolkit is there.
   */
  private boolean hasToolkit() {
    boolean isInAContainer = host.find("/var/run/secrets/kubernetes.io/serviceaccount").isPresent();
    return isInAContainer
        || TOOLKIT_DIRECTORIES.stream()
            .anyMatch(
                directory ->
                    TOOLKIT_PROGRAMS.stream()
                        .anyMatch(program -> host.find(directory + "/" + program).isPresent()));
  }

  private static Stream<JsonNode> ofKind(List<JsonNode> specs, String kind) {
    return specs.stream().filter(spec -> spec.path("kind").asText().equals(kind));
  }
}
