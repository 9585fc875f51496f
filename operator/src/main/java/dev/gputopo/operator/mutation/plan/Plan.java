package dev.gputopo.operator.mutation.plan;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.operator.model.AppliedTuning;
import dev.gputopo.operator.model.NodeConstraints;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.policy.Policy;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * All that one pod gets under one policy. The webhook applies it, and {@code explain}, {@code
 * doctor} and the status read it.
 *
 * @param node empty while the pod has none
 * @param audit whether the plan is only recorded in annotations
 * @param groupFlag whether the pod has the all-reduce flag, if the ranks of its group must agree on
 *     it; otherwise empty
 * @param shm the {@code /dev/shm} to add; always empty for a pod that exists already
 * @param notes remarks about the whole pod, which are appended to its reason
 */
public record Plan(
    PodModel pod,
    Policy policy,
    Optional<NodeInfo> node,
    boolean audit,
    List<ContainerPlan> containers,
    Optional<Group> group,
    Optional<Boolean> groupFlag,
    Placement placement,
    Optional<Shm> shm,
    List<String> notes,
    List<String> warnings)
    implements PlanResult {

  /** A memory-backed volume for {@code /dev/shm}. */
  public record Shm(String size, String reason) {}

  /** The profile of the largest container. */
  public Profile profile() {
    return Collections.max(containers, Comparator.comparingInt(ContainerPlan::gpus)).profile();
  }

  @Override
  public String reason() {
    String reason =
        Stream.concat(Stream.of(perContainer(ContainerPlan::reason)), notes.stream())
            .collect(joining("; "));
    return audit ? "audit only, nothing was changed: " + reason : reason;
  }

  /** The name of the policy's node pool that the node is in. */
  public Optional<String> pool() {
    return node.flatMap(known -> policy.poolOf(known.labels()));
  }

  /**
   * Returns a sentence for each setting that is needed on the node and may not reach the process.
   */
  public List<String> unreached() {
    return containers.stream()
        .flatMap(container -> container.unreached().stream().map(container::about))
        .toList();
  }

  public String perContainer(Function<ContainerPlan, String> text) {
    return containers.size() == 1
        ? text.apply(containers.getFirst())
        : containers.stream()
            .map(container -> container.name() + ": " + text.apply(container))
            .collect(joining(" | "));
  }

  /**
   * Whether the container gets gputopo's {@code nccl.conf} mounted. It does not if the policy sets
   * {@code NCCL_CONF_FILE} itself, for example to a file in the image.
   */
  public boolean mountsConfFile(ContainerPlan container) {
    return container.settings().containsKey(Slot.CONF_FILE)
        && policy.options().variables().stream()
            .noneMatch(variable -> variable.slot().equals(Slot.CONF_FILE));
  }

  public Optional<ContainerPlan> container(String name) {
    return containers.stream().filter(container -> container.name().equals(name)).findAny();
  }

  /** What the pod holds once this plan is applied. */
  public AppliedTuning applied() {
    var values = new LinkedHashMap<String, Map<Slot, String>>();
    containers.stream()
        .filter(_ -> !audit)
        .forEach(container -> values.put(container.name(), container.values()));
    Optional<Group> joined = group.filter(_ -> !audit);
    return new AppliedTuning(
        node.isPresent() ? AppliedTuning.Step.BINDING : AppliedTuning.Step.CREATION,
        audit,
        policy.name(),
        joined.map(Group::id).orElse(""),
        joined.flatMap(_ -> groupFlag),
        joined.flatMap(_ -> node).flatMap(NodeInfo::clique).orElse(""),
        values,
        !audit && (shm.isPresent() || pod.applied().shmMounted()),
        pod.applied().gated()
            || (node.isEmpty() && pod.constraints().has(NodeConstraints.Trait.GATED)),
        joined.isPresent()
            && (pod.applied().ownTopology()
                || pod.constraints().has(NodeConstraints.Trait.OWN_TOPOLOGY)));
  }

  public Plan withWarnings(List<String> more) {
    return more.isEmpty()
        ? this
        : new Plan(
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
            Stream.concat(warnings.stream(), more.stream()).distinct().toList());
  }
}
