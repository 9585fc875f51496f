package dev.gputopo.core.probe;

import dev.gputopo.core.topology.AllReduce;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.NcclSetting.P2p;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.ModeChoice;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.core.tuning.P2pTrust;
import dev.gputopo.core.tuning.TuningRules;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Picks the fastest setting that gave correct values. The tuning table's setting stays unless
 * another is faster with the large message and slower at no size, because an engine's decoding
 * sends small messages.
 */
public final class AllReduceSelector {
  /** A rate must be this many times another to count as faster. */
  static final double NOISE = 1.1;

  private static final TuningRules TABLE = new TuningRules(P2pTrust.VERIFIED, null, "");
  private static final ModeChoice AUTO = new ModeChoice(Mode.AUTO, "");

  private final List<NcclTrial> trials;
  private final NcclPlan plan;

  /** The settings that passed on every group, safest first, with their trial on each. */
  private final Map<NcclSetting, Map<List<String>, NcclTrial>> passed = new LinkedHashMap<>();

  private AllReduceSelector(NodeTopology node, List<NcclTrial> trials, int groups) {
    this.trials = trials;
    plan = new NcclPlan(node, node.gpus().stream().map(Gpu::index).toList());
    trials.stream()
        .filter(trial -> trial.verdict() == Verdict.VERIFIED)
        // The P2P probe may have found a fault after the trial ran.
        .filter(trial -> plan.brokenPair(trial.setting().p2p()).isEmpty())
        .forEach(
            trial ->
                passed
                    .computeIfAbsent(trial.setting(), _ -> new LinkedHashMap<>())
                    .put(trial.busIds(), trial));
    passed.values().removeIf(byGroup -> byGroup.size() < groups);
  }

  /**
   * Chooses the winners from the trials. Returns empty for one GPU, or if no tested group holds all
   * of the node's GPUs. In a container with only some of the host's GPUs, the smallest group that
   * holds them is used.
   */
  public static Optional<AllReduce> select(NodeTopology node, List<NcclTrial> trials) {
    List<String> visible = node.gpus().stream().map(gpu -> String.valueOf(gpu.busId())).toList();
    List<List<String>> groups = trials.stream().map(NcclTrial::busIds).distinct().toList();
    Optional<List<String>> all =
        groups.stream()
            .filter(group -> visible.size() > 1 && group.containsAll(visible))
            .min(Comparator.comparingInt(List::size));
    var selector = new AllReduceSelector(node, trials, groups.size());
    List<NcclSetting> ruledOut =
        trials.stream()
            .filter(trial -> trial.verdict() == Verdict.BROKEN)
            .map(NcclTrial::setting)
            .distinct()
            .toList();
    if (all.isEmpty() || (selector.passed.isEmpty() && ruledOut.isEmpty())) {
      return Optional.empty();
    }
    List<List<String>> smaller =
        groups.stream()
            .filter(group -> group.size() < visible.size() && visible.containsAll(group))
            .toList();
    List<Set<String>> meshes =
        node.graph().map(LinkGraph::meshes).orElse(List.of()).stream()
            .map(mesh -> Set.copyOf(mesh.stream().map(visible::get).toList()))
            .toList();
    List<List<String>> mesh =
        smaller.stream()
            .filter(group -> meshes.contains(Set.copyOf(group)))
            .max(Comparator.comparingInt(List::size))
            .stream()
            .toList();
    NodeShape shape = NodeShape.ofAnyVendor(node);
    return Optional.of(
        new AllReduce(
            selector.choose(List.of(all.get()), TABLE.decide(shape, visible.size(), AUTO).p2p()),
            selector.choose(mesh, P2p.NVL),
            selector.choose(
                smaller.stream().filter(group -> group.size() == 2).toList(),
                TABLE.decide(shape, 2, AUTO).p2p()),
            ruledOut));
  }

  /** Chooses one setting for a container that may get any one of the groups. */
  private AllReduce.@Nullable Result choose(List<List<String>> groups, P2p tableP2p) {
    if (groups.isEmpty() || passed.isEmpty()) {
      return null;
    }
    P2p tried = triedFor(tableP2p);
    // Where the table's level passed only without NVLS or cuMem, that is the setting to beat.
    NcclSetting baseline =
        passed.keySet().stream()
            .filter(setting -> setting.p2p() == tried)
            .findFirst()
            .orElse(NcclSetting.of(tried));
    boolean nvlinkWorks =
        plan.hasLinks()
            && tried != P2p.OFF
            && passed.keySet().stream().anyMatch(setting -> setting.p2p() != P2p.OFF);
    List<NcclSetting> contenders =
        passed.keySet().stream()
            .filter(setting -> setting.p2p() != P2p.OFF || !nvlinkWorks)
            .filter(setting -> setting.equals(baseline) || mayReplace(baseline, setting, groups))
            .toList();
    double best = Collections.max(contenders.stream().map(one -> meanRate(one, groups)).toList());
    // On a tie, min() keeps the first setting, which is the safest.
    NcclSetting winner =
        contenders.stream()
            .filter(setting -> meanRate(setting, groups) * NOISE >= best)
            .min(
                Comparator.comparing((NcclSetting setting) -> setting.p2p() != tried)
                    .thenComparing(setting -> setting.nvlsOff() || setting.cuMemOff()))
            .orElseThrow();
    NcclTrial shown = trial(winner, groupToShow(winner, baseline, groups));
    return new AllReduce.Result(
        winner.p2p() == tried
            ? new NcclSetting(tableP2p, winner.nvlsOff(), winner.cuMemOff())
            : winner,
        NcclSetting.of(tableP2p),
        shown.gbytes(),
        bestRate(shown, true),
        bestRate(shown, false),
        !winner.equals(baseline)
            || passed.keySet().stream().noneMatch(other -> losesAnywhere(winner, other, groups)));
  }

  /** The candidate that allows the same pairs as the table's setting. */
  private P2p triedFor(P2p table) {
    return !table.isLevel()
        ? table
        : trials.stream()
            .map(trial -> trial.setting().p2p())
            .filter(tried -> tried.compareTo(table) <= 0)
            .max(Comparator.naturalOrder())
            .orElse(table);
  }

  /**
   * Whether {@code other} may replace the baseline. It must not be slower on any group. If NCCL
   * used no P2P under either setting, they count as the same, whatever the timings are.
   */
  private boolean mayReplace(NcclSetting baseline, NcclSetting other, List<List<String>> groups) {
    if (!passed.containsKey(baseline)) {
      return true;
    }
    boolean differs =
        groups.stream()
            .anyMatch(group -> trial(other, group).usedP2p() || trial(baseline, group).usedP2p());
    return differs && !losesAnywhere(other, baseline, groups);
  }

  private boolean losesAnywhere(NcclSetting setting, NcclSetting other, List<List<String>> groups) {
    return groups.stream()
        .anyMatch(group -> trial(setting, group).losesTo(trial(other, group), NOISE));
  }

  /**
   * Returns the group whose rates are reported: the one where the winner gains most over the
   * table's setting, or else the slowest.
   */
  private List<String> groupToShow(
      NcclSetting winner, NcclSetting baseline, List<List<String>> groups) {
    return winner.equals(baseline) || !passed.containsKey(baseline)
        ? Collections.min(groups, Comparator.comparingDouble(group -> rate(winner, group)))
        : Collections.max(
            groups,
            Comparator.comparingDouble(group -> rate(winner, group) / rate(baseline, group)));
  }

  /**
   * Returns the rate with or without P2P. That is the winner's own rate if its use of P2P matches
   * {@code withP2p}, and otherwise the best rate among the trials that match.
   */
  private @Nullable Double bestRate(NcclTrial winner, boolean withP2p) {
    Stream<NcclTrial> rivals = passed.keySet().stream().map(one -> trial(one, winner.busIds()));
    return (winner.usedP2p() == withP2p ? Stream.of(winner) : rivals)
        .filter(trial -> trial.usedP2p() == withP2p)
        .map(NcclTrial::gbytes)
        .max(Comparator.naturalOrder())
        .orElse(null);
  }

  /**
   * Returns the geometric mean of the rates, so that an NVLinked pair does not outweigh the others.
   */
  private double meanRate(NcclSetting setting, List<List<String>> groups) {
    return Math.exp(
        groups.stream().mapToDouble(group -> Math.log(rate(setting, group))).sum() / groups.size());
  }

  private double rate(NcclSetting setting, List<String> group) {
    return Math.max(1, trial(setting, group).largeMbps());
  }

  private NcclTrial trial(NcclSetting setting, List<String> group) {
    return Objects.requireNonNull(passed.getOrDefault(setting, Map.of()).get(group));
  }
}
