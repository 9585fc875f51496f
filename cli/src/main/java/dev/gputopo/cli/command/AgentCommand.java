package dev.gputopo.cli.command;

import static java.util.Objects.requireNonNull;

import dev.gputopo.agent.NodeAgent;
import dev.gputopo.agent.TopologyReconciler;
import dev.gputopo.agent.fault.FaultMonitor;
import dev.gputopo.agent.health.AgentMetrics;
import dev.gputopo.agent.health.Health;
import dev.gputopo.agent.kubelet.InventoryListener;
import dev.gputopo.agent.probe.IdleCheck;
import dev.gputopo.agent.probe.ProbeScheduler;
import dev.gputopo.agent.probe.Prober;
import dev.gputopo.agent.probe.nccl.NcclRequest;
import dev.gputopo.agent.probe.nccl.Timeouts;
import dev.gputopo.agent.publish.ApiClient;
import dev.gputopo.agent.publish.DegradedTaint;
import dev.gputopo.agent.publish.DriverUpgrade;
import dev.gputopo.agent.publish.FeatureFile;
import dev.gputopo.agent.publish.NodeClient;
import dev.gputopo.agent.publish.Publishers;
import dev.gputopo.agent.publish.StartupTaint;
import dev.gputopo.agent.scan.LocalTopologySource;
import dev.gputopo.agent.scan.ProbeStep;
import dev.gputopo.agent.scan.TopologySource;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.cli.option.FromOption;
import dev.gputopo.cli.option.IdleOptions;
import dev.gputopo.cli.option.Inputs;
import dev.gputopo.cli.option.KubeletOptions;
import dev.gputopo.cli.option.NcclOptions;
import dev.gputopo.cli.option.ServiceOptions;
import dev.gputopo.cli.service.HeapTrimmer;
import dev.gputopo.cli.service.StatusServer;
import dev.gputopo.core.BadInputException;
import dev.gputopo.operator.kube.Names;
import io.fabric8.kubernetes.client.Config;
import java.net.InetSocketAddress;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "agent",
    description = "Publish a machine's topology on its Node, in the cluster of KUBECONFIG.",
    footer = {"  gputopo agent --node gpu1", "  gputopo agent --node gpu1 --from topo.txt --once"})
public final class AgentCommand implements Callable<Integer> {
  private static final Logger LOG = LoggerFactory.getLogger(AgentCommand.class);

  /**
   * This many steps of one round can each time out: a few calls of NVML, six runs of nvidia-smi and
   * five reads of the kernel.
   */
  private static final int TIMEOUTS_IN_A_ROUND = 12;

  private static final int TIMEOUTS_IN_THE_PROBES = 24;

  private static final Duration API_CALLS_IN_A_ROUND = Duration.ofMinutes(5);

  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @Option(
      names = "--node",
      paramLabel = "NAME",
      description = "The Node to label. Required, unless --feature-file is given.")
  @Nullable String node;

  @Mixin FromOption from = new FromOption();

  @Option(names = "--once", description = "Publish and exit.")
  boolean once;

  @Option(
      names = "--interval",
      paramLabel = "SECONDS",
      description = "Time between two scans. Default: ${DEFAULT-VALUE}.")
  int intervalSeconds = 60;

  @Option(
      names = "--withdraw-after",
      paramLabel = "SECONDS",
      description = "How long the labels stay while scans fail. Default: ${DEFAULT-VALUE}.")
  int withdrawAfterSeconds = 600;

  @Option(
      names = "--feature-file",
      paramLabel = "FILE",
      description = "Write the labels to this Node Feature Discovery file, not to the Node.")
  @Nullable String featureFile;

  @Option(
      names = "--startup-taint",
      paramLabel = "KEY",
      description = "Remove the Node's taint with this key once the topology is published.")
  @Nullable String startupTaint;

  @Option(
      names = "--degraded-taint",
      paramLabel = "EFFECT",
      description =
          "Taint the Node with gputopo.dev/degraded while it is degraded: PreferNoSchedule or"
              + " NoSchedule.")
  DegradedTaint.@Nullable Effect degradedTaint;

  @Option(
      names = "--probe",
      description =
          "Probe the GPUs when they are idle: once for each boot and driver, and on request.")
  boolean probe;

  @Mixin NcclOptions nccl = new NcclOptions();

  @Mixin IdleOptions idle = new IdleOptions();

  @Mixin KubeletOptions kubelet = new KubeletOptions();

  @Mixin ServiceOptions service = new ServiceOptions();

  @Override
  public Integer call() throws InterruptedException {
    checkOptions();
    Optional<NcclRequest> ncclRequest = nccl.request(probe);
    IdleCheck idleCheck = idle.check(from.machine.root(), true);
    Duration interval = Inputs.seconds("--interval", intervalSeconds, 1, Integer.MAX_VALUE);
    Duration withdrawAfter =
        Inputs.seconds("--withdraw-after", withdrawAfterSeconds, 0, Integer.MAX_VALUE);
    Optional<String> name = Optional.ofNullable(node).map(Names::node);
    Optional<String> taint = Optional.ofNullable(startupTaint).map(StartupTaint::checkKey);
    Optional<FeatureFile> file =
        Optional.ofNullable(featureFile).map(Inputs::path).map(FeatureFile::new);
    Optional<InetSocketAddress> address = service.address();
    TopologySource source = from.source(main);
    if (source instanceof LocalTopologySource here) {
      here.keepLastGoodReadings(withdrawAfter, System::nanoTime);
      if (!once) {
        here.prepareForManyScans();
      }
    }
    if (from.path != null) {
      // Scan once now, so that a bad --from file fails the command and is not retried like an
      // outage.
      source.scan();
    }
    service.configureLogging();
    var metrics = new AgentMetrics();
    var health = new Health(longestRound(interval, ncclRequest.isPresent()), System::nanoTime);
    try (ApiClient api = name.isEmpty() ? null : connect();
        StatusServer server =
            address
                .map(
                    where ->
                        new StatusServer(
                            where, health::whyNotAlive, health::whyNotReady, metrics.registry()))
                .orElse(null)) {
      if (server != null) {
        LOG.atInfo().addKeyValue("port", server.port()).log("listening");
      }
      Optional<NodeClient> own = name.map(found -> new NodeClient(requireNonNull(api), found));
      var reconciler =
          new TopologyReconciler(
              Publishers.of(own, file, taint, Optional.ofNullable(degradedTaint)),
              metrics,
              withdrawAfter,
              System::nanoTime);
      ProbeStep probes =
          probe && source instanceof LocalTopologySource here
              ? new ProbeScheduler(
                  here,
                  new Prober(
                      here, Optional.of(idleCheck), main.environment, from.machine.timeout()),
                  ncclRequest,
                  own.orElseThrow(),
                  metrics,
                  System::nanoTime)
              : ProbeStep.NONE;
      List<InventoryListener> listeners =
          once || own.isEmpty()
              ? List.of()
              : kubelet.start(
                  new HostRoot(from.machine.root()),
                  idleCheck.kubelet(),
                  own.get(),
                  metrics.allocation());

      try (var agent =
          new NodeAgent(
              new DriverUpgrade(own.filter(_ -> from.path == null), System::nanoTime),
              source,
              probes,
              reconciler,
              !once && source instanceof LocalTopologySource here
                  ? new FaultMonitor(here, own, metrics.faults(), Clock.systemUTC())
                  : _ -> {},
              listeners,
              metrics,
              health)) {

        if (once) {
          agent.publishOnce();
        } else {
          HeapTrimmer.start();
          agent.run(interval);
        }
      }
    }
    return 0;
  }

  private void checkOptions() {
    if (node == null && (featureFile == null || startupTaint != null || degradedTaint != null)) {
      throw new BadInputException("Missing required option: '--node=NAME'");
    }
    if (kubelet.plugin(from.machine.root()).isPresent()
        && (node == null || once || from.path != null)) {
      throw new BadInputException(
          "--device-plugin needs --node, and goes with neither --once nor --from");
    }
    if (probe && (node == null || from.path != null)) {
      throw new BadInputException("--probe needs --node, and does not go with --from");
    }
  }

  /**
   * Returns the longest time that a round may take. After that it counts as hung, and the liveness
   * check fails.
   */
  private Duration longestRound(Duration interval, boolean probesNccl) {
    int timeouts =
        TIMEOUTS_IN_A_ROUND
            + (probe ? TIMEOUTS_IN_THE_PROBES : 0)
            + (probesNccl ? TIMEOUTS_IN_THE_PROBES : 0);
    return interval
        .plus(from.machine.timeout().multipliedBy(timeouts))
        .plus(API_CALLS_IN_A_ROUND)
        .plusSeconds(
            probesNccl ? (long) TIMEOUTS_IN_THE_PROBES * Timeouts.DEFAULT_START_SECONDS : 0);
  }

  private ApiClient connect() {
    Config config = main.cluster.config();
    if (!once) {
      // fabric8 would retry at the same times on every node. The agent spreads its own retries out.
      config.setRequestRetryBackoffLimit(0);
    }
    return ApiClient.connect(config);
  }
}
