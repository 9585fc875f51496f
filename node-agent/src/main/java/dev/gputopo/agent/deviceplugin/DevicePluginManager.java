package dev.gputopo.agent.deviceplugin;

import static java.util.Objects.requireNonNull;

import dev.gputopo.agent.kubelet.GpuInventory;
import dev.gputopo.agent.kubelet.InventoryListener;
import dev.gputopo.agent.kubelet.KubeletClient;
import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.core.selection.GpuSelector;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the device plugin on a thread of its own. It registers each resource with the kubelet, keeps
 * the devices' health current, and withdraws them while it must not hand any out.
 */
public final class DevicePluginManager implements InventoryListener {
  private static final Logger LOG = LoggerFactory.getLogger(DevicePluginManager.class);
  private static final Duration TICK = Duration.ofMillis(500);
  private static final Duration CHECK_INTERVAL = Duration.ofSeconds(5);

  /**
   * The time that the kubelet needs to notice a closed socket. Until then, our own devices would
   * look like another plugin's.
   */
  private static final Duration AFTER_CLOSING = Duration.ofSeconds(1);

  /** The last good scan, and whether scans have kept failing since. */
  private record LastScan(GpuInventory inventory, GpuSelector selector, boolean stale) {}

  private final PluginSettings settings;
  private final KubeletClient kubelet;
  private final ConflictingPluginDetector conflicts;
  private final DeviceList deviceList;
  private final XidLog xids;
  private final DeliveryResolver deliveries;
  private final PluginReporter reporter;
  private final Map<String, PluginServer> servers = new TreeMap<>();

  private volatile @Nullable LastScan latest;
  private @Nullable LastScan applied;
  private List<KubeletClient.DeviceName> held = List.of();
  private long nextCheck = System.nanoTime();
  private Delivery delivery = Delivery.ENV;
  private int failedScans;
  private final Thread thread;

  public static DevicePluginManager start(
      PluginSettings settings, KubeletClient kubelet, HostRoot host, PluginReporter reporter) {
    var manager = new DevicePluginManager(settings, kubelet, host, reporter);
    manager.thread.start();
    return manager;
  }

  private DevicePluginManager(
      PluginSettings settings, KubeletClient kubelet, HostRoot host, PluginReporter reporter) {
    this.settings = settings;
    this.kubelet = kubelet;
    this.reporter = reporter;
    conflicts = new ConflictingPluginDetector(kubelet);
    deviceList = new DeviceList(settings);
    deliveries = new DeliveryResolver(settings, host);
    // On Linux, nanoTime counts from boot, as the kernel's log does.
    xids = new XidLog(settings.xidRecovery(), System::nanoTime);
    thread = Thread.ofVirtual().name("plugin").unstarted(() -> run(host.resolve("/dev/kmsg")));
  }

  /** The devices stay healthy through one failed scan, but not through two. */
  @Override
  public void scanned(Optional<GpuInventory> found) {
    LastScan before = latest;
    failedScans = found.isPresent() ? 0 : failedScans + 1;
    if (found.isPresent()) {
      noteRecoveries(before == null ? found.get() : before.inventory(), found.get());
      latest = new LastScan(found.get(), new GpuSelector(found.get().topology()), false);
    } else if (before != null && failedScans > 1) {
      latest = new LastScan(before.inventory(), before.selector(), true);
    }
  }

  /**
   * Passes each GPU's recovery action to the Xid log. A lost GPU counts as needing a reset, so it
   * counts as reset once it answers again.
   */
  private void noteRecoveries(GpuInventory before, GpuInventory now) {
    for (GpuInventory inventory : List.of(before, now)) {
      for (GpuIdentity gpu : inventory.identities()) {
        GpuIdentity.Recovery recovery =
            now.withUuid(gpu.uuid()).map(GpuIdentity::recovery).orElse(GpuIdentity.Recovery.RESET);
        Optional.ofNullable(inventory.details(gpu).busId())
            .ifPresent(busId -> xids.scanned(busId, recovery));
      }
    }
  }

  @Override
  public void close() {
    thread.interrupt();
  }

  /** Runs the plugin until interrupted. No error ends the loop. */
  private void run(Path kernelLog) {
    Thread xidReader =
        Thread.ofPlatform().daemon().name("xids").start(() -> xids.follow(kernelLog));
    try {
      while (true) {
        Thread.sleep(tick());
      }
    } catch (InterruptedException e) {
      LOG.debug("stopped");
    } finally {
      xidReader.interrupt();
      closeServers(_ -> true);
    }
  }

  /** Returns how long to wait before the next tick. */
  private Duration tick() {
    LastScan seen = latest;
    if (seen == null) {
      return TICK;
    }
    if (!seen.equals(applied)) {
      deviceList.update(seen.inventory());
      applied = seen;
      // A new mesh may hold GPUs that a pod has just been given.
      nextCheck = System.nanoTime();
    }
    Set<String> resources =
        deviceList.devices().stream()
            .map(device -> device.name().kind())
            .collect(Collectors.toCollection(TreeSet::new));
    if (closeServers(
        entry -> entry.getValue().isOrphaned() || !resources.contains(entry.getKey()))) {
      nextCheck = System.nanoTime();
      return AFTER_CLOSING;
    }
    if (System.nanoTime() - nextCheck >= 0 && !resources.isEmpty()) {
      try {
        nextCheck = System.nanoTime() + CHECK_INTERVAL.toNanos();
        checkAndRegister(seen, resources);
      } catch (IOException | RuntimeException e) {
        reporter.cannotReachKubelet(e);
        nextCheck = System.nanoTime() + AFTER_CLOSING.toNanos();
      }
    }
    servers.forEach((resource, server) -> server.service.update(snapshot(seen, resource)));
    return TICK;
  }

  /** Checks for conflicting plugins immediately before registering. */
  private void checkAndRegister(LastScan seen, Set<String> resources) throws IOException {
    Optional<String> refusal =
        conflicts
            .listening()
            .or(() -> conflicts.registered(seen.inventory(), servers.keySet()))
            .map(
                other ->
                    other
                        + " advertises the same ones, and two pods could get one GPU. Turn one of"
                        + " the two off on this node")
            .or(() -> resolveDelivery(seen.inventory()));
    reporter.refuses(refusal);
    if (refusal.isPresent()) {
      closeServers(_ -> true);
      return;
    }
    held = kubelet.holders().stream().flatMap(holder -> holder.devices().stream()).toList();
    for (String resource : resources) {
      if (!servers.containsKey(resource)) {
        servers.put(
            resource,
            new PluginServer(
                kubelet.pluginDirectory(),
                resource,
                new PluginService(settings, conflicts, snapshot(seen, resource))));
        reporter.registered(resource);
      }
    }
  }

  /**
   * Chooses how containers get their GPUs. Returns why a container would not get its GPU, or empty
   * if it would.
   */
  private Optional<String> resolveDelivery(GpuInventory inventory) {
    try {
      delivery =
          deliveries.resolve(
              inventory.identities().stream()
                  .filter(gpu -> !inventory.details(gpu).mig())
                  .toList());
      return Optional.empty();
    } catch (UndeliverableException e) {
      return Optional.of("a container would start without it: " + e.getMessage());
    }
  }

  private DeviceSnapshot snapshot(LastScan seen, String resource) {
    List<PluginDevice> devices =
        deviceList.devices().stream()
            .filter(device -> device.name().kind().equals(resource))
            .toList();
    var unhealthy = new TreeMap<String, String>();
    for (PluginDevice device : devices) {
      Optional<String> fault =
          seen.stale()
              ? Optional.of("NVML does not answer, or the driver is being upgraded")
              : DeviceList.fault(device, seen.inventory(), xids);
      fault
          .or(() -> heldUnderAnotherName(device, seen.inventory()))
          .ifPresent(why -> unhealthy.put(device.name().id(), why));
    }
    reporter.advertises(resource, devices.size(), unhealthy);
    return new DeviceSnapshot(seen.inventory(), seen.selector(), devices, unhealthy, delivery);
  }

  /**
   * Returns why the device is unusable if a pod holds one of its GPUs under another device name. A
   * running pod keeps its GPUs when the plugin, the form or the meshes change.
   */
  private Optional<String> heldUnderAnotherName(PluginDevice device, GpuInventory inventory) {
    return held.stream()
        .filter(
            other ->
                !other.equals(device.name())
                    && inventory.behind(other).stream()
                        .anyMatch(gpu -> device.uuids().contains(gpu.uuid())))
        .findFirst()
        .map(other -> "a running pod still holds one of its GPUs as " + other.kind());
  }

  /** Closes the matching servers, and returns whether there were any. */
  private boolean closeServers(Predicate<Map.Entry<String, PluginServer>> which) {
    List<String> resources =
        servers.entrySet().stream().filter(which).map(Map.Entry::getKey).toList();
    for (String resource : resources) {
      requireNonNull(servers.remove(resource)).close();
      reporter.withdrew(resource);
    }
    return !resources.isEmpty();
  }
}
