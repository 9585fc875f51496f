package dev.gputopo.diagnosis.check.settings;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Machines;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.diagnosis.Doctor;
import dev.gputopo.diagnosis.Logs;
import dev.gputopo.diagnosis.TestPods;
import dev.gputopo.diagnosis.facts.ContainerFacts;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingChecksTest {
  private static String found(
      String sample,
      String variables,
      String command,
      Map<String, String> injected,
      boolean defaultShm) {
    ObjectNode pod =
        TestPods.pod(false, 2, "{hostIPC: %s}".formatted(!defaultShm), "{command: [sh, -c]}");
    pod.withArray("/spec/containers/0/args").add(command);
    Stream.of(variables.split(" "))
        .filter(item -> !item.isEmpty())
        .map(item -> item.split("=", 2))
        .forEach(
            item ->
                pod.withArray("/spec/containers/0/env")
                    .addObject()
                    .put("name", item[0])
                    .put("value", item[1]));
    RankFacts rank = TestPods.on(pod, Optional.of(Machines.sample(sample)));
    ContainerFacts own = rank.containers().getFirst();
    var tuned =
        new RankFacts(
            rank.pod(),
            rank.info(),
            List.of(
                new ContainerFacts(own.json(), own.model(), 2, own.own(), injected, defaultShm)),
            rank.node(),
            rank.topology(),
            rank.group());
    return Logs.withoutOk(Doctor.diagnose(JobFacts.ofManifest(tuned, ""))).stream()
        .filter(one -> !one.check().startsWith("rdma"))
        .map(one -> one.level().text() + " " + one.check())
        .collect(joining(", "));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          hgx-h100     | ''                                            | vllm serve m                             | ''
          hgx-h100     | NCCL_P2P_DISABLE=1                            | vllm serve m                             | problem p2p-disabled
          hgx-h100     | NCCL_P2P_LEVEL=LOC                            | vllm serve m                             | problem p2p-disabled
          hgx-h100     | ''                                            | NCCL_P2P_DISABLE=1 vllm serve m          | problem p2p-disabled
          rtx4090-pair | NCCL_P2P_DISABLE=1                            | vllm serve m                             | ''
          l40s-quad    | NCCL_P2P_LEVEL=SYS                            | vllm serve m                             | note p2p-risky
          hgx-h100     | NCCL_P2P_DISABLE=true                         | vllm serve m                             | problem misread-value
          hgx-h100     | NCCL_P2P_LEVEL=nvl                            | vllm serve m                             | problem misread-value
          hgx-h100     | ''                                            | NCCL_P2P_LEVEL=$LEVEL vllm serve m       | ''
          hgx-h100     | VLLM_DISABLE_CUSTOM_ALL_REDUCE=1              | vllm serve m                             | note no-such-variable
          hgx-h100     | PYTORCH_ALLOC_CONF=expandable_segments:True   | vllm serve m                             | problem expandable-segments
          hgx-h100     | PYTORCH_ALLOC_CONF=expandable_segments:True   | vllm serve m --disable-custom-all-reduce | ''
          hgx-h100     | PYTORCH_ALLOC_CONF=expandable_segments:True   | torchrun train.py                        | ''
          hgx-h100     | PYTORCH_ALLOC_CONF=expandable_segments:True   | python -m sglang.launch_server --nnodes 2 | ''
          gb200-rack-a | NCCL_MNNVL_ENABLE=1                           | vllm serve m                             | problem no-imex-channel
          gb200-rack-a | NCCL_CUMEM_ENABLE=0                           | vllm serve m                             | note cumem-disabled
          hgx-h100     | NCCL_MNNVL_ENABLE=1                           | vllm serve m                             | ''
          """)
  void aSettingIsFlaggedOnlyWhereItHurts(
      String sample, String variables, String command, String expected) {
    assertThat(found(sample, variables, command, Map.of(), false)).isEqualTo(expected);
  }

  @Test
  void whatWasInjectedCounts() {
    assertThat(
            found(
                "hgx-h100",
                "PYTORCH_ALLOC_CONF=expandable_segments:True",
                "vllm serve m",
                Map.of(AllReduceFlag.SCRIPT_VARIABLE, AllReduceFlag.OPTION),
                true))
        .isEmpty();
    assertThat(found("rtx4090-pair", "", "vllm serve m", Map.of(Variables.P2P_DISABLE, "1"), true))
        .isEqualTo("problem small-shm");
  }
}
