package dev.gputopo.operator.mutation.plan;

import dev.gputopo.core.Keys;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.rule.ContainerTuner;
import dev.gputopo.core.tuning.rule.Reach;
import dev.gputopo.core.tuning.rule.Remarks;
import dev.gputopo.core.tuning.rule.TargetNode;
import dev.gputopo.operator.model.AppliedTuning;
import dev.gputopo.operator.model.ContainerModel;
import dev.gputopo.operator.model.NodeConstraints;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.mutation.pod.ControllerGroups;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.NodeGroups;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Plans one pod under one policy. */
public final class PodPlanner {
  /**
   * This size is a limit and reserves nothing: only what NCCL stores in the volume counts as the
   * pod's memory.
   */
  private static final String DEFAULT_SHM_SIZE = "8Gi";

  /**
   * One container with its slots, and the rules that fill them. {@code alike} is the profile of all
   * nodes that the pod can land on, if the slots already suit them all. {@code unreached} lists the
   * settings that may not reach the process on one of those nodes.
   */
  private record Slotted(
      ContainerPlanner planner,
      ContainerTuner tuner,
      Map<Slot, String> slots,
      Optional<Profile> alike,
      List<String> unreached) {}

  private final PodModel pod;
  private final Policy policy;
  private final ClusterView cluster;

  public PodPlanner(PodModel pod, Policy policy, ClusterView cluster) {
    this.pod = pod;
    this.policy = policy;
    this.cluster = cluster;
  }

  /**
   * Step 1: decides the slots. A pod that names its node also gets that node's values now, and gets
   * no affinity.
   */
  public Plan atCreation(Optional<Group> group, Optional<NodeInfo> named) {
    Placement placement =
        named.isPresent() ? Placement.NONE : PlacementPlanner.plan(pod, policy, group, cluster);
    return newPod(
        group,
        placement,
        pod.constraints(),
        named.map(node -> NodeGroups.fixed(List.of(node))).orElseGet(cluster::fleet),
        cluster::fleet,
        named,
        policy.audits());
  }

  /** Step 2: fills the slots that step 1 made. An audited pod has no slots, and is planned anew. */
  public Plan atBinding(Optional<Group> group, NodeInfo node) {
    return pod.applied().audited() ? ifCreatedToday(node, true) : existingPod(group, node, true);
  }

  /**
   * Returns a plan with the values that a bound pod already has, and with today's notes and
   * warnings about them on its node.
   */
  public Plan asRunning(Optional<Group> group, NodeInfo node) {
    return existingPod(group, node, false);
  }

  /**
   * Returns what the pod would get if its whole job were created today, and it landed on this node.
   */
  public Plan ifCreatedToday(NodeInfo node, boolean audit) {
    Optional<Group> group = Groups.alone(pod, policy);
    boolean wasGated =
        pod.applied().gated()
            || (pod.constraints().has(NodeConstraints.Trait.QUEUED)
                && pod.labels().containsKey(ControllerGroups.KUEUE_MANAGED));
    return newPod(
        group,
        PlacementPlanner.plan(pod, policy, group, cluster),
        wasGated ? pod.constraints().beforeQueue() : pod.constraints(),
        cluster.fleet(),
        cluster::fleet,
        Optional.of(node),
        audit);
  }

  /**
   * Returns what the pod would get in a cluster that had only this node. That shows what the node
   * itself needs.
   */
  public Plan ifOnlyNode(NodeInfo node) {
    NodeGroups only = NodeGroups.fixed(List.of(node));
    return newPod(
        Groups.alone(pod, policy),
        Placement.NONE,
        pod.constraints(),
        only,
        () -> only,
        Optional.of(node),
        false);
  }

  /**
   * Plans a pod that has no slots yet.
   *
   * @param written the pod's constraints at its creation
   * @param own the nodes that this pod can land on
   * @param ofJob the nodes that its job's ranks can land on
   */
  private Plan newPod(
      Optional<Group> group,
      Placement placement,
      NodeConstraints written,
      NodeGroups own,
      Supplier<NodeGroups> ofJob,
      Optional<NodeInfo> node,
      boolean audit) {
    NodeConstraints constraints = written.and(placement.required());
    var warnings = new LinkedHashSet<>(pod.options().warnings());
    warnings.addAll(placement.warnings());
    var shmWarnings = new ArrayList<String>();
    var containers = new ArrayList<Slotted>();
    boolean needsShm = false;
    for (ContainerModel container :
        pod.containers().stream().filter(PolicyChoice.tunes(pod, policy)).toList()) {
      var planner = new ContainerPlanner(pod, policy, container);
      Reach ownReach = planner.reach(own, constraints, NodeInfo.absent(""));
      Reach reach =
          planner.spansNodes(group)
              ? planner.reach(ofJob.get(), constraints.onAnyHost(), NodeInfo.absent(""))
              : ownReach;
      ContainerTuner tuner = planner.tuner(group, constraints, reach);
      Remarks remarks = Remarks.empty();
      Map<Slot, String> slots = tuner.atCreation(remarks);
      ContainerTuner.WithinReach found = tuner.withinReach(slots);
      remarks.warnings().forEach(warning -> warnings.add(ContainerPlan.about(container, warning)));
      needsShm |= ownReach.any(target -> planner.needsShmOn(target, slots));
      planner
          .shmWarning(ownReach, slots)
          .ifPresent(warning -> shmWarnings.add(ContainerPlan.about(container, warning)));
      if (node.isPresent() && !written.equals(pod.constraints())) {
        // A queue has narrowed the node selector between creation and binding.
        tuner =
            tunerOnNode(planner, group, pod.constraints().and(placement.required()), node.get());
      }
      Profile profile = reach.nodes().getFirst().tuning().profile();
      containers.add(
          new Slotted(
              planner,
              tuner,
              audit || node.isPresent() ? slots : found.startingValues(),
              Optional.of(profile)
                  .filter(
                      _ ->
                          !audit
                              && found.complete()
                              && profile != Profile.UNKNOWN
                              && reach.all(target -> target.tuning().profile() == profile)),
              List.copyOf(found.unreached())));
    }
    Optional<Plan.Shm> shm = shm(containers, needsShm);
    if (shm.isPresent() && !pod.shmObstacle().isEmpty()) {
      warnings.add("no larger /dev/shm is added to the pod, because " + pod.shmObstacle());
      shm = Optional.empty();
    }
    if (shm.isEmpty()) {
      warnings.addAll(shmWarnings);
    }
    return finish(containers, group, placement, shm, shm.isPresent(), node, audit, warnings, true);
  }

  private Plan existingPod(Optional<Group> group, NodeInfo node, boolean fills) {
    AppliedTuning applied = pod.applied();
    Predicate<ContainerModel> tunes = PolicyChoice.tunes(pod, policy);
    var containers = new ArrayList<Slotted>();
    for (ContainerModel container : pod.containers()) {
      if (applied.values().containsKey(container.name()) || tunes.test(container)) {
        var planner = new ContainerPlanner(pod, policy, container);
        containers.add(
            new Slotted(
                planner,
                tunerOnNode(planner, group, pod.constraints(), node),
                applied.valuesOf(container.name()),
                Optional.empty(),
                List.of()));
      }
    }
    return finish(
        containers,
        group,
        Placement.NONE,
        Optional.empty(),
        applied.shmMounted(),
        Optional.of(node),
        false,
        new LinkedHashSet<>(),
        fills);
  }

  private ContainerTuner tunerOnNode(
      ContainerPlanner planner, Optional<Group> group, NodeConstraints constraints, NodeInfo node) {
    boolean needsReach = planner.spansNodes(group) && policy.hasSharedVariables();
    return planner.tuner(
        group,
        constraints,
        needsReach
            ? planner.reach(cluster.fleet(), constraints.onAnyHost(), node)
            : Reach.NOT_NEEDED);
  }

  /**
   * Returns the {@code /dev/shm} to add. Unless the policy sets a size, one is added only if it is
   * needed, because a pod with an {@code emptyDir} hinders a drain.
   */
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

  /**
   * Builds the plan. If {@code fills} is true and the node is known, the slots get the node's
   * values. Otherwise they keep their current values.
   */
  private Plan finish(
      List<Slotted> slotted,
      Optional<Group> group,
      Placement placement,
      Optional<Plan.Shm> shm,
      boolean hasShm,
      Optional<NodeInfo> node,
      boolean audit,
      Set<String> warnings,
      boolean fills) {
    var containers = new ArrayList<ContainerPlan>();
    Optional<Boolean> groupFlag = Optional.empty();
    for (Slotted one : slotted) {
      ContainerPlan container;
      if (node.isPresent()) {
        TargetNode target = one.planner().target(node.get());
        container =
            one.planner()
                .onNode(
                    one.tuner(),
                    node.get(),
                    target,
                    fills
                        ? one.tuner().onNode(target, one.slots())
                        : one.planner()
                            .untilBound(one.slots(), one.alike(), one.unreached())
                            .settings(),
                    hasShm);
      } else {
        container = one.planner().untilBound(one.slots(), one.alike(), one.unreached());
      }
      containers.add(container);
      container
          .unreached()
          .forEach(
              sentence -> warnings.add(ContainerPlan.about(one.planner().container(), sentence)));
      groupFlag =
          Stream.concat(groupFlag.stream(), one.tuner().groupFlag(container.values()).stream())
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
        groupFlag,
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
