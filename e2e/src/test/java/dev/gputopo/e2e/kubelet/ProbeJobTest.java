package dev.gputopo.e2e.kubelet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeLibrary;
import dev.gputopo.core.Keys;
import dev.gputopo.e2e.support.KubeletCluster;
import dev.gputopo.e2e.support.KubeletTest;
import dev.gputopo.e2e.support.NcclPods;
import dev.gputopo.e2e.support.Shell;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** {@code probe network --like} on the real kubelet, with the fake NCCL between its pods. */
class ProbeJobTest extends KubeletTest {
  private static final String LABEL = "gputopo.dev/network-probe";

  @BeforeEach
  void runTheUsersPod() throws IOException {
    Path directory = Files.createTempDirectory(machine.file(""), "job");
    FakeHost host = new FakeHost(directory).networkNode("unused", "net-rate 20");
    PodBuilder pod =
        asking(engine("train"), "nvidia.com/gpu", 1)
            .editSpec()
            .editFirstContainer()
            .withCommand("sleep")
            .withArgs("900")
            .endContainer()
            .endSpec();
    NcclPods.mount(pod, directory, FakeLibrary.NVML.directory().getParent());
    Stream.of("LD_LIBRARY_PATH", "FAKE_MACHINE")
        .forEach(name -> withEnv(pod, name, host.environment.get(name)));
    schedule(withEnv(pod, "NCCL_SOCKET_IFNAME", "eth0"));
  }

  @AfterEach
  void nothingIsLeftBehind() {
    patchNode(
        KubeletCluster.NODE,
        "{'labels':{'kubernetes.io/hostname':'%s'}}".formatted(KubeletCluster.NODE));
    await()
        .until(
            () ->
                kubectl("", "get", "jobs,pods,services,secrets", "-l", LABEL, "-o", "name")
                    .succeeded()
                    .out(),
            String::isEmpty);
  }

  private static Shell probe(String options) {
    return gputopo(
        "", ("probe network --like train --size 1 --nodes 2 " + options).strip().split(" ", -1));
  }

  @Test
  void twoPodsMeetAndReport() {
    // Without this label, the one real node may take both pods.
    patchNode(KubeletCluster.NODE, "{'labels':{'kubernetes.io/hostname':null}}");

    Shell probe = probe("").succeeded();

    assertThat(probe.err()).contains("round 1: 1 pair");
    assertThat(probe.out())
        .contains("0 real#0", "1 real#1", "Transport: NET/Socket")
        .endsWith("Result: verified\n");
  }

  @Test
  void aPodThatStaysPendingIsExplained() {
    Shell probe = probe("--start-timeout 10 --timeout 10");

    assertThat(probe.code()).isOne();
    assertThat(probe.err())
        .contains("a pod is Pending, as the scheduler finds no node", "anti-affinity");
  }

  @Test
  void anInterruptDeletesTheJob() throws Exception {
    Process probe =
        new ProcessBuilder(
                Shell.GPUTOPO,
                "probe",
                "network",
                "--like=train",
                "--nodes=2",
                "--kubeconfig=" + cluster.kubeconfig())
            .start();
    try {
      List<Pod> pods =
          await()
              .until(
                  () -> client.pods().withLabel(LABEL).list().getItems(),
                  found -> found.size() == 2);
      assertThat(pods)
          .allMatch(pod -> pod.getMetadata().getAnnotations().containsKey(Keys.PROFILE));
    } finally {
      probe.destroy();
      probe.waitFor();
    }
  }
}
