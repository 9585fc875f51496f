package dev.gputopo.agent.probe.nccl;

import static java.util.Objects.requireNonNull;

import dev.gputopo.agent.probe.child.NcclRank;
import dev.gputopo.agent.probe.child.RankCommand;
import dev.gputopo.agent.probe.child.RuntimeLibrary;
import dev.gputopo.core.probe.NcclPlan;
import dev.gputopo.core.probe.NcclRun;
import dev.gputopo.core.probe.NcclSearch;
import dev.gputopo.core.probe.NcclSearch.Outcome;
import dev.gputopo.core.probe.NcclTrial;
import dev.gputopo.core.probe.Verdict;
import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.NodeTopology;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * One run of the all-reduce probe. Each candidate gets fresh ranks, as NCCL reads its variables
 * once.
 */
public final class NcclProbe implements NcclSearch.Runner {
  /**
   * How the ranks are started and watched.
   *
   * @param yieldToWork called often; throws to end the probe
   */
  public record Launcher(
      RuntimeLibrary runtime,
      NcclRun.Library library,
      Map<String, String> environment,
      Duration timeout,
      Runnable yieldToWork) {}

  private final Launcher launcher;
  private final NcclRequest request;
  private final NcclPlan plan;
  private final Consumer<NcclTrial> progress;
  private final List<NcclTrial> trials = new ArrayList<>();

  /**
   * The trials so far, keyed by the GPU group and the setting's effect on it. A wider P2P level
   * often changes nothing for a pair, so the earlier trial is reused.
   */
  private final Map<List<?>, NcclTrial> measured = new HashMap<>();

  private boolean aborted;
  private boolean started;

  /**
   * The trials in which NCCL failed to start. They count against their settings only once NCCL has
   * started under another setting.
   */
  private final List<NcclTrial> failedStarts = new ArrayList<>();

  private NcclProbe(
      Launcher launcher, NcclRequest request, NcclPlan plan, Consumer<NcclTrial> progress) {
    this.launcher = launcher;
    this.request = request;
    this.plan = plan;
    this.progress = progress;
  }

  public static NcclRun run(
      Launcher launcher,
      NcclRequest request,
      NodeTopology node,
      List<Integer> gpus,
      Consumer<NcclTrial> progress)
      throws InterruptedException {
    var plan =
        new NcclPlan(
            node,
            gpus.size() == 1
                ? Collections.nCopies(request.ranksOnOneGpu(), gpus.getFirst())
                : gpus);
    var probe = new NcclProbe(launcher, request, plan, progress);
    if (!gpus.isEmpty()) {
      NcclSearch.run(plan, probe);
    }
    for (NcclTrial trial : probe.failedStarts) {
      probe.abort(
          trial.setting(),
          plan.gpus(),
          Verdict.NOT_TESTED,
          "NCCL does not start even with its safest setting: " + trial.why());
    }
    return new NcclRun(launcher.library(), "", List.copyOf(probe.trials), !probe.aborted);
  }

  @Override
  public void skip(NcclSetting setting, String why) {
    add(NcclTrial.unmeasured(setting, busIds(plan.gpus()), Verdict.NOT_TESTED, why));
  }

  @Override
  public boolean hasStarted() {
    return started;
  }

  /**
   * Tries a setting. A busy machine can look like a hang, so a hang counts only if new ranks hang
   * too.
   */
  @Override
  public Outcome run(NcclSetting setting) throws InterruptedException {
    Outcome outcome = run(setting, false);
    return outcome == Outcome.HUNG ? run(setting, true) : outcome;
  }

  private Outcome run(NcclSetting setting, boolean hasHung) throws InterruptedException {
    Optional<String> shortage = request.resources().shortage(plan.gpus().size());
    if (shortage.isPresent()) {
      return abort(setting, plan.gpus(), Verdict.NOT_TESTED, shortage.get());
    }
    var processes =
        new RankProcesses(
            new Timeouts(launcher.timeout(), request.startTimeout()),
            launcher.yieldToWork(),
            request.log());
    Outcome outcome;
    boolean ended;
    try {
      outcome = run(setting, processes, hasHung);
    } finally {
      ended = processes.end();
    }
    if (ended) {
      return outcome;
    }
    // The results so far stay valid, but more ranks would only get stuck too.
    skip(setting, "a rank is stuck in the driver, so no more settings are tried");
    return Outcome.ABORTED;
  }

  private Outcome run(NcclSetting setting, RankProcesses processes, boolean hasHung)
      throws InterruptedException {
    try {
      start(setting, processes);
    } catch (RankFailure e) {
      return ownTrouble(setting, plan.gpus(), "starting the ranks", e)
          .orElseGet(
              () -> abort(setting, plan.gpus(), Verdict.ERROR, e.describe("starting the ranks")));
    }
    for (List<Integer> group : plan.groups()) {
      List<?> effect =
          List.of(
              group,
              setting.p2p() == NcclSetting.P2p.DEFAULT
                  ? setting.p2p()
                  : plan.allowed(group, setting.p2p()),
              setting.nvlsOff() && plan.mayHaveNvls(group),
              setting.cuMemOff());
      var trial = new AllReduceTrial(processes, ranksOf(group));
      try {
        NcclTrial earlier = measured.get(effect);
        NcclTrial result =
            earlier != null
                ? earlier.under(setting)
                : trial.run(setting, busIds(group), request.largeBytes());
        measured.put(effect, result);
        noteStart();
        if (!trials.contains(result)) {
          add(result);
        }
      } catch (RankFailure e) {
        if (trial.hasConnected()) {
          noteStart();
        }
        boolean hung = e.kind == RankFailure.Kind.HUNG;
        Optional<Outcome> ownTrouble = ownTrouble(setting, group, trial.step(), e);
        if (ownTrouble.isEmpty() && (hasHung || !hung)) {
          var broken =
              new NcclTrial(
                  setting,
                  busIds(group),
                  Verdict.BROKEN,
                  e.describe(trial.step()),
                  processes.takeTransports(),
                  0,
                  0,
                  0);
          if (started) {
            add(broken);
          } else {
            failedStarts.add(broken);
          }
        }
        return ownTrouble.orElse(hung ? Outcome.HUNG : Outcome.FAILED);
      }
    }
    return Outcome.PASSED;
  }

  private void noteStart() {
    started = true;
    failedStarts.forEach(this::add);
    failedStarts.clear();
  }

  private void start(NcclSetting setting, RankProcesses processes)
      throws RankFailure, InterruptedException {
    Map<String, String> environment =
        RankEnvironment.of(launcher.environment(), setting, plan.node().vendor());
    List<Integer> ranks = ranksOf(plan.gpus());
    boolean shareOneGpu = Collections.frequency(plan.gpus(), plan.gpus().getFirst()) > 1;
    for (int rank : ranks) {
      processes.start(
          NcclRank.command(launcher.runtime()),
          shareOneGpu ? RankEnvironment.onOwnHost(environment, rank) : environment);
    }
    List<String> busIds = busIds(plan.gpus());
    processes.call(ranks, _ -> RankCommand.LOAD.line(launcher.library().path()));
    processes.call(ranks, rank -> RankCommand.OPEN.line(busIds.get(rank), request.largeBytes()));
    processes.call(ranks, _ -> RankCommand.IGNORE_FILES.line());
  }

  /** Ends the run if the failure is the probe's own. Returns empty if it is a fault of the node. */
  private Optional<Outcome> ownTrouble(
      NcclSetting setting, List<Integer> group, String step, RankFailure failure) {
    return failure
        .ownTrouble(step)
        .map(trouble -> abort(setting, group, trouble.verdict(), trouble.why()));
  }

  private Outcome abort(NcclSetting setting, List<Integer> group, Verdict verdict, String why) {
    aborted = true;
    add(NcclTrial.unmeasured(setting, busIds(group), verdict, why));
    return Outcome.ABORTED;
  }

  private void add(NcclTrial trial) {
    trials.add(trial);
    progress.accept(trial);
  }

  private List<Integer> ranksOf(List<Integer> group) {
    return IntStream.range(0, plan.gpus().size())
        .filter(rank -> group.contains(plan.gpus().get(rank)))
        .boxed()
        .toList();
  }

  private List<String> busIds(List<Integer> group) {
    return group.stream().map(gpu -> requireNonNull(plan.node().gpus().get(gpu).busId())).toList();
  }
}
