package dev.gputopo.e2e.nccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.agent.fake.NcclJob;
import dev.gputopo.agent.fake.RealNccl;
import dev.gputopo.demo.controlplane.ControlPlane;
import dev.gputopo.e2e.support.SampleObjects;
import dev.gputopo.e2e.support.Shell;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code doctor --ras} asks the real NCCL. A job's ranks share one port, as those of a pod do. */
@EnabledOnOs(architectures = "amd64")
class RasTest {
  @TempDir Path directory;
  private final String address = "127.0.0.1:" + ControlPlane.freePorts(1).getFirst();
  private final Map<String, String> variables =
      Map.of("NCCL_RAS_ENABLE", "1", "NCCL_RAS_ADDR", address);

  private NcclJob run(RealNccl nccl) throws IOException {
    return NcclJob.run(nccl, SampleObjects.topology("hgx-h100"), 3, directory, _ -> variables);
  }

  private List<String> doctor(String... options) throws IOException {
    Shell doctor =
        Shell.inProcess(
            Map.of(),
            "",
            Stream.concat(Stream.of("doctor", "--ras", address, "-o", "json"), Stream.of(options))
                .toArray(String[]::new));
    return doctor.findings();
  }

  @ParameterizedTest
  @CsvSource({"a, problem rank-behind rank 2", "ab, problem collective-mismatch rank 2"})
  void namesTheRankWhoseCollectivesDiffer(String launched, String expected) throws IOException {
    try (NcclJob job = run(RealNccl.NEWEST)) {
      for (int rank = 0; rank < 3; rank++) {
        job.launch(rank, rank == 2 ? launched : "aa");
      }

      assertThat(doctor()).containsExactly(expected);
    }
  }

  @Test
  void aStoppedRankThatHoldsThePortIsNamed() throws IOException {
    try (NcclJob job = run(RealNccl.NEWEST)) {
      Shell.run(Map.of(), "", "sh", "-c", "kill -STOP " + job.rank(1).pid()).succeeded();

      assertThat(doctor()).containsExactly("problem rank-silent rank 1");
    }
  }

  @Test
  void anOldReleaseThatWaitsInItsStartIsNotAskedAndSurvives() throws IOException {
    try (var job = new NcclJob(RealNccl.OLD, SampleObjects.topology("hgx-h100"), 2, directory)) {
      job.start(0, variables);
      await().atMost(Duration.ofMinutes(1)).until(() -> job.log().contains("ncclCommInitRank"));
      assertThat(doctor()).containsExactly("unchecked ras");
      job.start(1, variables);
      await().atMost(Duration.ofMinutes(1)).until(job::hasStarted);

      assertThat(Shell.inProcess(Map.of(), "", "doctor", "--ras", address).out())
          .contains("older than 2.29.2", "--force");
      assertThat(doctor("--force")).containsExactly("note ras");
    }
  }

  @Test
  void aClosedPortIsNoAllClear() throws IOException {
    assertThat(doctor()).containsExactly("unchecked ras");
  }
}
