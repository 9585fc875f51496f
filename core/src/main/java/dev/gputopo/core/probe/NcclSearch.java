package dev.gputopo.core.probe;

import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.NcclSetting.P2p;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.Vendor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Decides which setting to try next, from the safest to the boldest. */
public final class NcclSearch {
  /**
   * The search stops after this many hangs. Each takes a whole time-out, and may leave a GPU in a
   * worse state.
   */
  static final int MAX_HANGS = 5;

  /** How one candidate ended. */
  public enum Outcome {
    PASSED,
    FAILED,
    HUNG,
    /** The probe cannot go on, so no more candidates are tried. */
    ABORTED
  }

  /** Runs the candidates. */
  public interface Runner {
    Outcome run(NcclSetting setting) throws InterruptedException;

    void skip(NcclSetting setting, String why);

    /** Whether NCCL has connected its ranks under any setting so far. */
    boolean hasStarted();
  }

  private final NcclPlan plan;
  private final Runner runner;
  private final Map<NcclSetting, Outcome> outcomes = new HashMap<>();
  private int hangs;

  private NcclSearch(NcclPlan plan, Runner runner) {
    this.plan = plan;
    this.runner = runner;
  }

  public static void run(NcclPlan plan, Runner runner) throws InterruptedException {
    new NcclSearch(plan, runner).run();
  }

  private static final NcclSetting NO_WORKAROUND = NcclSetting.of(P2p.DEFAULT);

  private void run() throws InterruptedException {
    NcclSetting first = plan.candidate(plan.candidates().getFirst(), NO_WORKAROUND);
    // If NCCL cannot start under the safest setting, the fault is not in P2P. The search then
    // stops, because each start may take minutes.
    if (!attempt(first) && !runner.hasStarted() && !first.equals(plan.safest())) {
      attempt(plan.safest());
    }
    if (!runner.hasStarted()) {
      return;
    }
    tryLevels(NO_WORKAROUND);
    if (outcomes.get(NO_WORKAROUND) == Outcome.PASSED) {
      return;
    }
    // Workarounds are also tried with P2P off, so that one can be found on a node whose P2P has a
    // separate fault.
    for (P2p p2p : List.of(P2p.DEFAULT, P2p.OFF)) {
      for (NcclSetting workaround : workarounds(p2p)) {
        if (failed(plan.candidate(p2p, NO_WORKAROUND))
            && attempt(plan.candidate(p2p, workaround))) {
          tryLevels(workaround);
          return;
        }
      }
    }
  }

  /** Tries each P2P setting that has not passed yet, with the NVLS and cuMem of {@code base}. */
  private void tryLevels(NcclSetting base) throws InterruptedException {
    Optional<NcclSetting> failedLevel = Optional.empty();
    for (P2p p2p : plan.candidates()) {
      NcclSetting setting = plan.candidate(p2p, base);
      if (outcomes.containsKey(setting)
          || outcomes.get(plan.candidate(p2p, NO_WORKAROUND)) == Outcome.PASSED) {
        continue;
      }
      Optional<PairTable.Pair> broken = plan.brokenPair(p2p);
      if (broken.isPresent()) {
        skip(
            setting,
            "P2P between GPU%d and GPU%d failed the p2p probe"
                .formatted(broken.get().low(), broken.get().high()));
      } else if (p2p.isLevel() && failedLevel.isPresent()) {
        skip(
            setting,
            "it includes the P2P that failed with "
                + failedLevel.get().describe(plan.node().vendor()));
      } else if (!attempt(setting) && p2p.isLevel() && failed(setting)) {
        failedLevel = Optional.of(setting);
      }
    }
  }

  private List<NcclSetting> workarounds(P2p p2p) {
    var workarounds = new ArrayList<NcclSetting>();
    if (plan.node().vendor() == Vendor.NVIDIA) {
      workarounds.add(new NcclSetting(p2p, false, true));
      if (plan.mayHaveNvls()) {
        workarounds.addFirst(new NcclSetting(p2p, true, false));
        workarounds.add(new NcclSetting(p2p, true, true));
      }
    }
    return workarounds;
  }

  private boolean attempt(NcclSetting setting) throws InterruptedException {
    if (outcomes.containsKey(setting)) {
      return outcomes.get(setting) == Outcome.PASSED;
    }
    if (hangs >= MAX_HANGS || isAborted()) {
      skip(setting, MAX_HANGS + " settings before it hung");
      return false;
    }
    Outcome outcome = runner.run(setting);
    outcomes.put(setting, outcome);
    hangs += outcome == Outcome.HUNG ? 1 : 0;
    return outcome == Outcome.PASSED;
  }

  private void skip(NcclSetting setting, String why) {
    if (!isAborted()) {
      runner.skip(setting, why);
    }
  }

  private boolean isAborted() {
    return outcomes.containsValue(Outcome.ABORTED);
  }

  private boolean failed(NcclSetting setting) {
    Outcome outcome = outcomes.get(setting);
    return outcome == Outcome.FAILED || outcome == Outcome.HUNG;
  }
}
