package dev.gputopo.operator.model;

import dev.gputopo.core.engine.EngineSpec;
import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.tuning.rule.UserVariables;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * One container that may ask for GPUs.
 *
 * @param devices what its limits and the pod's opt-in annotation ask for
 * @param showsImexChannel whether a variable, mount, resource or privilege gives it a channel
 * @param hasDefaultShm whether its author left it the runtime's 64 MB {@code /dev/shm}
 * @param variables those that its own {@code env} and command set
 */
public record ContainerModel(
    String name,
    List<DeviceRequest> devices,
    boolean showsImexChannel,
    boolean hasDefaultShm,
    LaunchSummary ownLaunch,
    UserVariables variables,
    References references) {

  /** Some devices of one extended resource or DRA device class. The scheduler may have a choice. */
  public record DeviceRequest(Source source, String name, int least, int most) {}

  /** How a container gets a device. */
  public enum Source {
    DEVICE_PLUGIN,
    DRA,
    /** Through {@code NVIDIA_VISIBLE_DEVICES} alone, with no request. */
    VARIABLE
  }

  /**
   * What was found in the objects that the container refers to. They are read once, at creation.
   *
   * @param claimsImexChannel also true where a claim could not be read, as it may be for a channel
   * @param draBacksResource whether a DeviceClass stands behind {@code nvidia.com/gpu} on nodes
   *     with no device plugin
   * @param configMaps the variables that come from ConfigMaps
   * @param launcher the variables that a mounted script sets
   * @param launcherEngine the engine that such a script starts
   * @param launcherHandlesFlag whether that script passes the flag on
   */
  public record References(
      List<DeviceRequest> claims,
      boolean claimsImexChannel,
      boolean draBacksResource,
      UserVariables configMaps,
      UserVariables launcher,
      Optional<EngineSpec> launcherEngine,
      boolean launcherHandlesFlag) {
    public static final References NONE =
        new References(
            List.of(),
            false,
            false,
            UserVariables.NONE,
            UserVariables.NONE,
            Optional.empty(),
            false);
  }

  public ContainerModel with(References resolved) {
    return new ContainerModel(
        name, devices, showsImexChannel, hasDefaultShm, ownLaunch, variables, resolved);
  }

  public Stream<DeviceRequest> allDevices() {
    return Stream.concat(devices.stream(), references.claims().stream());
  }

  /** What it starts, also through a mounted script. */
  public LaunchSummary launch() {
    return references
        .launcherEngine()
        .map(engine -> ownLaunch.throughLauncher(engine, references.launcherHandlesFlag()))
        .orElse(ownLaunch);
  }

  /** All that its author has set, in the order in which the values win. */
  public UserVariables userVariables() {
    // Those from ConfigMaps hold only what env does not hide, and what env takes from a ConfigMap.
    return references.launcher().over(references.configMaps().over(variables));
  }
}
