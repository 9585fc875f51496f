package dev.gputopo.operator.mutation.plan;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.tuning.GpuDemand;
import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.ModeChoice;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Tuning;
import dev.gputopo.core.tuning.TuningRules;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.core.tuning.rule.ContainerTuner;
import dev.gputopo.core.tuning.rule.Peers;
import dev.gputopo.core.tuning.rule.Reach;
import dev.gputopo.core.tuning.rule.Remarks;
import dev.gputopo.core.tuning.rule.RuleContext;
import dev.gputopo.core.tuning.rule.Setting;
import dev.gputopo.core.tuning.rule.TargetNode;
import dev.gputopo.core.tuning.rule.UserVariables;
import dev.gputopo.operator.api.v1alpha1.NodePool;
import dev.gputopo.operator.model.ContainerModel;
import dev.gputopo.operator.model.NodeConstraints;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.mutation.pod.ControllerGroups;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.NodeGroups;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Gives the tuning rules their view of one container, and of the nodes that it can land on. */
final class ContainerPlanner {
  private static final String SMALL_SHM =
      "NCCL goes through /dev/shm, which is the default 64 MB; mount a larger one, or set shmSize"
          + " in the policy";

  private final PodModel pod;
  private final Policy policy;
  private final ContainerModel container;
  private final GpuRequest gpus;
  private final UserVariables user;
  private final LaunchSummary launch;

  ContainerPlanner(PodModel pod, Policy policy, ContainerModel container) {
    this.pod = pod;
    this.policy = policy;
    this.container = container;
    gpus = GpuRequest.of(container, policy);
    user = container.userVariables().over(pod.options().leaveAlone()).over(policy.leaveAlone());
    launch = container.launch();
  }

  ContainerModel container() {
    return container;
  }

  TargetNode target(NodeInfo node) {
    ModeChoice mode =
        ModeChoice.among(
            node.override(),
            pod.options().mode(),
            user.mode().orElse(Mode.AUTO),
            policy.spec().mode());
    Tuning tuning =
        policy
            .rules()
            .decide(
                node.shape(),
                new GpuDemand(
                    gpus.on(node), launch.parallelism().tensor(), gpus.oneMesh(), gpus.vendors()),
                mode);
    NodeShape shape = node.shape().seenBy(gpus.vendors());
    // Where DRA provides the GPU resource, there is no device plugin to add an IMEX channel.
    boolean byDra = container.references().draBacksResource() && !node.hasDevicePlugin();
    return new TargetNode(
        byDra ? shape.with(NodeShape.Trait.NO_IMEX_CHANNEL) : shape,
        tuning,
        node.hcas(),
        node.whyNoHcas(),
        policy.poolOf(node.labels()).orElse(""));
  }

  /**
   * Returns the nodes that the container can land on. If there is none, {@code otherwise} is used
   * in their place, because a forced mode also applies to a node that does not exist yet.
   */
  Reach reach(NodeGroups fleet, NodeConstraints constraints, NodeInfo otherwise) {
    List<NodeInfo> nodes =
        fleet.fixed().size() == 1
            ? fleet.fixed()
            : fleet.examplesWithin(constraints, policy.poolSelectors()).stream()
                .filter(gpus::mayFit)
                .toList();
    return new Reach(
        (nodes.isEmpty() ? List.of(otherwise) : nodes).stream().map(this::target).toList(),
        nodes.isEmpty() || constraints.has(NodeConstraints.Trait.GATED));
  }

  /** Creates the container's tuner. The constraints decide which node pools the pod may land in. */
  ContainerTuner tuner(Optional<Group> group, NodeConstraints constraints, Reach reach) {
    boolean isRank = isRank(group);
    return new ContainerTuner(
        new RuleContext(
            launch,
            user,
            container.references().launcher(),
            gpus.most(),
            gpus.vendors(),
            isRank,
            pod.labels().containsKey(ControllerGroups.RAY_CLUSTER),
            pod.mayMountConfFile(),
            channel(),
            policy.options(),
            pools(
                spansNodes(group) && !policy.pools().isEmpty()
                    ? constraints.onAnyHost()
                    : constraints),
            reach,
            isRank ? group.orElseThrow().peers(policy) : Peers.NONE));
  }

  boolean spansNodes(Optional<Group> group) {
    return isRank(group) || launch.engineSpansNodes();
  }

  private boolean isRank(Optional<Group> group) {
    return group.isPresent() && !Group.worksAlone(container, policy);
  }

  /**
   * Returns the node pools that the pod may land in, with "" for nodes outside every pool. A node
   * is in the first pool that it matches, so the list ends at a pool whose selector the constraints
   * imply.
   */
  private List<String> pools(NodeConstraints constraints) {
    var possible = new ArrayList<String>();
    for (NodePool pool : policy.pools()) {
      if (!constraints.ruleOut(pool.nodeSelector())) {
        possible.add(pool.name());
        if (constraints.imply(pool.nodeSelector())) {
          return possible;
        }
      }
    }
    possible.add("");
    return possible;
  }

  /**
   * Whether gputopo itself would send this container's traffic through a small {@code /dev/shm}.
   */
  boolean needsShmOn(TargetNode node, Map<Slot, String> values) {
    return hasPeersOnDefaultShm() && values.containsKey(Slot.P2P_DISABLE) && node.withholdsP2p();
  }

  /** Returns the warning for a pod that may need a larger {@code /dev/shm} and does not get one. */
  Optional<String> shmWarning(Reach reach, Map<Slot, String> values) {
    return reach.any(node -> needsShmOn(node, values) || lacksShmOn(node, values))
        ? Optional.of("where P2P is off, " + SMALL_SHM)
        : Optional.empty();
  }

  /**
   * Returns the plan of a container whose node is not known yet. If {@code alike} is present, every
   * node that the pod can land on has that profile and needs exactly these values.
   */
  ContainerPlan untilBound(
      Map<Slot, String> starting, Optional<Profile> alike, List<String> unreached) {
    String reason =
        alike.isPresent()
            ? "every node that the pod can land on needs these settings"
            : TuningRules.unknown("the node was not known when the pod was created").reason();
    var settings = new LinkedHashMap<Slot, Setting>();
    starting.forEach((slot, value) -> settings.put(slot, new Setting(value, reason)));
    return new ContainerPlan(
        container,
        gpus.on(NodeInfo.absent("")),
        alike.orElse(Profile.UNKNOWN),
        settings,
        reason,
        unreached);
  }

  ContainerPlan onNode(
      ContainerTuner tuner,
      NodeInfo node,
      TargetNode target,
      Map<Slot, Setting> settings,
      boolean hasShm) {
    Map<Slot, String> values = ContainerTuner.valuesOf(settings);
    Remarks remarks = tuner.report(target, values);
    if (!hasShm && needsShmOn(target, values) && !policy.neverAddsShm()) {
      remarks.unreached().add("where P2P is off, " + SMALL_SHM);
    } else if (!hasShm && lacksShmOn(target, values)) {
      remarks.notes().add(SMALL_SHM);
    }
    String reason =
        Stream.of(
                Stream.of(target.tuning().reason()),
                remarks.notes().stream(),
                remarks.unreached().stream())
            .flatMap(part -> part)
            .collect(joining("; "));
    return new ContainerPlan(
        container,
        gpus.on(node),
        target.tuning().profile(),
        settings,
        reason,
        List.copyOf(remarks.unreached()));
  }

  private boolean lacksShmOn(TargetNode node, Map<Slot, String> values) {
    return hasPeersOnDefaultShm()
        && (values.containsKey(Slot.P2P_DISABLE)
            ? node.tuning().p2pDisabled()
            : user.sets(Variables.P2P_DISABLE, "1"));
  }

  /** A container with one GPU has no local peer to exchange data with through {@code /dev/shm}. */
  private boolean hasPeersOnDefaultShm() {
    return gpus.most() > 1 && container.hasDefaultShm();
  }

  private RuleContext.ImexChannel channel() {
    // A stored rank with cuMem on had an IMEX channel when it was created, even if no claim is
    // recorded on it.
    if (container.showsImexChannel()
        || container.references().claimsImexChannel()
        || "1".equals(pod.applied().valuesOf(container.name()).get(Slot.CUMEM))) {
      return RuleContext.ImexChannel.SHOWN;
    }
    return gpus.onlyDra() ? RuleContext.ImexChannel.NONE : RuleContext.ImexChannel.UP_TO_THE_PLUGIN;
  }
}
