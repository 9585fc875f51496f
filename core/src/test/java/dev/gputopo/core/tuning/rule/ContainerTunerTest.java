package dev.gputopo.core.tuning.rule;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.Machines;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.engine.ContainerSpec;
import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.topology.Vendor;
import dev.gputopo.core.tuning.AllocatorChoice;
import dev.gputopo.core.tuning.AllocatorScope;
import dev.gputopo.core.tuning.ExpandableSegments;
import dev.gputopo.core.tuning.Mnnvl;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Tuning;
import dev.gputopo.core.tuning.TuningRules;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ContainerTunerTest {
  private static final Tuning NVLINK = new Tuning(Profile.NVLINK, "NVL", true, "");
  private static final Tuning NO_P2P = new Tuning(Profile.NO_P2P, "", false, "");
  private static final Tuning UNKNOWN = TuningRules.unknown("");
  private static final String PLAIN = "max_split_size_mb:512";
  private static final String EXPANDABLE = "expandable_segments:True,max_split_size_mb:512";

  private static ContainerSpec container(List<String> command, String... env) {
    return new ContainerSpec(
        "example/image",
        command,
        List.of(),
        Stream.of(env)
            .map(e -> e.split("=", 2))
            .map(e -> new ContainerSpec.EnvEntry(e[0], e.length > 1 ? e[1] : null))
            .toList());
  }

  /** One container of two GPUs, alone in its pod, that can land on the given kinds of node. */
  private record Tuned(ContainerTuner tuner, Map<Slot, String> slots, Remarks remarks) {
    Set<String> warnings() {
      return remarks.warnings();
    }
  }

  private static TargetNode target(Tuning tuning) {
    return new TargetNode(NodeShape.of(Machines.sample("rtx4090-pair")), tuning);
  }

  private static Tuned plan(String command, String... env) {
    return plan(container(List.of(command.split(" ", -1)), env), ExpandableSegments.AUTO);
  }

  private static Tuned plan(ContainerSpec container, ExpandableSegments expandable) {
    return plan(container, new AllocatorChoice(AllocatorScope.ALL, expandable, 512), NVLINK);
  }

  private static Tuned plan(ContainerSpec container, AllocatorChoice allocator, Tuning... reach) {
    var tuner =
        new ContainerTuner(
            new RuleContext(
                LaunchSummary.of(container, Optional.empty()),
                UserVariables.of(container),
                UserVariables.NONE,
                2,
                Set.of(Vendor.NVIDIA),
                false,
                false,
                true,
                RuleContext.ImexChannel.UP_TO_THE_PLUGIN,
                new TuningOptions(allocator, Mnnvl.AUTO, false, List.of()),
                List.of(""),
                new Reach(Stream.of(reach).map(ContainerTunerTest::target).toList(), false),
                Peers.NONE));
    Remarks remarks = Remarks.empty();
    return new Tuned(tuner, tuner.atCreation(remarks), remarks);
  }

  private static Map<Slot, String> values(Tuned plan, Tuning tuning) {
    return ContainerTuner.valuesOf(plan.tuner().onNode(target(tuning), plan.slots()));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          torchrun a.py      |                  | AUTO    | AUTO     | 512 |
          torchrun a.py      |                  | AUTO    | AUTO     | 0   |
          torchrun a.py      |                  | ENGINES | AUTO     | 128 |
          torchrun a.py      |                  | AUTO    | AUTO     | 128 | max_split_size_mb:128
          torchrun a.py      |                  | ALL     | AUTO     | 512 | max_split_size_mb:512
          torchrun a.py      |                  | AUTO    | TRAINING | 512 | expandable_segments:True
          ray start --block  |                  | AUTO    | TRAINING | 512 |
          sh serve.sh        | NVLINK_MODE=auto | AUTO    | TRAINING | 512 | max_split_size_mb:512
          sh start-vllm.sh   |                  | AUTO    | TRAINING | 512 |
          vllm serve m       |                  | AUTO    | AUTO     | 0   | expandable_segments:True
          vllm serve m       |                  | AUTO    | NEVER    | 0   |
          python -m sglang.launch_server | | AUTO | TRAINING | 512 | max_split_size_mb:512
          python -m huggingfaceserver    | | AUTO | TRAINING | 512 | max_split_size_mb:512
          """)
  void onlyEnginesGetTheSplitLimitAndOthersGetNoSlot(
      String command,
      String env,
      AllocatorScope scope,
      ExpandableSegments expandable,
      int size,
      String expected) {
    ContainerSpec spec =
        container(List.of(command.split(" ", -1)), Stream.ofNullable(env).toArray(String[]::new));
    assertThat(
            values(plan(spec, new AllocatorChoice(scope, expandable, size), NO_P2P), NO_P2P)
                .get(Slot.ALLOCATOR))
        .isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "vllm serve m --kv-offloading-size 8, --kv-offloading-size",
    "vllm serve m --kv_transfer_config={}, --kv-transfer-config",
    "python -m sglang.launch_server --disaggregation-mode prefill, --disaggregation-mode",
    "mpirun vllm serve m --kv-transfer-config {}, --kv-transfer-config"
  })
  void aUsersExpandableSegmentsBesideAKvConnectorAreNamed(String command, String option) {
    assertThat(plan(command, "PYTORCH_ALLOC_CONF=expandable_segments:True").warnings())
        .anyMatch(warning -> warning.contains("clashes with " + option));
    assertThat(plan(command).warnings()).isEmpty();
  }

  @Test
  void vllmsSwitchesAreSetOnlyWhereEveryNodeInReachNeedsThem() {
    ContainerSpec vllm = container(List.of("vllm", "serve", "m"));
    Slot symmetric = Slot.of("VLLM_ALLREDUCE_USE_SYMM_MEM");
    assertThat(values(plan(vllm, AllocatorChoice.DEFAULT, NO_P2P), NO_P2P))
        .containsEntry(symmetric, "0")
        .containsEntry(Slot.of("VLLM_ALLREDUCE_USE_FLASHINFER"), "0");
    assertThat(values(plan(vllm, AllocatorChoice.DEFAULT, NO_P2P, NVLINK), NO_P2P))
        .doesNotContainKey(symmetric);
    assertThat(values(plan(vllm, AllocatorChoice.DEFAULT, NO_P2P, UNKNOWN), NO_P2P))
        .doesNotContainKey(symmetric);
  }

  @Test
  void anEngineGetsEachProfilesValues() {
    Tuned plan = plan("vllm serve m");

    assertThat(values(plan, NVLINK).values()).containsExactly("0", "NVL", PLAIN, "--dtype=auto");
    assertThat(values(plan, NO_P2P).values())
        .containsExactly("1", "", EXPANDABLE, AllReduceFlag.OPTION);
    assertThat(values(plan, UNKNOWN).values()).containsExactly("0", "", "", "--dtype=auto");
    assertThat(plan.warnings()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "torchrun train.py",
        "sh -c vllm",
        "vllm serve m --no-disable-custom-all-reduce",
        "vllm serve m --kv-transfer-config={}",
        "vllm serve m --kv_transfer_config.kv_role both",
        "vllm serve m --enable-sleep",
        "vllm serve m --config a.yaml -tp 2",
        "python -m sglang.launch_server --enable-memory-saver"
      })
  void expandableSegmentsAreWithheldUnlessProvablySafe(String command) {
    assertThat(values(plan(command), NO_P2P)).containsEntry(Slot.ALLOCATOR, PLAIN);
  }

  @Test
  void thePolicyCanAskForExpandableSegmentsInTrainingOrRefuseThem() {
    BiFunction<String, ExpandableSegments, Map<Slot, String>> on =
        (command, setting) -> values(plan(container(List.of(command.split(" "))), setting), NO_P2P);

    assertThat(on.apply("torchrun a.py", ExpandableSegments.TRAINING))
        .containsEntry(Slot.ALLOCATOR, EXPANDABLE);
    assertThat(on.apply("sh start-vllm.sh", ExpandableSegments.TRAINING))
        .containsEntry(Slot.ALLOCATOR, PLAIN);
    assertThat(on.apply("vllm serve m", ExpandableSegments.NEVER))
        .containsEntry(Slot.ALLOCATOR, PLAIN);
  }

  @ParameterizedTest
  @CsvSource({
    "NCCL_P2P_LEVEL=SYS, ALLOCATOR ENGINE_FLAG",
    "NCCL_P2P_DISABLE=, ALLOCATOR ENGINE_FLAG",
    "NCCL_P2P_DISABLE, ALLOCATOR ENGINE_FLAG",
    "PYTORCH_ALLOC_CONF=a:1, P2P_DISABLE P2P_LEVEL ENGINE_FLAG",
    "PYTORCH_HIP_ALLOC_CONF, P2P_DISABLE P2P_LEVEL ENGINE_FLAG",
    "GPUTOPO_ENGINE_FLAG=x, P2P_DISABLE P2P_LEVEL ALLOCATOR"
  })
  void aUsersVariableKeepsItsWholeSetting(String env, String slots) {
    assertThat(plan("vllm serve m", env).slots().keySet())
        .map(slot -> slot.key().toUpperCase(Locale.ROOT).replace('-', '_'))
        .containsExactly(slots.split(" "));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "export NCCL_P2P_LEVEL=SYS; train | true",
        "NCCL_P2P_DISABLE='1' train | true",
        "export NCCL_P2P_LEVEL=$LEVEL | true",
        "export NCCL_P2P_DISABLE=\"${NCCL_P2P_DISABLE:-1}\" | true",
        ": ${NCCL_P2P_LEVEL:=PHB} | true",
        "echo NCCL_P2P_LEVEL=$NCCL_P2P_LEVEL | false",
        "echo \"got NCCL_P2P_LEVEL=[${NCCL_P2P_LEVEL}]\" | false",
        "echo level ${NCCL_P2P_LEVEL:-unset} | false",
        "`  # export NCCL_P2P_LEVEL=SYS` | false",
        "train # NCCL_P2P_LEVEL=SYS was slower | false",
        "MY_NCCL_P2P_LEVEL=SYS train | false"
      })
  void anAssignmentInTheScriptIsTheUsersToo(String script, boolean theirs) {
    var plan = plan(container(List.of("sh", "-c", script)), ExpandableSegments.AUTO);

    assertThat(plan.slots().keySet().contains(Slot.P2P_DISABLE)).isEqualTo(!theirs);
  }

  @Test
  void aUsersExpandableSegmentsGetTheFlagOnEveryNode() {
    Tuned plan = plan("vllm serve m", "PYTORCH_ALLOC_CONF=expandable_segments: True");

    assertThat(values(plan, NVLINK))
        .containsEntry(Slot.ENGINE_FLAG, AllReduceFlag.OPTION)
        .doesNotContainKey(Slot.ALLOCATOR);
    assertThat(values(plan, UNKNOWN)).containsEntry(Slot.ENGINE_FLAG, AllReduceFlag.OPTION);
    assertThat(plan.tuner().report(target(NVLINK), values(plan, NVLINK)).notes())
        .anyMatch(note -> note.contains("expandable segments crash"));
  }

  @ParameterizedTest
  @CsvSource({
    "vllm serve m --no-disable-custom-all-reduce, true",
    "sh start-vllm.sh, true",
    "vllm serve m --disable-custom-all-reduce, false",
    "torchrun train.py, false"
  })
  void theyEarnAWarningWhereTheFlagCannotBeAdded(String command, boolean warned) {
    Tuned plan = plan(command, "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True");

    assertThat(plan.warnings().stream().anyMatch(warning -> warning.contains("crashes")))
        .isEqualTo(warned);
  }

  @Test
  void multiNodeSglangKeepsItsAllocatorAndFlag() {
    assertThat(values(plan("python3 -m sglang.launch_server --nnodes 2"), NO_P2P))
        .containsOnlyKeys(Slot.P2P_DISABLE, Slot.P2P_LEVEL);
    assertThat(values(plan("python3 -m sglang.launch_server --nnodes=1"), NO_P2P))
        .containsKey(Slot.ENGINE_FLAG);
  }

  @Test
  void withoutAStandInTheFlagIsDecidedAtCreationAndStays() {
    ContainerSpec spec = container(List.of("vllm", "serve", "--config", "a.yaml"));
    assertThat(plan(spec, AllocatorChoice.DEFAULT, NVLINK).slots())
        .doesNotContainKey(Slot.ENGINE_FLAG);
    assertThat(values(plan(spec, AllocatorChoice.DEFAULT, NVLINK, NO_P2P), NVLINK))
        .containsEntry(Slot.ENGINE_FLAG, AllReduceFlag.OPTION);
  }
}
