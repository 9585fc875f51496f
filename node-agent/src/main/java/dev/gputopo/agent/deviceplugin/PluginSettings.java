package dev.gputopo.agent.deviceplugin;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.DevicePluginResources;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.NodeTopology;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * What the plugin advertises, and how a container gets it.
 *
 * @param resource the name for whole GPUs
 * @param xidRecovery how long a GPU stays unhealthy after a serious Xid that needs no reset
 * @param cdiDirectory where the container runtime reads generated CDI specifications
 */
public record PluginSettings(
    Form form,
    String resource,
    DeviceList deviceList,
    List<Integer> imexChannels,
    Duration xidRecovery,
    Path cdiDirectory) {
  /**
   * Whether a device is a GPU or a mesh. The plugin never advertises both, as the kubelet would
   * then hand out a GPU twice.
   */
  public enum Form {
    GPUS,
    MESHES
  }

  /** How a container gets its GPUs. */
  public enum DeviceList {
    /** Uses CDI if the node has a specification, and NVIDIA's runtime otherwise. */
    AUTO,
    ENV,
    CDI
  }

  public PluginSettings {
    if (!resource.matches("[a-z0-9][a-z0-9.-]{0,242}/[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?")
        || resource.contains("kubernetes.io/")
        || resource.startsWith("requests.")
        || DevicePluginResources.meshSize(resource).isPresent()) {
      throw new BadInputException(
          Excerpt.of(resource) + " cannot name whole GPUs; take a name like example.com/gpu");
    }
    if (imexChannels.stream()
        .anyMatch(channel -> channel < 0 || channel >= NodeTopology.MAX_IMEX_CHANNELS)) {
      throw new BadInputException(
          "IMEX channels are numbered 0 to " + (NodeTopology.MAX_IMEX_CHANNELS - 1));
    }
    imexChannels = imexChannels.stream().distinct().sorted().toList();
  }
}
