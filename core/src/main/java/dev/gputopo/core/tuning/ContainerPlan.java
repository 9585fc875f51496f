package dev.gputopo.core.tuning;

import dev.gputopo.core.launch.ContainerSpec;
import dev.gputopo.core.launch.Engine;
import dev.gputopo.core.launch.EngineOptions;
import dev.gputopo.core.launch.InlineAssignments;
import dev.gputopo.core.launch.Launch;
import dev.gputopo.core.launch.LaunchAnalyser;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** What may be set in one container, whatever node it lands on: everything the user left open. */
public final class ContainerPlan {
  private final ContainerSpec container;
  private final Set<String> leaveAlone;
  private final ExpandableSegments expandable;
  private final Launch launch;
  private final boolean usersExpandableSegments;

  public ContainerPlan(
      ContainerSpec container, Set<String> leaveAlone, ExpandableSegments expandable) {
    this.container = container;
    this.leaveAlone = leaveAlone;
    this.expandable = expandable;
    this.launch = LaunchAnalyser.analyse(container);
    this.usersExpandableSegments = usersAllocator().filter(AllocatorConf::isExpandable).isPresent();
  }

  /**
   * The slots to make at creation.
   *
   * @param someNodeNeedsFlag asked only where the flag has no stand-in, and cannot wait for the
   *     node
   */
  public Set<Slot> slots(BooleanSupplier someNodeNeedsFlag) {
    var slots = EnumSet.allOf(Slot.class);
    slots.removeIf(this::isTheUsers);
    if (isMultiNodeSglang()) {
      slots.remove(Slot.ALLOCATOR);
    }
    if (!canAddFlag()
        || (standIn().isEmpty() && !usersExpandableSegments && !someNodeNeedsFlag.getAsBoolean())) {
      slots.remove(Slot.ENGINE_FLAG);
    }
    return slots;
  }

  /** A value for each of the slots, which may have been made under an earlier policy. */
  public Map<Slot, String> values(Set<Slot> slots, Tuning tuning) {
    boolean wantsFlag = !tuning.customAllReduce() || usersExpandableSegments;
    String argument = wantsFlag ? Engine.FLAG : standIn().orElse(Engine.FLAG);
    boolean flagReachesEngine =
        slots.contains(Slot.ENGINE_FLAG) ? argument.equals(Engine.FLAG) : usersFlag().orElse(false);
    var values = new EnumMap<Slot, String>(Slot.class);
    for (Slot slot : slots) {
      values.put(
          slot,
          switch (slot) {
            case P2P_DISABLE -> tuning.p2pDisabled() ? "1" : "0";
            case P2P_LEVEL -> tuning.p2pLevel();
            case ALLOCATOR ->
                tuning.profile() == Profile.UNKNOWN ? "" : allocator(flagReachesEngine);
            case ENGINE_FLAG -> argument;
          });
    }
    return values;
  }

  /** Where the outcome is not simply the profile's, and why. */
  public List<String> notes(Set<Slot> slots) {
    var notes = new ArrayList<String>();
    if (!slots.contains(Slot.P2P_DISABLE)) {
      notes.add("the NCCL_P2P variables are left to the user");
    }
    if (isMultiNodeSglang()) {
      notes.add("multi-node SGLang keeps its own allocator and all-reduce");
    } else if (!slots.contains(Slot.ALLOCATOR)) {
      notes.add("the allocator is left to the user");
    }
    if (usersFlag().isPresent()) {
      notes.add("the command already decides on custom all-reduce");
    } else if (launch instanceof Launch.Unsure(String why)) {
      notes.add("the command is unchanged because " + why);
    } else if (slots.contains(Slot.ENGINE_FLAG) && usersExpandableSegments) {
      notes.add("custom all-reduce is off because the container's expandable segments crash it");
    } else if (canAddFlag() && standIn().isEmpty()) {
      notes.add(
          "custom all-reduce was decided at creation, when %s node that the pod could land on needed it off"
              .formatted(slots.contains(Slot.ENGINE_FLAG) ? "some" : "no"));
    }
    return notes;
  }

  /** What the person creating the pod should hear at once. */
  public List<String> warnings() {
    var warnings = new ArrayList<String>();
    if (launch instanceof Launch.Unsure(String why) && !mentionsFlag()) {
      warnings.add(
          "env only, since %s; on nodes without P2P, pass %s yourself".formatted(why, Engine.FLAG));
    }
    boolean customAllReduceMayRun =
        switch (launch) {
          case Launch.Server _ ->
              !canAddFlag() && !isMultiNodeSglang() && !usersFlag().orElse(false);
          case Launch.Unsure _ -> !mentionsFlag();
          case Launch.Other _ -> false;
        };
    if (usersExpandableSegments && customAllReduceMayRun) {
      warnings.add(
          "expandable_segments:True crashes custom all-reduce, and "
              + Engine.FLAG
              + " cannot be added");
    }
    return warnings;
  }

  private String allocator(boolean flagReachesEngine) {
    boolean safe =
        switch (launch) {
          case Launch.Server server ->
              flagReachesEngine && server.options().toleratesExpandableSegments();
          case Launch.Unsure _ -> false;
          case Launch.Other _ -> expandable == ExpandableSegments.TRAINING;
        };
    return safe && expandable != ExpandableSegments.NEVER
        ? AllocatorConf.EXPANDABLE
        : AllocatorConf.PLAIN;
  }

  private boolean isTheUsers(Slot slot) {
    return slot.names().stream()
        .anyMatch(
            name ->
                leaveAlone.contains(name)
                    || container.declares(name)
                    || InlineAssignments.valueOf(name, container.argv()).isPresent());
  }

  private Optional<String> usersAllocator() {
    for (String name : Variables.ALLOCATOR_NAMES) {
      Optional<String> inline = InlineAssignments.valueOf(name, container.argv());
      if (inline.isPresent() || container.declares(name)) {
        return inline.or(() -> Optional.ofNullable(container.knownEnv().get(name)));
      }
    }
    return Optional.empty();
  }

  private boolean canAddFlag() {
    return options().isPresent()
        && usersFlag().isEmpty()
        && !isMultiNodeSglang()
        && !isTheUsers(Slot.ENGINE_FLAG);
  }

  /** Its cross-node all-reduce needs expandable segments and custom all-reduce together. */
  private boolean isMultiNodeSglang() {
    return launch instanceof Launch.Server(Engine engine, EngineOptions options)
        && engine == Engine.SGLANG
        && options.maySpanNodes();
  }

  private boolean mentionsFlag() {
    return container.argv().stream()
        .flatMap(String::lines)
        .anyMatch(
            line -> !line.strip().startsWith("#") && line.replace('_', '-').contains(Engine.FLAG));
  }

  private Optional<Boolean> usersFlag() {
    return options().flatMap(EngineOptions::usersFlag);
  }

  private Optional<String> standIn() {
    return options().flatMap(EngineOptions::standIn);
  }

  private Optional<EngineOptions> options() {
    return launch instanceof Launch.Server server
        ? Optional.of(server.options())
        : Optional.empty();
  }
}
