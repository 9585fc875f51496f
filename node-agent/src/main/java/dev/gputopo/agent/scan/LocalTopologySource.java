package dev.gputopo.agent.scan;

import static java.util.stream.Collectors.joining;

import dev.gputopo.agent.source.DriverLibraryLocator;
import dev.gputopo.agent.source.FactSource;
import dev.gputopo.agent.source.FaultCounter;
import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.agent.source.NoGpuRuntimeException;
import dev.gputopo.agent.source.NoGpuRuntimeException.Kind;
import dev.gputopo.agent.source.ProbeStore;
import dev.gputopo.agent.source.nvml.NvmlSource;
import dev.gputopo.agent.source.smi.NvidiaSmiSource;
import dev.gputopo.agent.source.sysfs.HostSource;
import dev.gputopo.agent.source.sysfs.ImexSource;
import dev.gputopo.agent.source.sysfs.KfdSource;
import dev.gputopo.agent.source.sysfs.PciTree;
import dev.gputopo.agent.source.sysfs.PcieSource;
import dev.gputopo.agent.source.sysfs.RdmaCounters;
import dev.gputopo.agent.source.sysfs.RdmaSource;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.NodeTopology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds the GPUs through the first source that shows any, then adds what the kernel knows. */
public final class LocalTopologySource implements TopologySource {
  private final HostRoot host;
  private final DriverLibraryLocator driverFiles;
  private final ProbeStore probeStore;
  private final NvmlSource nvml;
  private final NvidiaSmiSource nvidiaSmi;
  private final FactSource kfd;
  private final List<FactSource> kernel;
  private final ScanCache cache = new ScanCache();

  private final ReadTimeout rdmaCounters;

  /** The timeout is for each source, and for each run of nvidia-smi. */
  public LocalTopologySource(
      HostRoot host,
      Optional<Path> driverRoot,
      ProbeStore probeStore,
      Map<String, String> environment,
      Duration timeout) {
    this.probeStore = probeStore;
    driverFiles = new DriverLibraryLocator(host, driverRoot);
    this.host = host;
    nvml = new NvmlSource(driverFiles, environment, timeout);
    nvidiaSmi = new NvidiaSmiSource(environment, timeout);
    rdmaCounters = new ReadTimeout("rdma-counters", timeout);
    kfd = new SourceTimeout(new KfdSource(host), timeout);
    kernel =
        Stream.of(
                new PcieSource(host),
                new RdmaSource(host),
                new ImexSource(host),
                new HostSource(host))
            .<FactSource>map(source -> new SourceTimeout(source, timeout))
            .toList();
  }

  @Override
  public Scan scan() throws InterruptedException {
    return scan(false);
  }

  /** Scans, and asks nvidia-smi even if NVML has answered, as the two may disagree. */
  public Scan scanForBugReport() throws InterruptedException {
    return scan(true);
  }

  /** Scans, and also asks NVML who uses each GPU. */
  public Scan scanWithUsage() throws InterruptedException {
    nvml.askForUsage(true);
    try {
      return scan(false);
    } finally {
      nvml.askForUsage(false);
    }
  }

  /**
   * For the duration {@code retention}, the last good answer stands in for an NVML call that fails.
   */
  public LocalTopologySource keepLastGoodReadings(Duration retention, LongSupplier nanoTime) {
    nvml.keepLastGoodReadings(retention, nanoTime);
    return this;
  }

  /**
   * Turns on the class archive of the NVML child, which slows the first scan and speeds up the
   * later ones.
   */
  public void prepareForManyScans() {
    nvml.useClassArchive();
  }

  /** Sets whether the scans from now on also read the GPUs' counters. */
  public void askForCounters(boolean asks) {
    nvml.askForCounters(asks);
  }

  /** Returns the GPUs' counters of the last scan, and those that the RDMA ports have now. */
  public List<FaultCounter> counters(NodeTopology topology) throws InterruptedException {
    var counters = new ArrayList<>(nvml.counters());
    try {
      counters.addAll(rdmaCounters.call(() -> RdmaCounters.read(host, topology.nics())));
    } catch (IOException e) {
      // The adapter is stuck, which the scan's own read of its ports reports.
    }
    return counters;
  }

  public DriverLibraryLocator driverFiles() {
    return driverFiles;
  }

  public ProbeStore probeStore() {
    return probeStore;
  }

  private Scan scan(boolean alsoNvidiaSmi) throws InterruptedException {
    var collector = new ScanCollector(host, cache);
    collector.read(nvml);
    List<GpuIdentity> identities = nvml.identities(collector.gpus().size());
    Map<Integer, String> uuids =
        identities.stream().collect(Collectors.toMap(GpuIdentity::index, GpuIdentity::uuid));
    if (collector.gpus().isEmpty()) {
      collector.read(nvidiaSmi);
      // The UUIDs are numbered by their place in a list, which is the GPU's index only if none is
      // missing.
      uuids = nvidiaSmi.uuids().size() == collector.gpus().size() ? nvidiaSmi.uuids() : Map.of();
    } else if (alsoNvidiaSmi) {
      collector.saveOnly(nvidiaSmi);
    }
    if (collector.gpus().isEmpty()) {
      collector.read(kfd);
      long nvidiaCards = new PciTree(host).nvidiaGpus();
      // A node whose NVIDIA driver is down must not count as an AMD node because of a Ryzen's
      // built-in GPU.
      if (collector.gpus().size() <= nvidiaCards) {
        return collector.failed(failure(collector.failures(), nvidiaCards));
      }
    }
    for (FactSource source : kernel) {
      collector.read(source);
    }
    String stamp = ProbeStore.stamp(host, nvml.driver(), collector.topology(), identities);
    collector.add(probeStore.read(stamp));
    return collector.found(nvml.failedCalls(), identities, uuids, stamp);
  }

  private NoGpuRuntimeException failure(List<NoGpuRuntimeException> failures, long nvidiaCards) {
    List<NoGpuRuntimeException> serious =
        failures.stream().filter(NoGpuRuntimeException::gpuMayExist).toList();
    if (!serious.isEmpty()) {
      return new NoGpuRuntimeException(
          Collections.max(serious.stream().map(NoGpuRuntimeException::kind).toList()),
          reasons(serious));
    }
    boolean driverIsLoaded = Files.exists(host.resolve("/dev/nvidiactl"));
    if (driverIsLoaded && failures.stream().allMatch(NoGpuRuntimeException::programIsMissing)) {
      return new NoGpuRuntimeException(
          Kind.FAILED,
          "NVIDIA's driver is loaded, but %s; --driver-root says where its files are"
              .formatted(reasons(failures)));
    }
    if (nvidiaCards > 0) {
      return new NoGpuRuntimeException(
          Kind.DRIVER_NOT_INSTALLED,
          "this machine has %s, but no working driver: %s"
              .formatted(Plural.of(nvidiaCards, "NVIDIA GPU"), reasons(failures)));
    }
    return new NoGpuRuntimeException(
        Kind.NO_GPU,
        "no GPU was found on this machine (%s; KFD shows no AMD GPU)".formatted(reasons(failures)));
  }

  private static String reasons(List<NoGpuRuntimeException> failures) {
    return failures.stream().map(NoGpuRuntimeException::reason).collect(joining("; "));
  }
}
