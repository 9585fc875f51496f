package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.engine.EngineSpec;
import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.topology.Vendor;
import java.util.List;
import java.util.Set;

/**
 * One container, as the rules see it.
 *
 * @param launcher the variables that a mounted script sets; they are among the user's too
 * @param gpus the most GPUs that it can get
 * @param isRank whether it works with the other pods of a multi-node group
 * @param inRayCluster whether its pod is a node of a Ray cluster
 * @param mayMountConfFile whether the name and the path of {@link ConfFileRule}'s volume are free
 * @param pools the policy's node pools that the pod's selector lets it land in, in order. The last
 *     is the empty name, which stands for no pool, unless the selector implies a pool
 * @param peers the group's other ranks
 */
public record RuleContext(
    LaunchSummary launch,
    UserVariables user,
    UserVariables launcher,
    int gpus,
    Set<Vendor> vendors,
    boolean isRank,
    boolean inRayCluster,
    boolean mayMountConfFile,
    ImexChannel channel,
    TuningOptions policy,
    List<String> pools,
    Reach reach,
    Peers peers) {

  /** What the manifest shows of an IMEX channel. */
  public enum ImexChannel {
    /** A claim, a variable, a mount or privilege gives it one. */
    SHOWN,
    /** The manifest shows no channel, but the device plugin that hands out the GPUs can add one. */
    UP_TO_THE_PLUGIN,
    /** The manifest shows no channel, and no device plugin takes part. */
    NONE
  }

  /** Returns the context of a command that runs on this machine, under the default policy. */
  public static RuleContext outsideCluster(
      LaunchSummary launch, UserVariables user, int gpus, TargetNode machine) {
    return new RuleContext(
        launch,
        user,
        UserVariables.NONE,
        gpus,
        Set.of(machine.shape().vendor()),
        false,
        false,
        false,
        ImexChannel.UP_TO_THE_PLUGIN,
        TuningOptions.DEFAULT,
        List.of(""),
        new Reach(List.of(machine), false),
        Peers.NONE);
  }

  /** Whether it is a rank of a group, or its engine's options say that it spans nodes. */
  public boolean spansNodes() {
    return isRank || launch.engineSpansNodes();
  }

  boolean mayUseNvidia() {
    return vendors.contains(Vendor.NVIDIA);
  }

  /**
   * Whether the engine spans nodes and needs its allocator and its all-reduce to stay as the user
   * set them.
   */
  boolean engineManagesAllReduce() {
    return launch.engine().filter(EngineSpec::managesAllReduceAcrossNodes).isPresent()
        && (launch.engineSpansNodes()
            || (isRank && launch.recognised() && launch.unseenSettings()));
  }
}
