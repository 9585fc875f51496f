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
 * @param showsImexChannel whether a variable, mount, resource or privilege gives it an IMEX channel
 * @param hasDefaultShm whether its author left it the runtime's 64 MB {@code /dev/shm}
 * @param variables the variables that its own {@code env} and command set
 */
public record ContainerModel(
    String name,
    List<DeviceRequest> devices,
    boolean showsImexChannel,
    boolean hasDefaultShm,
    LaunchSummary ownLaunch,
    UserVariables variables,
    References references) {

  /**
   * A request for devices of one extended resource or DRA device class. The scheduler may choose a
   * count from {@code least} to {@code most}.
   */
  public record DeviceRequest(Source source, String name, int least, int most) {}

  /** How a container gets a device. */
  public enum Source {
    DEVICE_PLUGIN,
    DRA,
    /**
     * The container gets it through {@code NVIDIA_VISIBLE_DEVICES} alone, with no resource request.
     */
    VARIABLE
  }

  /**
   * What was found in the objects that the container refers to. They are read once, at creation.
   *
   * @param claimsImexChannel whether a claim or a ConfigMap asks for an IMEX channel. It is also
   *     true if a claim could not be read, because that claim may be for a channel
   * @param draBacksResource whether a DeviceClass provides {@code nvidia.com/gpu} on nodes with no
   *     device plugin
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

  /** Returns what the container starts, including an engine that a mounted script starts. */
  public LaunchSummary launch() {
    return references
        .launcherEngine()
        .map(engine -> ownLaunch.throughLauncher(engine, references.launcherHandlesFlag()))
        .orElse(ownLaunch);
  }

  /**
   * Returns all variables that the pod's author has set. A mounted script wins over ConfigMaps,
   * which win over the container's own variables.
   */
  public UserVariables userVariables() {
    // ConfigMap values can win over env here, because they include only the envFrom variables that
    // env does not hide, and the env entries that read a ConfigMap.
    return references.launcher().over(references.configMaps().over(variables));
  }
}
