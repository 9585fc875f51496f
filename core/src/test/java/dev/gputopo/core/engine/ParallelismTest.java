package dev.gputopo.core.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ParallelismTest {
  private static LaunchSummary launch(String image, String command, String args) {
    return LaunchSummary.of(
        new ContainerSpec(
            image,
            command.isEmpty() ? List.of() : List.of(command.split(" ")),
            List.of(args.split(" ")),
            List.of()),
        Optional.empty());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          -tp 4                                                        | 4 | 4  | 1
          -tp 4 -pp 2 --data_parallel_size=2                           | 4 | 16 | 1
          -tp 4 -pp $(STAGES)                                          | 4 | 0  | 1
          -tp 4 --config a.yaml                                        | 4 | 0  | 1
          -tp 8 -n 2 -r 1                                              | 8 | 8  | 2
          --nnodes=1                                                   | 0 | 0  | 1
          -tp 2 -dp 8 -dpl 4 -dpa head                                 | 2 | 16 | 0
          --data-parallel-size 8 --data-parallel-size-local 0          | 0 | 0  | 0
          -tp 1 -dp 4 --data-parallel-size-local 4 -dpa 127.0.0.1      | 1 | 4  | 1
          -dp 2 --data-parallel-rank 1                                 | 0 | 0  | 0
          -dp 16 --data-parallel-address=head                          | 0 | 0  | 0
          """)
  void sizesAndNodesAreReadAsVllmReadsThem(String options, int tensor, int gpus, int nodes) {
    assertThat(launch("", "vllm serve m", options).parallelism())
        .isEqualTo(new Parallelism(tensor, gpus, nodes, false));
  }

  @Test
  void aCommandThatCannotBeEditedStillShowsSeveralNodes() {
    assertThat(launch("", "mpirun vllm serve m", "-dp 4 -dpl 2").engineSpansNodes()).isTrue();
    assertThat(launch("", "mpirun -n 2 vllm serve m", "-dp 4").engineSpansNodes()).isFalse();
  }

  @Test
  void theRocmImageAndTheGrpcServerAreServers() {
    assertThat(launch("vllm/vllm-openai-rocm:v0.14.0", "", "m -tp 2").kind())
        .isEqualTo(LaunchSummary.Kind.SERVER);
    assertThat(launch("", "python3 -m vllm.entrypoints.grpc_server", "--model m").kind())
        .isEqualTo(LaunchSummary.Kind.SERVER);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          -tp 2 --max_model_len=4096 --enable-prefix-caching | true
          --enable-eplb                                      | false
          --weight-transfer-config {}                        | false
          --mm-tensor-ipc torch_shm                          | false
          --an-option-of-next-year                           | false
          --enable-sleep                                     | false
          --config a.yaml                                    | false
          """)
  void expandableSegmentsNeedEveryOptionToBeKnownAsSafe(String options, boolean safe) {
    assertThat(launch("", "vllm serve m", options).toleratesExpandableSegments()).isEqualTo(safe);
  }
}
