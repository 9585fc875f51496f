package dev.gputopo.agent.probe.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeLibrary;
import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.agent.fake.ProbeMachines;
import dev.gputopo.agent.fake.RealNccl;
import dev.gputopo.agent.probe.Prober;
import dev.gputopo.core.probe.AllReduceSelector;
import dev.gputopo.core.probe.NcclRun;
import dev.gputopo.core.probe.Verdict;
import dev.gputopo.core.topology.NodeTopology;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * The probe's own ranks on the real library. Its kernels do nothing here, so every sum is wrong.
 */
@Tag("slow")
@EnabledOnOs(architectures = "amd64")
@ParameterizedClass
@EnumSource
class RealNcclProbeTest {
  @Parameter RealNccl nccl;
  @TempDir Path directory;

  private final List<String> log = new ArrayList<>();

  private List<String> probe(FakeMachine machine, Map<String, String> environment)
      throws Exception {
    FakeHost host =
        new FakeHost(directory).nvml(machine).runtime(FakeLibrary.CUDA, machine.cards.size());
    NodeTopology node = host.scan().topology();
    host.environment.putAll(nccl.on(node, directory));
    host.environment.putAll(environment);
    Files.createDirectories(directory.resolve("container/dev/shm"));
    var request =
        new NcclRequest(
            Optional.of(nccl.library()),
            List.of(),
            1,
            2 << 20,
            Duration.ofMinutes(2),
            new ResourceCheck(directory.resolve("container")),
            log::add);

    NcclRun run =
        new Prober(host.machine(), Optional.empty(), host.environment, Duration.ofMinutes(1))
            .runNccl(request, (_, _) -> {})
            .run();

    assertThat(run.verdict()).as("%s", run).isEqualTo(Verdict.BROKEN);
    assertThat(run.broken())
        .allSatisfy(
            trial ->
                assertThat(trial.why())
                    .startsWith("the small all-reduce gave wrong values (2048 of 2048)"));
    assertThat(AllReduceSelector.select(node, run.trials()).orElseThrow().all()).isNull();
    return run.broken().stream()
        .map(trial -> trial.setting().describe(node.vendor()) + ": " + trial.transport())
        .toList();
  }

  @Test
  void itReadsEachCandidatesTransportAndNoFileChangesIt() throws Exception {
    Files.writeString(
        directory.resolve(".nccl.conf"),
        "NCCL_NET=IB\n"
            + "NCCL_P2P_DISABLE=1\n"
            + "NCCL_COMM_ID=nowhere\n"
            + "NCCL_DEBUG_SUBSYS=COLL\n"
            + "NCCL_SHM_DISABLE=1\n"
            + "NCCL_ALGO=Unknown\n");

    assertThat(probe(ProbeMachines.cards(2), Map.of("HOME", directory.toString())))
        .containsExactly(
            "NCCL_P2P_DISABLE=1: SHM/direct",
            "NCCL_P2P_LEVEL=PXB: P2P/IPC",
            "NCCL's defaults: P2P/IPC",
            "NCCL_CUMEM_ENABLE=0: P2P/IPC",
            "NCCL_P2P_DISABLE=1 NCCL_CUMEM_ENABLE=0: SHM/direct");
    assertThat(log)
        .noneMatch(line -> line.matches(".*(NCCL_NET|NCCL_ALGO|NCCL_SHM_DISABLE) set by.*"));
  }
}
