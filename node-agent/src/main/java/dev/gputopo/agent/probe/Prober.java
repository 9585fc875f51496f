package dev.gputopo.agent.probe;

import static java.util.Objects.requireNonNull;

import dev.gputopo.agent.probe.child.ProbeChild;
import dev.gputopo.agent.probe.child.RuntimeLibrary;
import dev.gputopo.agent.probe.nccl.NcclLocator;
import dev.gputopo.agent.probe.nccl.NcclProbe;
import dev.gputopo.agent.probe.nccl.NcclRequest;
import dev.gputopo.agent.probe.nccl.NodeRanks;
import dev.gputopo.agent.probe.nccl.Timeouts;
import dev.gputopo.agent.process.ChildRunner;
import dev.gputopo.agent.process.JavaChild;
import dev.gputopo.agent.scan.LocalTopologySource;
import dev.gputopo.agent.scan.Scan;
import dev.gputopo.agent.source.NoGpuRuntimeException;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.facts.ImexFacts;
import dev.gputopo.core.network.NetworkNode;
import dev.gputopo.core.probe.NcclRun;
import dev.gputopo.core.probe.NcclTrial;
import dev.gputopo.core.probe.PcieRateCheck;
import dev.gputopo.core.probe.Probe;
import dev.gputopo.core.probe.ProbeResult;
import dev.gputopo.core.probe.Verdict;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Pcie;
import dev.gputopo.core.topology.Vendor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Runs probes on this machine, for as long as its GPUs are idle. A run throws {@link
 * GpuBusyException} before, during or after its tests, and then there is no finding.
 */
public final class Prober {
  private static final Duration BETWEEN_KUBELET_CHECKS = Duration.ofMillis(300);

  /** For this long, the driver may still show a probe's own process and load. */
  private static final Duration DRIVER_LAG = Duration.ofSeconds(2);

  /**
   * Which of the copy probes to run.
   *
   * @param devices GPUs by index; an empty list means all
   */
  public record Request(List<Probe> probes, List<Integer> devices, boolean sweep) {}

  /** The findings, and the machine as it was before them. */
  public record Outcome(Scan scan, List<ProbeResult> findings) {}

  /** The all-reduce's trials, and the machine as it was before them. */
  public record NcclOutcome(Scan scan, NcclRun run) {}

  private record IdleGpus(Scan scan, List<Gpu> gpus) {}

  private final LocalTopologySource machine;
  private final Optional<IdleCheck> idle;
  private final Map<String, String> environment;
  private final ChildRunner runner;
  private final Duration timeout;
  private long lastRunEnded = System.nanoTime() - DRIVER_LAG.toNanos();

  /**
   * Without an idle check, the probes run even while the GPUs are in use. The timeout is for each
   * step of a test.
   */
  public Prober(
      LocalTopologySource machine,
      Optional<IdleCheck> idle,
      Map<String, String> environment,
      Duration timeout) {
    this.machine = machine;
    this.idle = idle;
    this.environment = environment;
    this.timeout = timeout;
    runner = JavaChild.runner(environment, timeout);
  }

  public RuntimeLibrary findRuntime(Vendor vendor) throws InterruptedException {
    return new RuntimeLocator(machine.driverFiles(), runner, timeout).find(vendor);
  }

  public NcclRun.Library findNccl(RuntimeLibrary runtime, Optional<Path> given)
      throws InterruptedException {
    return new NcclLocator(machine.driverFiles(), environment, timeout).find(runtime, given, false);
  }

  /** This node's ranks for a test between nodes, and what the other nodes are told about it. */
  public record ReadyNode(NetworkNode node, NodeRanks ranks) {}

  public ReadyNode prepareForNetwork(String name, NcclRequest request) throws InterruptedException {
    IdleGpus chosen = chooseIdle(request.devices().isEmpty() ? visibleGpus() : request.devices());
    NodeTopology topology = chosen.scan().capture().topology();
    RuntimeLibrary runtime = findRuntime(topology.vendor());
    var ranks =
        new NodeRanks(
            runtime,
            new NcclLocator(machine.driverFiles(), environment, timeout)
                .find(runtime, request.library(), true),
            chosen.gpus().stream().map(gpu -> requireNonNull(gpu.busId())).toList(),
            environment,
            new Timeouts(timeout, request.startTimeout()),
            request.log());
    Optional<String> shortage =
        chosen.gpus().isEmpty()
            ? Optional.of("every GPU is lost or split into slices")
            : ranks.shortage();
    if (shortage.isPresent()) {
      throw new NoGpuRuntimeException(NoGpuRuntimeException.Kind.FAILED, shortage.get());
    }
    return new ReadyNode(
        NetworkNode.of(
            name,
            topology,
            chosen.gpus().stream().map(Gpu::index).toList(),
            !"0".equals(environment.get("NCCL_MNNVL_ENABLE"))),
        ranks);
  }

  /**
   * Returns the GPUs that {@code NVIDIA_VISIBLE_DEVICES} names, or an empty list for all. A
   * privileged container sees every GPU, and only this variable says which ones it was given.
   */
  private List<Integer> visibleGpus() throws InterruptedException {
    String given = environment.getOrDefault("NVIDIA_VISIBLE_DEVICES", "");
    if (!given.matches("GPU-.*|[\\d,]+")) {
      return List.of();
    }
    List<String> names = List.of(given.split(",", -1));
    List<Integer> found =
        machine.scan().uuids().entrySet().stream()
            .filter(
                gpu -> names.contains(gpu.getValue()) || names.contains(gpu.getKey().toString()))
            .map(Map.Entry::getKey)
            .sorted()
            .toList();
    // A container that sees only its own GPUs numbers them anew, so the host's indices do not fit.
    return given.startsWith("GPU-") || found.size() == names.size() ? found : List.of();
  }

  public Outcome run(Request request, BiConsumer<NodeTopology, ProbeResult> progress)
      throws InterruptedException {
    IdleGpus chosen = chooseIdle(request.devices());
    NodeTopology topology = chosen.scan().capture().topology();
    RuntimeLibrary library = findRuntime(topology.vendor());
    var options = new ProbeChild.Options(request.sweep(), hasImexChannel(topology));
    var findings = new ArrayList<ProbeResult>();
    Runnable yieldToWork = yieldToWork(chosen);
    for (Probe probe : request.probes()) {
      new ProbeRun(
              probe,
              tests(probe, topology.vendor(), chosen.gpus()),
              yieldToWork,
              measured -> {
                findings.add(
                    probe.has(Probe.Trait.PCIE_LINK) && measured.verdict() == Verdict.VERIFIED
                        ? withLinkUnderLoad(measured)
                        : measured);
                progress.accept(topology, findings.getLast());
              })
          .run(runner, batch -> ProbeChild.command(library, probe, options, batch), timeout);
    }
    finish(chosen, findings.stream().anyMatch(finding -> finding.verdict() == Verdict.BROKEN));
    return new Outcome(chosen.scan(), findings);
  }

  public NcclOutcome runNccl(NcclRequest request, BiConsumer<NodeTopology, NcclTrial> progress)
      throws InterruptedException {
    IdleGpus chosen = chooseIdle(request.devices());
    if (request.ranksOnOneGpu() > 1 && chosen.gpus().size() > 1) {
      throw new BadInputException("--ranks is for one GPU; name it with --device");
    }
    NodeTopology topology = chosen.scan().capture().topology();
    RuntimeLibrary runtime = findRuntime(topology.vendor());
    NcclRun run =
        NcclProbe.run(
            new NcclProbe.Launcher(
                runtime,
                findNccl(runtime, request.library()),
                environment,
                timeout,
                yieldToWork(chosen)),
            request,
            topology,
            chosen.gpus().stream().map(Gpu::index).toList(),
            trial -> progress.accept(topology, trial));
    finish(chosen, !run.broken().isEmpty());
    return new NcclOutcome(chosen.scan(), run);
  }

  /**
   * Throws if the kubelet has given a GPU to a pod. This is the cheapest idle check, which matters
   * on a node that stays busy for months.
   */
  void refuseAllocated(Scan scan) {
    idle.ifPresent(check -> check.refuseAllocated(scan, scan.capture().topology().gpus()));
  }

  private IdleGpus chooseIdle(List<Integer> devices) throws InterruptedException {
    boolean followsOwnRun = System.nanoTime() - lastRunEnded < DRIVER_LAG.toNanos();
    try {
      return checkIdle(devices);
    } catch (GpuBusyException e) {
      if (!followsOwnRun) {
        throw e;
      }
      Thread.sleep(DRIVER_LAG);
      return checkIdle(devices);
    }
  }

  private IdleGpus checkIdle(List<Integer> devices) throws InterruptedException {
    Scan scan = machine.scanWithUsage();
    List<Gpu> gpus = choose(scan.capture().topology(), devices);
    idle.ifPresent(
        check -> {
          check.refuseHolders(scan, gpus);
          check.refuseLoad(scan, gpus);
        });
    return new IdleGpus(scan, gpus);
  }

  private Runnable yieldToWork(IdleGpus chosen) {
    return new RateLimitedAction(
        BETWEEN_KUBELET_CHECKS,
        () -> idle.ifPresent(check -> check.refuseAllocated(chosen.scan(), chosen.gpus())));
  }

  /**
   * Throws if other work has started during the run, as it has spoilt the figures. The check is
   * skipped after a fault, as a process on the driver's list may then be the probe's own.
   */
  private void finish(IdleGpus chosen, boolean foundFault) throws InterruptedException {
    if (idle.isPresent() && !foundFault) {
      try {
        idle.get().refuseHolders(machine.scanWithUsage(), chosen.gpus());
      } catch (GpuBusyException e) {
        Thread.sleep(DRIVER_LAG);
        idle.get().refuseHolders(machine.scanWithUsage(), chosen.gpus());
      }
    }
    lastRunEnded = System.nanoTime();
  }

  /** Reads the PCIe link now, while the child still copies. */
  private ProbeResult withLinkUnderLoad(ProbeResult measured) throws InterruptedException {
    Stream<Gpu> gpus =
        Optional.ofNullable(machine.scan().found()).stream()
            .flatMap(capture -> capture.topology().gpus().stream());
    return PcieRateCheck.judge(
        measured,
        gpus.filter(gpu -> measured.busIds().getFirst().equals(gpu.busId()))
            .flatMap(gpu -> Stream.ofNullable(gpu.pcie()))
            .findAny()
            .orElse(Pcie.UNKNOWN));
  }

  /**
   * Returns whether this process can use an IMEX channel. A container that has GPUs needs a channel
   * in its own /dev, and cannot use the host's.
   */
  private static boolean hasImexChannel(NodeTopology machine) {
    String[] own = Path.of("/dev", ImexFacts.CHANNEL_DEVICE).toFile().list();
    return !machine.imexChannels().isEmpty()
        && (Files.notExists(Path.of("/dev/nvidiactl")) || (own != null && own.length > 0));
  }

  private static Deque<List<String>> tests(Probe probe, Vendor vendor, List<Gpu> gpus) {
    List<String> busIds =
        probe.has(Probe.Trait.IMEX_CHANNEL) && vendor == Vendor.AMD
            ? List.of()
            : gpus.stream().map(gpu -> requireNonNull(gpu.busId())).toList();
    return busIds.stream()
        .flatMap(
            from ->
                probe.has(Probe.Trait.PAIRS)
                    ? busIds.stream().filter(to -> !to.equals(from)).map(to -> List.of(from, to))
                    : Stream.of(List.of(from)))
        .collect(Collectors.toCollection(ArrayDeque::new));
  }

  private static List<Gpu> choose(NodeTopology machine, List<Integer> devices) {
    List<Gpu> whole =
        machine.gpus().stream()
            .filter(gpu -> !gpu.lost() && !gpu.mig() && gpu.busId() != null)
            .toList();
    for (int device : devices) {
      if (whole.stream().noneMatch(gpu -> gpu.index() == device)) {
        throw new BadInputException(
            device >= 0 && device < machine.gpus().size()
                ? "GPU%d cannot be probed: it is lost, split into slices, or has no known address"
                    .formatted(device)
                : "there is no GPU %d; they are numbered 0 to %d"
                    .formatted(device, machine.gpus().size() - 1));
      }
    }
    return whole.stream()
        .filter(gpu -> devices.isEmpty() || devices.contains(gpu.index()))
        .toList();
  }
}
