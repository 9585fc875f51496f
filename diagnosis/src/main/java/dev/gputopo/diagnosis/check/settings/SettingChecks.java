package dev.gputopo.diagnosis.check.settings;

import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.engine.EngineSpec;
import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pState;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.ContainerFacts;
import dev.gputopo.diagnosis.facts.Environment;
import dev.gputopo.diagnosis.facts.JobFacts;

/** Judges each container's variables against its command and its node. */
public final class SettingChecks implements Check {
  @Override
  public void run(JobFacts facts, Hits all) {
    for (Environment set : facts.environments()) {
      set.container()
          .ifPresent(
              container -> {
                Hits hits = all.about(set.subject());
                if (set.multiGpu()) {
                  p2p(set, container, hits);
                }
                if (set.multiGpu() && set.hasExpandableSegments()) {
                  allReduce(container, hits);
                }
                hits.addIf(
                    set.node().filter(NodeTopology::inReadyClique).isPresent()
                        && set.get(Variables.MNNVL).equals("1")
                        && !set.get(Variables.CUMEM).equals("0")
                        && !container.mayHaveImexChannel(),
                    "no-imex-channel");
              });
    }
  }

  private static void p2p(Environment set, ContainerFacts container, Hits hits) {
    boolean off = set.p2pOff().isPresent();
    boolean usersOwn = container.own().keySet().stream().anyMatch(Variables.P2P_NAMES::contains);
    set.node()
        .flatMap(NodeTopology::p2pState)
        .filter(
            state ->
                !off
                    && !set.get(Variables.P2P_LEVEL).matches("NVL|NVB|XGMI")
                    && state != P2pState.NONE
                    && state != P2pState.VERIFIED)
        .ifPresent(
            state ->
                hits.add(
                        usersOwn ? "p2p-risky.own" : "p2p-risky",
                        state == P2pState.BROKEN
                            ? "has failed the probe"
                            : "is unverified, and can hang")
                    .problemIf(state == P2pState.BROKEN));
  }

  private static void allReduce(ContainerFacts container, Hits hits) {
    LaunchSummary launch = container.model().launch();
    if (launch.kind() == LaunchSummary.Kind.SERVER) {
      boolean turnedOff =
          launch
              .flag()
              .usersChoice()
              .orElseGet(() -> container.injected().containsValue(AllReduceFlag.OPTION));
      // Across nodes, such an engine needs the allocator setting and the all-reduce flag to stay as
      // the user set them.
      hits.addIf(
          !turnedOff
              && !(launch.engineSpansNodes()
                  && launch.engine().filter(EngineSpec::managesAllReduceAcrossNodes).isPresent()),
          "expandable-segments");
    } else {
      hits.addIf(
          launch.kind() != LaunchSummary.Kind.OTHER && !launch.flag().handled(),
          "expandable-segments.unsure");
    }
  }
}
