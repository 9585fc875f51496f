package dev.gputopo.cli.option;

import dev.gputopo.agent.allocation.AllocationCheckLoop;
import dev.gputopo.agent.deviceplugin.DevicePluginManager;
import dev.gputopo.agent.deviceplugin.PluginReporter;
import dev.gputopo.agent.deviceplugin.PluginSettings;
import dev.gputopo.agent.health.AllocationMetrics;
import dev.gputopo.agent.kubelet.InventoryListener;
import dev.gputopo.agent.kubelet.KubeletClient;
import dev.gputopo.agent.publish.NodeClient;
import dev.gputopo.agent.publish.NodeEvents;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.core.DevicePluginResources;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The agent's options for the allocation check and the device plugin. */
public final class KubeletOptions {
  @Option(
      names = "--no-audit",
      description = "Do not report pods whose GPUs are not all NVLinked to each other.")
  boolean noAudit;

  @Option(
      names = "--device-plugin",
      paramLabel = "FORM",
      description = "Advertise whole gpus, or whole meshes, to the kubelet.")
  PluginSettings.@Nullable Form form;

  @Option(
      names = "--resource-name",
      paramLabel = "NAME",
      description = "The resource for whole GPUs. Default: ${DEFAULT-VALUE}.")
  String resource = DevicePluginResources.GPU;

  @Option(
      names = "--device-list",
      paramLabel = "STYLE",
      description = "How a container gets its GPUs: auto (the default), cdi or env.")
  PluginSettings.DeviceList deviceList = PluginSettings.DeviceList.AUTO;

  @Option(
      names = "--cdi-dir",
      paramLabel = "DIR",
      description = "The directory of generated CDI files. Default: /run/cdi, below --host-root.")
  @Nullable String cdiDirectory;

  @Option(
      names = "--imex-channels",
      paramLabel = "N",
      split = ",",
      description = "IMEX channels to give every container that gets GPUs.")
  List<Integer> imexChannels = new ArrayList<>();

  @Option(
      names = "--xid-recovery",
      paramLabel = "SECONDS",
      description =
          "How long a GPU stays unhealthy after a serious Xid that needs no reset. Default:"
              + " ${DEFAULT-VALUE}.")
  int xidRecoverySeconds = 600;

  public Optional<PluginSettings> plugin(Path hostRoot) {
    Path cdi = cdiDirectory == null ? hostRoot.resolve("run/cdi") : Inputs.path(cdiDirectory);
    Duration recovery = Inputs.seconds("--xid-recovery", xidRecoverySeconds, 0, Integer.MAX_VALUE);
    return Optional.ofNullable(form)
        .map(
            chosen ->
                new PluginSettings(chosen, resource, deviceList, imexChannels, recovery, cdi));
  }

  /** Starts the allocation check and the device plugin, where they are turned on. */
  public List<InventoryListener> start(
      HostRoot host, KubeletClient kubelet, NodeClient node, AllocationMetrics metrics) {
    var listeners = new ArrayList<InventoryListener>();
    if (!noAudit) {
      listeners.add(AllocationCheckLoop.start(kubelet, node, metrics));
    }
    plugin(host.directory())
        .ifPresent(
            settings ->
                listeners.add(
                    DevicePluginManager.start(
                        settings,
                        kubelet,
                        host,
                        new PluginReporter(new NodeEvents(node), metrics))));
    return listeners;
  }
}
