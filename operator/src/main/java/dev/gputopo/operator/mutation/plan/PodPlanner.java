package dev.gputopo.operator.mutation.plan;

import dev.gputopo.core.Keys;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.rule.ContainerTuner;
import dev.gputopo.core.tuning.rule.Peers;
import dev.gputopo.core.tuning.rule.Reach;
import dev.gputopo.core.tuning.rule.Remarks;
import dev.gputopo.core.tuning.rule.Setting;
import dev.gputopo.core.tuning.rule.TargetNode;
import dev.gputopo.operator.model.AppliedTuning;
import dev.gputopo.operator.model.ClusterView;
import dev.gputopo.operator.model.ContainerModel;
import dev.gputopo.operator.model.NodeConstraints;
import dev.gputopo.operator.model.NodeGroups;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.policy.Policy;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Plans one pod under one policy. */
public final class PodPlanner {
  /** A limit, and no reservation: only what NCCL stores there counts as the pod's memory. */
  private static final String DEFAULT_SHM_SIZE = "8Gi";

  /** One container with its slots, and the rules that fill them. */
  private record Slotted(ContainerPlanner planner, ContainerTuner tuner, Map<Slot, String> slots) {}

  private final PodModel pod;
  private final Policy policy;
  private final ClusterView cluster;

  public PodPlanner(PodModel pod, Policy policy, ClusterView cluster) {
    this.pod = pod;
    this.policy = policy;
    this.cluster = cluster;
  }

  /** Step 1: decides the slots. A pod that names its node is settled too, and gets no affinity. */
  public Plan atCreation(Optional<Group> group, Optional<NodeInfo> named) {
    Placement placement =
        named.isPresent() ? Placement.NONE : PlacementPlanner.plan(pod, policy, group, cluster);
    return newPod(
        group,
        placement,
        named.map(NodeGroups::only).orElseGet(cluster::fleet),
        cluster::fleet,
        named,
        policy.audits());
  }

  /** Step 2: fills the slots that step 1 made. An audited pod has none, and is planned anew. */
  public Plan atBinding(Optional<Group> group, NodeInfo node) {
    return pod.applied().audited()
        ? ifCreatedToday(node, true)
        : existingPod(
            group, node, (slotted, target) -> slotted.tuner().onNode(target, slotted.slots()));
  }

  /** The values that a bound pod has, with what there is to say about them on its node today. */
  public Plan asRunning(NodeInfo node) {
    return existingPod(
        Optional.of(pod.applied().group())
            .filter(id -> !id.isEmpty())
            .map(id -> new Group(id, Map.of(), List.of())),
        node,
        (slotted, _) -> {
          var settings = new LinkedHashMap<Slot, Setting>();
          slotted.slots().forEach((slot, value) -> settings.put(slot, new Setting(value, "")));
          return settings;
        });
  }

  /** What the pod would get if its whole job were created today, and it landed on this node. */
  public Plan ifCreatedToday(NodeInfo node, boolean audit) {
    Optional<Group> group = Groups.alone(pod, policy);
    return newPod(
        group,
        PlacementPlanner.plan(pod, policy, group, cluster),
        cluster.fleet(),
        cluster::fleet,
        Optional.of(node),
        audit);
  }

  /** The same, in a cluster that had only this node. It tells what the node itself needs. */
  public Plan ifOnlyNode(NodeInfo node) {
    NodeGroups only = NodeGroups.only(node);
    return newPod(
        Groups.alone(pod, policy), Placement.NONE, only, () -> only, Optional.of(node), false);
  }

  /**
   * @param own the nodes that this pod can land on
   * @param ofJob the nodes that its job's ranks can land on
   */
  private Plan newPod(
      Optional<Group> group,
      Placement placement,
      NodeGroups own,
      Supplier<NodeGroups> ofJob,
      Optional<NodeInfo> node,
      boolean audit) {
    NodeConstraints constraints = pod.constraints().and(placement.required());
    Peers peers = group.map(Group::peers).orElse(Peers.NONE);
    var warnings = new LinkedHashSet<>(pod.options().warnings());
    warnings.addAll(placement.warnings());
    var shmWarnings = new ArrayList<String>();
    var containers = new ArrayList<Slotted>();
    boolean needsShm = false;
    for (ContainerModel container :
        pod.containers().stream().filter(PolicyChoice.tunes(pod, policy)).toList()) {
      var planner = new ContainerPlanner(pod, policy, container);
      Reach ownReach = planner.reach(own, constraints);
      boolean spansNodes = group.isPresent() || planner.engineSpansNodes();
      ContainerTuner tuner =
          planner.tuner(
              group.isPresent(),
              spansNodes ? planner.reach(ofJob.get(), constraints.onAnyHost()) : ownReach,
              peers);
      Remarks remarks = Remarks.empty();
      Map<Slot, String> slots = tuner.atCreation(remarks);
      remarks.warnings().addAll(tuner.unreachedWithinReach(slots));
      remarks.warnings().forEach(warning -> warnings.add(ContainerPlan.about(container, warning)));
      needsShm |= ownReach.any(target -> planner.needsShmOn(target, slots));
      planner
          .shmWarning(ownReach, slots)
          .ifPresent(warning -> shmWarnings.add(ContainerPlan.about(container, warning)));
      containers.add(new Slotted(planner, tuner, slots));
    }
    Optional<Plan.Shm> shm = shm(containers, needsShm);
    if (shm.isPresent() && !pod.shmObstacle().isEmpty()) {
      warnings.add("no larger /dev/shm is added to the pod, because " + pod.shmObstacle());
      shm = Optional.empty();
    }
    if (shm.isEmpty()) {
      warnings.addAll(shmWarnings);
    }
    return finish(
        containers,
        group,
        peers,
        placement,
        shm,
        shm.isPresent(),
        node,
        audit,
        warnings,
        (slotted, target) -> slotted.tuner().onNode(target, slotted.slots()));
  }

  private Plan existingPod(
      Optional<Group> group,
      NodeInfo node,
      BiFunction<Slotted, TargetNode, Map<Slot, Setting>> settings) {
    AppliedTuning applied = pod.applied();
    Peers ofOthers = group.map(Group::peers).orElse(Peers.NONE);
    Peers peers = new Peers(ofOthers.containers(), applied.groupFlag().or(ofOthers::flag));
    Predicate<ContainerModel> tunes = PolicyChoice.tunes(pod, policy);
    var containers = new ArrayList<Slotted>();
    for (ContainerModel container : pod.containers()) {
      if (applied.values().containsKey(container.name()) || tunes.test(container)) {
        var planner = new ContainerPlanner(pod, policy, container);
        containers.add(
            new Slotted(
                planner,
                planner.tuner(group.isPresent(), Reach.NOT_NEEDED, peers),
                applied.valuesOf(container.name())));
      }
    }
    return finish(
        containers,
        group,
        peers,
        Placement.NONE,
        Optional.empty(),
        applied.shmMounted(),
        Optional.of(node),
        false,
        new LinkedHashSet<>(),
        settings);
  }

  /** By default only where it is needed, because a pod with an {@code emptyDir} hinders a drain. */
  private Optional<Plan.Shm> shm(List<Slotted> containers, boolean needed) {
    if (policy.neverAddsShm()
        || containers.stream()
            .noneMatch(slotted -> slotted.planner().container().hasDefaultShm())) {
      return Optional.empty();
    }
    String size = policy.spec().shmSize();
    if (size != null) {
      return Optional.of(new Plan.Shm(size, "the policy's shmSize"));
    }
    return needed
        ? Optional.of(
            new Plan.Shm(
                DEFAULT_SHM_SIZE,
                "the pod can land on a node where P2P is turned off, and NCCL then needs more than"
                    + " 64 MB of /dev/shm"))
        : Optional.empty();
  }

  private Plan finish(
      List<Slotted> slotted,
      Optional<Group> group,
      Peers peers,
      Placement placement,
      Optional<Plan.Shm> shm,
      boolean hasShm,
      Optional<NodeInfo> node,
      boolean audit,
      Set<String> warnings,
      BiFunction<Slotted, TargetNode, Map<Slot, Setting>> settings) {
    var containers = new ArrayList<ContainerPlan>();
    Optional<Boolean> groupFlag = Optional.empty();
    for (Slotted one : slotted) {
      ContainerPlan container = one.planner().untilBound(one.slots());
      if (node.isPresent()) {
        TargetNode target = one.planner().target(node.get());
        container =
            one.planner()
                .onNode(one.tuner(), node.get(), target, settings.apply(one, target), hasShm);
      }
      containers.add(container);
      container
          .unreached()
          .forEach(
              sentence -> warnings.add(ContainerPlan.about(one.planner().container(), sentence)));
      groupFlag =
          Stream.concat(
                  groupFlag.stream(),
                  one.tuner().groupFlag(container.values(), node.isPresent()).stream())
              .max(Boolean::compare);
    }
    var notes = new ArrayList<>(placement.warnings());
    node.ifPresent(known -> addNodeNotes(known, notes, warnings));
    return new Plan(
        pod,
        policy,
        node,
        audit,
        containers,
        group,
        groupFlag.or(peers::flag),
        placement,
        shm,
        notes,
        List.copyOf(warnings));
  }

  private void addNodeNotes(NodeInfo node, List<String> notes, Set<String> warnings) {
    policy.poolOf(node.labels()).ifPresent(pool -> notes.add("the node is in the pool " + pool));
    if (node.isDegraded()) {
      notes.add(
          "but the node is degraded: a link is down or slow, and its GpuLinksDegraded condition"
              + " says which");
    }
    if (node.mode().isEmpty()) {
      String ignored = "the node's invalid " + Keys.MODE + " is ignored";
      notes.add(ignored);
      warnings.add(ignored);
    }
  }
}
