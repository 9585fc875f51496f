package dev.gputopo.e2e.kubelet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.agent.fake.RealNccl;
import dev.gputopo.core.Keys;
import dev.gputopo.e2e.support.KubeletTest;
import dev.gputopo.e2e.support.NcclPods;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The real NCCL starts under the variables that the real kubelet gives a tuned pod. */
@EnabledOnOs(architectures = "amd64")
class RealNcclPodTest extends KubeletTest {
  @AfterEach
  void deleteThePolicy() {
    client.resources(GpuTopologyPolicy.class).withName("pools").delete();
  }

  @ParameterizedTest
  @CsvSource({"OLD, real, true", "NEWEST, real, true", "OLD, other, false", "NEWEST, other, false"})
  void aPoolsVariablesArriveOnlyInsideIt(RealNccl nccl, String host, boolean inside)
      throws IOException {
    client
        .resource(
            policyYaml(
                "pools",
                "{priority: 9, nodePools: [{name: a, nodeSelector: {matchLabels: {kubernetes.io/hostname: %s}}, env: {NCCL_NET: Socket, NCCL_ALGO: Ring}}]}"
                    .formatted(host)))
        .create();
    await()
        .during(Duration.ofSeconds(1))
        .until(() -> "pools".equals(labelsOfATrialPod().get(Keys.POLICY)));
    Path directory = Files.createTempDirectory(machine.file(""), "job");

    schedule(
        NcclPods.running(
                "job",
                nccl,
                directory,
                2,
                "env | grep ^NCCL_; sleep 600 | rank /dev/shm/id 1 2 >/dev/shm/other & sleep 600 |"
                    + " rank /dev/shm/id 0 2")
            .editSpec()
            .withNodeSelector(Map.of("gputopo.dev/nvlink", "partial"))
            .endSpec());

    List<String> log = printedBy("job");
    assertThat(log)
        .contains("started", "NCCL_P2P_LEVEL=NVL")
        .noneMatch(line -> line.matches("NCCL_(NET|ALGO)=.*"))
        .anyMatch(line -> line.contains("via P2P"));
    assertThat(log.stream().anyMatch(line -> line.contains("NCCL_ALGO set by environment to Ring")))
        .isEqualTo(inside);
  }
}
