package dev.gputopo.cli.command;

import static dev.gputopo.agent.fake.ProbeMachines.cards;
import static dev.gputopo.agent.fake.ProbeMachines.withNccl;
import static dev.gputopo.cli.HostRun.succeeded;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeLibrary;
import dev.gputopo.cli.HostRun;
import dev.gputopo.cli.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code probe nccl} from the command line to the stored result. It needs 160 MiB in /dev/shm. */
@Tag("slow")
class ProbeNcclCommandTest {
  @TempDir Path directory;
  private FakeHost host;

  @BeforeEach
  void anEmptyMachine() {
    host = new FakeHost(directory);
  }

  private Run run(String... args) {
    return HostRun.run(host, args);
  }

  @Test
  void theWinnerReachesInspectAndACaptureAndLapsesWithTheLibrary() throws IOException {
    host.nvml(cards(2)).runtime(FakeLibrary.CUDA, 2, "nccl-path PXB", "nccl-fault crash shm");
    Path library =
        Files.createDirectories(directory.resolve("alice's venv")).resolve("libnccl.so.2");
    Files.copy(FakeLibrary.NCCL.directory().resolve("libnccl.so.2"), library);

    Run probe = run("probe", "nccl", "--library", library.getParent().toString());

    assertThat(probe.code()).as(probe.err()).isOne();
    assertThat(probe.err())
        .contains("nccl GPU0,1 with NCCL_P2P_DISABLE=1: broken (the small all-reduce crashed")
        .containsPattern("with NCCL's defaults: verified \\([\\d.]+ GB/s via P2P/CUMEM\\)");
    assertThat(probe.out())
        .containsPattern("NCCL_P2P_LEVEL=PXB +0,1 +P2P/CUMEM +[\\d.]+ +[\\d.]+ +[\\d.]+ +verified")
        .containsPattern("over all GPUs: .*, where the table gives NCCL_P2P_DISABLE=1")
        .endsWith("Result: broken\n");
    JsonNode report = HostRun.inspect(host);
    assertThat(report.at("/allReduce/ruledOut").toString()).isEqualTo("[{\"p2p\":\"off\"}]");
    assertThat(FakeHost.labels(report))
        .contains("allreduce-gbytes=" + report.at("/allReduce/all/gbytes").asLong());
    assertThat(FakeHost.warnings(report))
        .anyMatch(text -> text.startsWith("the all-reduce probe ruled out NCCL_P2P_DISABLE=1"));
    String saved = directory.resolve("capture").toString();
    succeeded(run("capture", saved));
    assertThat(Path.of(saved, "probe.txt"))
        .content()
        .doesNotContain("alice", "secret-host", "10.1");
    assertThat(Run.of("inspect", "--from", saved).out()).contains("Best all-reduce over all GPUs");

    Files.write(library, new byte[1], StandardOpenOption.APPEND);
    assertThat(HostRun.inspect(host).get("allReduce").isNull()).isTrue();
  }

  @Test
  void withOneGpuItSaysWhatItCouldNotCheckAndKeepsNothing() throws IOException {
    withNccl(host, cards(1));

    JsonNode report = run("probe", "nccl", "-o", "json").json();

    assertThat(report.get("result").asText()).isEqualTo("verified");
    assertThat(report.at("/tests/0").has("gbytes")).isFalse();
    assertThat(report.at("/notChecked/0").asText()).contains("two GPUs or more");
    assertThat(host.root().resolve("run/gputopo")).doesNotExist();
  }

  @Test
  void withoutAUsableLibraryItExitsFourAndSaysHowToGiveOne() {
    host.nvml(cards(2)).runtime(FakeLibrary.CUDA, 2);
    host.files.write("empty.so", "");
    String empty = directory.resolve("empty.so").toString();
    String other = FakeLibrary.CUDA.directory().resolve(FakeLibrary.CUDA.file).toString();

    assertExitsFour(directory + "/absent.so", "absent.so was not found");
    assertExitsFour(empty, "file too short");
    assertExitsFour(other, "is not NCCL 2: it has no ncclGetVersion");
    run("probe", "nccl", "--ranks", "2").assertRefused("--ranks is for one GPU");
    assertThat(
            succeeded(
                    run("probe", "nccl", "--check", "--library", FakeLibrary.NCCL.directory() + ""))
                .out())
        .containsPattern("NCCL 2[\\d.]+ loads, from /");
  }

  private void assertExitsFour(String library, String cause) {
    Run result = run("probe", "nccl", "--library", library);
    assertThat(result.code()).as(result.err()).isEqualTo(4);
    assertThat(result.err()).contains(cause, "--library");
  }
}
