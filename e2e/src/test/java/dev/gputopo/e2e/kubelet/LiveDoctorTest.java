package dev.gputopo.e2e.kubelet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.agent.fake.RealNccl;
import dev.gputopo.e2e.support.KubeletCluster;
import dev.gputopo.e2e.support.KubeletTest;
import dev.gputopo.e2e.support.NcclPods;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code doctor --live} on ranks of the real NCCL, in pods on the real kubelet. */
@EnabledOnOs(architectures = "amd64")
class LiveDoctorTest extends KubeletTest {
  private Path directory;

  @BeforeEach
  void makeTheJobsDirectory() throws IOException {
    directory = Files.createTempDirectory(machine.file(""), "job");
  }

  /** The rank launches these collectives. It gets the signal that is written to its file. */
  private void start(RealNccl nccl, int rank, int ranks, String collectives) throws IOException {
    String script =
        """
        (echo %3$s; sleep 900) | NCCL_HOSTID=$HOSTNAME rank %4$s/id %1$d %2$d &
        until [ -s %4$s/signal-%1$d ]; do sleep 1; done
        for process in /proc/[0-9]*; do
          if grep -qs nccl-rank $process/comm; then kill -$(cat %4$s/signal-%1$d) ${process#/proc/}; fi
        done
        echo signalled; sleep 900
        """
            .formatted(rank, ranks, collectives, directory);
    schedule(
        NcclPods.running("train-" + rank, nccl, directory, 1, script)
            .editMetadata()
            .addToLabels("training.kubeflow.org/job-name", "train")
            .endMetadata());
  }

  private static void awaitLine(int rank, String text) {
    await().until(() -> kubectl("", "logs", "train-" + rank).out(), log -> log.contains(text));
  }

  private static List<String> live(Path kubeconfig) throws IOException {
    return inProcess(kubeconfig, "", "doctor", "job", "pytorchjob/train", "--live", "-o", "json")
        .findings()
        .stream()
        .filter(one -> one.matches("\\w+ (ras|rank-|communicator).*"))
        .toList();
  }

  @ParameterizedTest
  @CsvSource({"aa, a, '', rank-behind", "'', '', STOP, rank-silent", "'', '', KILL, rank-silent"})
  void namesTheRankWithItsPodAndNode(String usual, String odd, String signal, String check)
      throws IOException {
    for (int rank = 0; rank < 3; rank++) {
      start(RealNccl.NEWEST, rank, 3, rank == 0 ? odd : usual);
    }
    IntStream.range(0, 3).forEach(rank -> awaitLine(rank, "launched"));
    if (!signal.isEmpty()) {
      Files.writeString(directory.resolve("signal-0"), signal);
      awaitLine(0, "signalled");
    }

    assertThat(live(cluster.kubeconfig()))
        .containsExactly("problem " + check + " rank 0 in pod train-0 on " + KubeletCluster.NODE);
  }

  @Test
  void anOldReleaseThatWaitsInItsStartSurvives() throws IOException {
    start(RealNccl.OLD, 0, 3, "");
    start(RealNccl.OLD, 1, 3, "");
    IntStream.range(0, 2).forEach(rank -> awaitLine(rank, "ncclCommInitRank"));

    assertThat(live(cluster.kubeconfig())).containsExactly("unchecked ras");

    start(RealNccl.OLD, 2, 3, "");
    IntStream.range(0, 3).forEach(rank -> awaitLine(rank, "started"));
    assertThat(gputopo("", "doctor", "pod", "train-1", "--live").out())
        .contains("older than 2.29.2");
    kubectl("", "create", "serviceaccount", "viewer").succeeded();
    kubectl(
            "",
            "create",
            "clusterrolebinding",
            "viewer",
            "--clusterrole=gputopo-view",
            "--serviceaccount=default:viewer")
        .succeeded();
    Path viewer =
        kubeconfigWith(kubectl("", "create", "token", "viewer").succeeded().out().strip());
    assertThat(inProcess(viewer, "", "doctor", "job", "pytorchjob/train", "--live").out())
        .contains("pods/portforward");
  }
}
