package dev.gputopo.cli.command;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.gputopo.agent.probe.GpuBusyException;
import dev.gputopo.agent.probe.Prober;
import dev.gputopo.agent.probe.nccl.NodeRanks;
import dev.gputopo.agent.probe.nccl.Timeouts;
import dev.gputopo.agent.probe.network.Coordinator;
import dev.gputopo.agent.probe.network.Rendezvous;
import dev.gputopo.agent.probe.network.Worker;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.agent.source.NoGpuRuntimeException;
import dev.gputopo.cli.manifest.ManifestFiles;
import dev.gputopo.cli.network.ModelPod;
import dev.gputopo.cli.network.OwnFiles;
import dev.gputopo.cli.network.ProbeJob;
import dev.gputopo.cli.network.ProbeManifests;
import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.cli.option.Inputs;
import dev.gputopo.cli.option.LabelSelectors;
import dev.gputopo.cli.view.NetworkReport;
import dev.gputopo.cli.view.YamlText;
import dev.gputopo.cli.view.text.NetworkText;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.probe.Probe;
import dev.gputopo.core.probe.Verdict;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * Holds the options of {@code probe network}, and either runs one node of a test or creates a Job
 * that runs all of them.
 */
final class NetworkProbe {
  @Option(
      names = "--nodes",
      paramLabel = "N",
      description = "For network: how many nodes take part.")
  @Nullable Integer nodes;

  @Option(
      names = "--rendezvous",
      paramLabel = "HOST:PORT",
      description =
          "For network: where node 0 listens. Every node needs the same GPUTOPO_PROBE_TOKEN.")
  @Nullable String rendezvous;

  @Option(
      names = "--node-rank",
      paramLabel = "I",
      description = "With --rendezvous: this node's number, from 0. Node 0 prints the result.")
  @Nullable Integer rank;

  @Option(
      names = "--like",
      paramLabel = "POD",
      description = "For network: run the test as a Job whose pods are shaped like this one.")
  @Nullable String like;

  @Option(
      names = {"-f", "--filename"},
      paramLabel = "MANIFEST",
      description = "In place of --like: shape them like this file's first pod with GPUs.")
  @Nullable String manifest;

  @Option(
      names = {"-l", "--selector"},
      paramLabel = "SELECTOR",
      description = "With --like or -f: only the nodes with these labels.")
  String selector = "";

  @Option(
      names = "--image",
      paramLabel = "IMAGE",
      description = "With --like or -f: gputopo's image. Default: that of the cluster's agents.")
  @Nullable String image;

  @Option(names = "--dry-run", description = "With --like or -f: only print the manifests.")
  boolean dryRun;

  @Option(
      names = "--size",
      paramLabel = "MIB",
      description =
          "For network: the size of the all-reduce. Default: 256 with RDMA or a clique, else 64.")
  @Nullable Integer mib;

  /** The Job's init container passes this option to copy gputopo into a shared volume. */
  @Option(names = "--copy-to", hidden = true)
  @Nullable String copyTo;

  /**
   * The Job's pods pass this option, so that node 0 prints its progress and then the report as one
   * line.
   */
  @Option(names = "--in-job", hidden = true)
  boolean inJob;

  boolean isAskedFor() {
    return isForAJob() || Stream.of(nodes, rendezvous, rank, mib).anyMatch(Objects::nonNull);
  }

  /** Returns the exit code. */
  int run(ProbeCommand command) throws InterruptedException, IOException {
    if (copyTo != null) {
      OwnFiles.copyTo(Inputs.path(copyTo));
      return 0;
    }
    int count = checkOptions(command);
    var timeouts = new Timeouts(command.machine.timeout(), command.startTimeout());
    Verdict verdict =
        rendezvous == null
            ? asJob(command, count, timeouts)
            : asNode(
                command,
                new Rendezvous(
                    Inputs.address("--rendezvous", rendezvous, Rendezvous.DEFAULT_PORT),
                    count,
                    command.main.environment.getOrDefault(Rendezvous.TOKEN_VARIABLE, "").strip(),
                    timeouts),
                requireNonNull(rank));
    return verdict.isFailure() ? ExceptionHandler.FAILED : 0;
  }

  private boolean isForAJob() {
    return like != null || manifest != null || image != null || dryRun || !selector.isEmpty();
  }

  private int checkOptions(ProbeCommand command) {
    if (Stream.of(rendezvous, like, manifest).filter(Objects::nonNull).count() != 1) {
      throw new BadInputException(
          "the network probe takes one of --like POD, -f MANIFEST and --rendezvous HOST:PORT");
    }
    if (nodes == null || nodes < 2 || nodes > Rendezvous.MAX_NODES) {
      throw new BadInputException("--nodes must be from 2 to " + Rendezvous.MAX_NODES);
    }
    if (rendezvous == null ? rank != null || !command.devices.isEmpty() : isForAJob()) {
      throw new BadInputException(
          "--node-rank and --device go with --rendezvous; -l, --image and --dry-run go with --like"
              + " or -f");
    }
    if (rendezvous != null && (rank == null || rank < 0 || rank >= nodes)) {
      throw new BadInputException("--node-rank must be from 0 to " + (nodes - 1));
    }
    if (mib != null && (mib < 1 || mib > NodeRanks.MAX_MIB)) {
      throw new BadInputException("--size must be from 1 to " + NodeRanks.MAX_MIB);
    }
    return nodes;
  }

  private Verdict asNode(ProbeCommand command, Rendezvous meeting, int own)
      throws InterruptedException, IOException {
    String name =
        command.main.environment.getOrDefault(
            ProbeManifests.NODE_NAME_VARIABLE,
            HostRoot.read(Path.of("/proc/sys/kernel/hostname")).orElse(""));
    Prober.ReadyNode ready;
    try {
      ready =
          command
              .prober(command.machine.open(command.main))
              .prepareForNetwork(name, command.ncclRequest());
    } catch (NoGpuRuntimeException | GpuBusyException | BadInputException e) {
      if (own > 0) {
        Worker.excuse(meeting, own, name, String.valueOf(e.getMessage()));
      }
      throw e;
    }
    if (own > 0) {
      Verdict verdict = Worker.run(meeting, own, ready.node(), ready.ranks()::run);
      command.output.print(
          command.main.out,
          () -> "Result: %s. Node 0 has printed the details.\n".formatted(verdict.text()),
          () -> new TreeMap<>(Map.of("probe", Probe.NETWORK, "result", verdict)));
      return verdict;
    }
    try (var coordinator = new Coordinator(meeting, command::progress)) {
      coordinator.startOwnWorker(ready.node(), ready.ranks()::run);
      NetworkReport report = NetworkReport.of(coordinator.run(Optional.ofNullable(mib)));
      coordinator.finish(report.result());
      return print(command, report);
    }
  }

  private Verdict asJob(ProbeCommand command, int count, Timeouts timeouts)
      throws InterruptedException {
    CommandContext main = command.main;
    Consumer<String> warn = warning -> main.warn(List.of(warning));
    ArrayNode expressions = LabelSelectors.expressions(selector);
    List<String> options =
        Stream.of(
                "--timeout=" + timeouts.step().toSeconds(),
                "--start-timeout=" + timeouts.start().toSeconds(),
                mib == null ? "" : "--size=" + mib,
                command.library == null ? "" : "--library=" + command.library,
                command.ncclLog ? "--nccl-log" : "",
                command.force ? "--force" : "")
            .filter(option -> !option.isEmpty())
            .toList();
    Optional<ManifestFiles> file =
        Optional.ofNullable(manifest).map(path -> ManifestFiles.read(List.of(path), main.in));
    BiFunction<ModelPod, String, ProbeManifests> manifests =
        (model, ours) ->
            new ProbeManifests(
                model,
                new ProbeManifests.Request(count, expressions, ours, timeouts, options),
                warn);
    if (dryRun && file.isPresent()) {
      return print(
          command,
          manifests.apply(
              ModelPod.of(file.get(), main.cluster.namespace(null)),
              requireNonNullElse(image, ProbeManifests.defaultImage(CommandContext.version()))));
    }
    try (KubernetesClient client = main.cluster.client()) {
      String namespace = main.cluster.namespace(client.getNamespace());
      ModelPod model =
          file.map(input -> ModelPod.of(input, namespace))
              .orElseGet(() -> ModelPod.of(client, namespace, requireNonNull(like)));
      ProbeManifests all =
          manifests.apply(
              model.inCluster(client, warn),
              Optional.ofNullable(image)
                  .or(() -> ProbeJob.agentImage(client))
                  .orElseThrow(
                      () ->
                          new BadInputException(
                              "no agent's pod can be seen, so name gputopo's image with --image")));
      return dryRun
          ? print(command, all)
          : print(command, new ProbeJob(client, all, command::progress).run());
    }
  }

  private static Verdict print(ProbeCommand command, ProbeManifests manifests) {
    command.output.print(
        command.main.out,
        () ->
            manifests.all().stream()
                .map(object -> "---\n" + YamlText.of(object))
                .collect(joining()),
        () -> new TreeMap<>(Map.of("apiVersion", "v1", "kind", "List", "items", manifests.all())));
    return Verdict.NOT_TESTED;
  }

  private Verdict print(ProbeCommand command, NetworkReport report) {
    command.output.print(
        command.main.out,
        () ->
            inJob
                ? ProbeJob.RESULT + report.toLine() + "\n"
                : NetworkText.of(report, command.main.palette),
        () -> report);
    return report.result();
  }
}
