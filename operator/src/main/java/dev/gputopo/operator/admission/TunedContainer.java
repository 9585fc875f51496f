package dev.gputopo.operator.admission;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gputopo.core.Keys;
import dev.gputopo.core.launch.ContainerSpec;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.tuning.ContainerPlan;
import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.ModeChoice;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Tuning;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.operator.cluster.KnownNode;
import dev.gputopo.operator.policy.Policy;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** One container under one policy. */
final class TunedContainer {
  private final ContainerJson original;
  private final ContainerSpec spec;
  private final int gpus;
  private final Policy policy;
  private final Mode podMode;
  private final Optional<Mode> containerMode;
  private final ContainerPlan plan;

  /** Takes the container without our slots, so that what is in it is the user's. */
  TunedContainer(ContainerJson original, PodOptions pod, Policy policy) {
    this.original = original;
    this.policy = policy;
    this.podMode = pod.mode();
    this.spec = original.spec();
    this.gpus = original.gpus();
    String mode = spec.knownEnv().getOrDefault(Variables.NVLINK_MODE, "");
    this.containerMode = mode.isBlank() ? Optional.of(Mode.AUTO) : Mode.parse(mode);
    var leaveAlone = new HashSet<>(pod.leaveAlone());
    leaveAlone.addAll(requireNonNullElse(policy.spec().leaveAlone(), List.of()));
    this.plan = new ContainerPlan(spec, leaveAlone, policy.spec().allocator().expandableSegments());
  }

  Tuning tuningOn(KnownNode node) {
    ModeChoice mode =
        ModeChoice.among(
            node.override(), podMode, containerMode.orElse(Mode.AUTO), policy.spec().mode());
    return policy.rules().decide(node.shape(), gpus, mode);
  }

  /** The nodes are listed only where the flag has to be decided before one is chosen. */
  Set<Slot> slots(Supplier<Stream<KnownNode>> candidates) {
    return plan.slots(
        () ->
            candidates
                .get()
                .filter(node -> node.gpus() >= gpus)
                .anyMatch(node -> !tuningOn(node).customAllReduce()));
  }

  Decision decide(Set<Slot> slots, Tuning tuning) {
    var env = new LinkedHashMap<String, String>();
    plan.values(slots, tuning).forEach((slot, value) -> env.put(slot.variable(), value));
    return new Decision(
        original.name(),
        gpus,
        policy.name(),
        tuning.profile(),
        env,
        Stream.concat(
                spec.expandedArgv().stream(), Stream.ofNullable(env.get(Variables.ENGINE_FLAG)))
            .toList(),
        Stream.concat(Stream.of(tuning.reason()), plan.notes(slots).stream())
            .collect(joining("; ")));
  }

  List<String> warnings(Set<Slot> slots) {
    var warnings = new ArrayList<>(plan.warnings());
    if (containerMode.isEmpty()) {
      warnings.add("NVLINK_MODE is ignored; use auto, force_on, force_off or pcie_p2p");
    }
    if (original.hasEnvFrom() && slots.stream().anyMatch(slot -> slot != Slot.ENGINE_FLAG)) {
      warnings.add(
          "injected variables hide envFrom's; if it sets NCCL_P2P_* or PYTORCH_*ALLOC_CONF, list"
              + " them in "
              + Keys.LEAVE_ALONE);
    }
    return warnings.stream()
        .map(warning -> "container " + Excerpt.of(original.name()) + ": " + warning)
        .toList();
  }
}
