package dev.gputopo.diagnosis.check.settings;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Machines;
import dev.gputopo.diagnosis.TestPods;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ShmChecksTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          8 | vllm, serve, m, -tp=8 |                                  | problem small-shm
          2 | vllm, serve, m, -tp=2 |                                  | note small-shm
          8 | vllm, serve, m, -tp=8 | {medium: Memory, sizeLimit: 64Mi} | problem small-shm
          8 | vllm, serve, m, -tp=8 | {medium: Memory, sizeLimit: 2Gi} |
          8 | vllm, serve, m, -tp=8 | {medium: Memory}                 |
          8 | vllm, serve, m, -tp=8 | {}                               | note shm-on-disk
          8 | torchrun, a.py        |                                  | note small-shm
          1 | torchrun, a.py        |                                  |
          """)
  void itMustFitTheCommand(int gpus, String command, String emptyDir, String expected) {
    ObjectNode pod =
        TestPods.pod(
            false,
            gpus,
            "{volumes: [{name: shm, emptyDir: %s}]}".formatted(emptyDir),
            "{command: [%s], volumeMounts: [%s]}"
                .formatted(command, emptyDir == null ? "" : "{name: shm, mountPath: /dev/shm}"));

    assertThat(TestPods.findings(pod, Machines.sample("hgx-h100")))
        .isEqualTo(Stream.ofNullable(expected).toList());
  }
}
