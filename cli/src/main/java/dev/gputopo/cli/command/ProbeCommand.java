package dev.gputopo.cli.command;

import static java.util.Objects.requireNonNull;

import dev.gputopo.agent.probe.Prober;
import dev.gputopo.agent.probe.child.RuntimeLibrary;
import dev.gputopo.agent.probe.nccl.NcclRequest;
import dev.gputopo.agent.probe.nccl.Timeouts;
import dev.gputopo.agent.scan.LocalTopologySource;
import dev.gputopo.agent.source.ProbeStore;
import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.cli.option.IdleOptions;
import dev.gputopo.cli.option.Inputs;
import dev.gputopo.cli.option.MachineOptions;
import dev.gputopo.cli.option.NcclOptions;
import dev.gputopo.cli.option.OutputOption;
import dev.gputopo.cli.view.NcclReport;
import dev.gputopo.cli.view.ProbeReport;
import dev.gputopo.cli.view.text.NcclText;
import dev.gputopo.cli.view.text.ProbeText;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.facts.ProbeRecord;
import dev.gputopo.core.probe.NcclRun;
import dev.gputopo.core.probe.Probe;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Vendor;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "probe",
    description =
        "Move data to find out whether PCIe, P2P, IMEX, NCCL or the network between nodes works."
            + " Only idle GPUs are probed.",
    footer = {
      "  gputopo probe p2p",
      "  gputopo probe pcie --device 0 --sweep",
      "  gputopo probe nccl --library /path/to/libnccl.so.2",
      "  gputopo probe network --like train-0 --nodes 8",
      "  gputopo probe network --rendezvous gpu1:29777 --nodes 2 --node-rank 0"
    })
public final class ProbeCommand implements Callable<Integer> {
  private static final int MAX_RANKS = 8;

  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @Parameters(
      arity = "0..1",
      paramLabel = "PROBE",
      description = "pcie, p2p, imex, nccl or network.")
  @Nullable Probe probe;

  @Option(
      names = "--device",
      paramLabel = "N",
      split = ",",
      description = "Only these GPUs. Default: all that are not split into slices.")
  List<Integer> devices = new ArrayList<>();

  @Option(names = "--sweep", description = "For pcie: time transfers from 4 KiB to 256 MiB.")
  boolean sweep;

  @Option(
      names = "--library",
      paramLabel = "PATH",
      description =
          "For nccl and network: the libnccl.so.2 or RCCL to test. Default: search the usual"
              + " places.")
  @Nullable String library;

  @Option(
      names = "--ranks",
      paramLabel = "N",
      description = "For nccl on one GPU: run this many ranks on it, joined by sockets.")
  int ranks = 1;

  @Option(
      names = "--start-timeout",
      paramLabel = "SECONDS",
      description =
          "For nccl and network: how long NCCL's start, or the wait for nodes, may take. Default:"
              + " ${DEFAULT-VALUE}.")
  int startTimeoutSeconds = Timeouts.DEFAULT_START_SECONDS;

  @Option(
      names = "--nccl-log",
      description = "For nccl and network: print NCCL's own log to stderr.")
  boolean ncclLog;

  @Option(names = "--check", description = "Only test that the libraries load.")
  boolean check;

  @Option(
      names = "--force",
      description = "Probe even a GPU that is in use. The findings are then not kept.")
  boolean force;

  @Mixin NetworkProbe network = new NetworkProbe();
  @Mixin IdleOptions idle = new IdleOptions();
  @Mixin MachineOptions machine = new MachineOptions();
  @Mixin OutputOption output = new OutputOption();

  @Override
  public Integer call() throws InterruptedException, IOException {
    checkOptions();
    if (probe == Probe.NETWORK && !check) {
      return network.run(this);
    }
    LocalTopologySource here = machine.open(main);
    Prober prober = prober(here);
    if (check) {
      checkLibraries(prober, here.scan().capture().topology().vendor());
      return 0;
    }
    boolean failed =
        probe == Probe.NCCL
            ? runNccl(prober, here.probeStore())
            : runCopies(requireNonNull(probe), prober, here.probeStore());
    return failed ? ExceptionHandler.FAILED : 0;
  }

  Prober prober(LocalTopologySource here) {
    return new Prober(
        here,
        Optional.of(idle.check(machine.root(), false)).filter(_ -> !force),
        main.environment,
        machine.timeout());
  }

  Duration startTimeout() {
    return Inputs.seconds("--start-timeout", startTimeoutSeconds, 1, 3600);
  }

  NcclRequest ncclRequest() {
    return NcclRequest.of(
        NcclOptions.library(library),
        devices,
        ranks,
        startTimeout(),
        ncclLog ? this::printError : _ -> {});
  }

  private boolean has(Probe.Trait trait) {
    return probe != null && probe.has(trait);
  }

  private void checkOptions() {
    if (probe == null && !check) {
      throw new BadInputException("name a probe: pcie, p2p, imex, nccl or network");
    }
    if (sweep && !has(Probe.Trait.PCIE_LINK)) {
      throw new BadInputException("--sweep is for the pcie probe");
    }
    if ((ranks != 1 || ((library != null || ncclLog) && probe != Probe.NETWORK))
        && probe != Probe.NCCL) {
      throw new BadInputException("--library, --ranks and --nccl-log are for the nccl probe");
    }
    if (network.isAskedFor() && probe != Probe.NETWORK) {
      throw new BadInputException(
          "--nodes and the options that go with it are for the network probe");
    }
    if (ranks < 1 || ranks > MAX_RANKS) {
      throw new BadInputException("--ranks must be from 1 to " + MAX_RANKS);
    }
  }

  private void checkLibraries(Prober prober, Vendor vendor) throws InterruptedException {
    RuntimeLibrary runtime = prober.findRuntime(vendor);
    var found = new LinkedHashMap<>(Map.of("runtime", runtime.file()));
    var text = new StringBuilder(runtime.file() + " loads and starts.\n");
    if (has(Probe.Trait.ALL_REDUCE)) {
      NcclRun.Library nccl = prober.findNccl(runtime, NcclOptions.library(library));
      found.put("library", nccl.path());
      found.put("version", nccl.version());
      text.append("NCCL %s loads, from %s.\n".formatted(nccl.version(), nccl.path()));
    }
    output.print(main.out, text::toString, () -> found);
  }

  /** Runs a copy probe and returns whether a test failed, as {@link #runNccl} does for NCCL. */
  private boolean runCopies(Probe probe, Prober prober, ProbeStore store)
      throws InterruptedException {
    Prober.Outcome outcome =
        prober.run(
            new Prober.Request(List.of(probe), devices, sweep),
            (topology, finding) -> progress(finding.describe(topology)));
    ProbeReport report =
        ProbeReport.of(probe, outcome.scan().capture().topology(), outcome.findings());
    output.print(main.out, () -> ProbeText.of(probe, report), () -> report);
    if (!outcome.findings().isEmpty()) {
      keep(store, outcome.scan().stamp(), stored -> stored.with(outcome.findings()));
    }
    return outcome.findings().stream().anyMatch(finding -> finding.verdict().isFailure());
  }

  private boolean runNccl(Prober prober, ProbeStore store) throws InterruptedException {
    Prober.NcclOutcome outcome =
        prober.runNccl(ncclRequest(), (topology, trial) -> progress(trial.describe(topology)));
    NodeTopology topology = outcome.scan().capture().topology();
    NcclReport report = NcclReport.of(topology, outcome.run());
    output.print(main.out, () -> NcclText.of(report, topology.vendor()), () -> report);
    // A run on only some GPUs chooses no setting, so it must not replace a stored run that chose
    // one.
    if (report.allReduce() != null) {
      keep(store, outcome.scan().stamp(), stored -> stored.with(outcome.run()));
    }
    return outcome.run().verdict().isFailure();
  }

  void progress(String line) {
    if (output.format == OutputOption.Format.TEXT) {
      printError(line);
    }
  }

  private void printError(String line) {
    main.err.println(line);
    main.err.flush();
  }

  private void keep(ProbeStore store, String stamp, UnaryOperator<ProbeRecord> update) {
    if (force) {
      return;
    }
    if (store.belongsToLargerMachine(stamp)) {
      warnNotKept("%s holds those of a machine with more GPUs".formatted(store.directory()));
      return;
    }
    try {
      store.write(update.apply(store.read(stamp)));
    } catch (IOException e) {
      warnNotKept(store.directory() + " cannot be written");
    }
  }

  private void warnNotKept(String why) {
    main.warn(
        List.of("the findings are not kept, as " + why + "; --state-dir names another place"));
  }
}
