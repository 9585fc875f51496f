package dev.gputopo.core.diagnosis;

import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.engine.ContainerSpec;
import dev.gputopo.core.engine.Engines;
import dev.gputopo.core.engine.Launch;
import dev.gputopo.core.engine.Parallelism;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pState;
import dev.gputopo.core.tuning.AllocatorConf;
import dev.gputopo.core.tuning.Variables;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Judges one container: its variables, its command and its {@code /dev/shm}. Needs no cluster. */
public final class SettingChecks {
  private static final Pattern ASSIGNMENT = Pattern.compile("\\b(" + VariableChecks.NAMES + ")=");
  private static final int MAX_VARIABLES = 512;

  private final RunningContainer container;
  private final Optional<NodeTopology> node;
  private final Map<String, String> variables;
  private final List<Diagnosis> found = new ArrayList<>();

  private SettingChecks(RunningContainer container, Optional<NodeTopology> node) {
    this.container = container;
    this.node = node;
    variables = ownVariables(container);
    variables.putAll(container.injected());
  }

  public static List<Diagnosis> of(RunningContainer container, Optional<NodeTopology> node) {
    return of(container, node, false);
  }

  /** {@code multiNode} says that the container is a rank of a job that spans nodes. */
  public static List<Diagnosis> of(
      RunningContainer container, Optional<NodeTopology> node, boolean multiNode) {
    var checks = new SettingChecks(container, node);
    VariableChecks.of(checks.variables, new JobContext(node, container.gpus() > 1, multiNode))
        .forEach(one -> checks.found.add(checks.withStepForForcedMode(one)));
    if (container.gpus() > 1) {
      checks.p2p();
      checks.allReduce();
    }
    checks.mnnvl();
    return checks.found.stream().map(one -> one.about("container " + container.name())).toList();
  }

  /** The NCCL and allocator variables that the container's author set, in its env or its script. */
  public static Map<String, String> ownVariables(RunningContainer container) {
    ContainerSpec spec = container.user().container();
    var own = new TreeMap<String, String>();
    Stream.concat(
            spec.env().stream().map(ContainerSpec.EnvEntry::name),
            spec.argv().stream()
                .flatMap(word -> ASSIGNMENT.matcher(word).results())
                .map(assignment -> assignment.group(1)))
        .filter(name -> name.matches(VariableChecks.NAMES))
        .distinct()
        .limit(MAX_VARIABLES)
        .forEach(
            name ->
                container.user().valueOf(List.of(name)).ifPresent(value -> own.put(name, value)));
    return own;
  }

  /** The user cannot remove a variable that gputopo set. */
  private Diagnosis withStepForForcedMode(Diagnosis one) {
    return one.check().equals(VariableChecks.P2P_DISABLED)
            && VariableChecks.p2pOff(container.injected()).isPresent()
        ? Diagnosis.problem(
            one.check(),
            one.cause(),
            "gputopo set it for the reason that the pod's gputopo.dev/reason annotation gives. If"
                + " that is a ForceOff mode which is not meant, remove the mode")
        : one;
  }

  private void p2p() {
    boolean off = VariableChecks.p2pOff(variables).isPresent();
    if (off && container.hasDefaultShm()) {
      found.add(
          Diagnosis.problem(
              "small-shm",
              "without P2P, NCCL exchanges data through /dev/shm, and the default 64 MB is too"
                  + " small",
              "Mount an emptyDir with medium: Memory there, or set shmSize in the policy"));
    }
    boolean keptToLinks = variables.getOrDefault(Variables.P2P_LEVEL, "").matches("NVL|NVB|XGMI");
    boolean usersOwn =
        ownVariables(container).keySet().stream().anyMatch(Variables.P2P_NAMES::contains);
    node.flatMap(NodeTopology::p2pState)
        .filter(
            state -> !off && !keptToLinks && state != P2pState.NONE && state != P2pState.VERIFIED)
        .ifPresent(
            state ->
                found.add(
                    Diagnosis.problemIf(
                        state == P2pState.BROKEN,
                        "p2p-risky",
                        "NCCL may use PCIe P2P, which on this node "
                            + (state == P2pState.BROKEN
                                ? "has failed the probe"
                                : "is unverified, and can hang"),
                        usersOwn
                            ? "Remove the NCCL_P2P variables, and let gputopo set them"
                            : "If the job hangs, recreate it with the annotation gputopo.dev/mode:"
                                + " ForceOff")));
  }

  private void allReduce() {
    boolean expandable =
        Optional.ofNullable(container.injected().get(Variables.ALLOCATOR))
            .or(() -> container.user().valueOf(Variables.ALLOCATOR_NAMES))
            .filter(AllocatorConf::isExpandable)
            .isPresent();
    String cause =
        "expandable_segments:True crashes custom all-reduce when CUDA graphs are captured";
    String next =
        "Remove that item from the allocator's variable, or give the engine "
            + AllReduceFlag.OPTION;
    if (expandable && container.launch() instanceof Launch.Server server) {
      boolean turnedOff =
          server
              .options()
              .usersFlag()
              .orElseGet(() -> container.injected().containsValue(AllReduceFlag.OPTION));
      // Across nodes, SGLang needs the two together.
      if (!turnedOff
          && !(server.engine().equals(Engines.SGLANG)
              && Parallelism.of(server.options()).nodes() != 1)) {
        found.add(Diagnosis.problem("expandable-segments", cause + ", and that is on", next));
      }
    } else if (expandable
        && (container.launch() instanceof Launch.Unsure
            || container.launch() instanceof Launch.Embedded)
        && container.user().container().argv().stream().noneMatch(AllReduceFlag::isMentionedIn)) {
      found.add(
          Diagnosis.note(
              "expandable-segments",
              cause + ", and the command does not show whether that is on",
              next));
    }
  }

  private void mnnvl() {
    if (node.filter(NodeTopology::inReadyClique).isPresent()
        && "1".equals(variables.get(Variables.MNNVL))
        && !"0".equals(variables.get(Variables.CUMEM))
        && !container.mayHaveImexChannel()) {
      found.add(
          Diagnosis.problem(
              "no-imex-channel",
              Variables.MNNVL
                  + "=1 makes NCCL fail at its start without an IMEX channel, and the container"
                  + " asks for none",
              "Claim a ComputeDomain's channel, or set the variable to 0"));
    }
  }
}
