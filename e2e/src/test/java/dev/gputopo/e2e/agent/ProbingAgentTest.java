package dev.gputopo.e2e.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeKubelet;
import dev.gputopo.agent.fake.FakeLibrary;
import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.agent.fake.ProbeMachines;
import dev.gputopo.agent.health.AgentMetrics;
import dev.gputopo.agent.probe.IdleCheck;
import dev.gputopo.agent.probe.ProbeScheduler;
import dev.gputopo.agent.probe.Prober;
import dev.gputopo.agent.probe.nccl.NcclRequest;
import dev.gputopo.agent.probe.nccl.ResourceCheck;
import dev.gputopo.agent.publish.NodeClient;
import dev.gputopo.agent.publish.NodePublisher;
import dev.gputopo.agent.scan.LocalTopologySource;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.core.Keys;
import dev.gputopo.e2e.support.ClusterTest;
import dev.gputopo.e2e.support.StartedContainer;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** From an agent's probes to the settings of new pods, on the real API server. */
class ProbingAgentTest extends ClusterTest {
  private static final String A_POD =
      "pod_resources {namespace: 'a' name: 'b' containers {devices {resource_name: 'nvidia.com/gpu' device_ids: '%s'}}}"
          .formatted(FakeMachine.uuid(0));

  @TempDir Path directory;
  private FakeHost host;
  private FakeKubelet kubelet;
  private Optional<NcclRequest> nccl = Optional.empty();
  private Duration clock = Duration.ZERO;

  /** One round of an agent that has just started. */
  private void round() throws InterruptedException {
    round(newAgent());
  }

  private void round(ProbeScheduler agent) throws InterruptedException {
    new NodePublisher(new NodeClient(client, "gpu"), true, Optional.empty())
        .publish(agent.probeIfDue(host.machine().scan()).capture().topology());
  }

  private ProbeScheduler newAgent() {
    LocalTopologySource machine = host.machine();
    var prober =
        new Prober(
            machine,
            Optional.of(new IdleCheck(new HostRoot(host.sysfs.root()), kubelet.paths, true, 5)),
            host.environment,
            Duration.ofMinutes(2));
    return new ProbeScheduler(
        machine,
        prober,
        nccl,
        new NodeClient(client, "gpu"),
        new AgentMetrics(),
        () -> clock.toNanos());
  }

  private static Pod newPod() {
    return client
        .resource(vllm("trial").editSpec().withNodeName("gpu").endSpec().build())
        .dryRun()
        .create();
  }

  private static void awaitNewPods(StartedContainer settings) {
    await().untilAsserted(() -> assertThat(StartedContainer.from(newPod())).isEqualTo(settings));
  }

  private static List<String> events(String reason) {
    return events(client.nodes().withName("gpu").get(), reason).stream()
        .map(Event::getMessage)
        .toList();
  }

  private static String label(String name) {
    return client.nodes().withName("gpu").get().getMetadata().getLabels().get(Keys.PREFIX + name);
  }

  @BeforeEach
  void aPcieNode() throws IOException {
    cluster.addNode("gpu", 2);
    host = new FakeHost(directory).nvml(ProbeMachines.cards(2)).runtime(FakeLibrary.CUDA, 2);
    kubelet = new FakeKubelet(directory.resolve("k"));
    kubelet.start();
  }

  @AfterEach
  void stopKubelet() {
    kubelet.close();
  }

  @Test
  void anIdleNodeIsProbedOnceForEachBootAndOnRequest() throws Exception {
    applyPolicy("{}");
    kubelet.podsHold(A_POD);
    round();
    awaitNewPods(StartedContainer.NO_P2P.withVllmSwitches());
    assertThat(directory.resolve("loaded")).doesNotExist();

    kubelet.podsHold("");
    round();
    assertThat(label("p2p")).isEqualTo("verified");
    awaitNewPods(StartedContainer.pcieP2p("PHB"));
    host.runtime(FakeLibrary.CUDA, 2, "corrupt load GPU1");
    round();
    assertThat(label("p2p")).isEqualTo("verified");
    assertThat(events("GpuProbePassed")).hasSize(1);

    applyPolicy("{pcieP2P: Reported}");
    patchNode("gpu", "{'annotations':{'gputopo.dev/probe':'again'}}");
    round();
    round();
    assertThat(label("p2p")).isEqualTo("broken");
    awaitNewPods(StartedContainer.NO_P2P.withVllmSwitches());
    assertThat(events("GpuProbeFailed"))
        .singleElement()
        .asString()
        .contains("p2p GPU1 to GPU0: broken");

    host.sysfs.write("proc/sys/kernel/random/boot_id", "the next");
    kubelet.podsHold(A_POD);
    round();
    assertThat(label("p2p")).isEqualTo("reported");
    assertThat(events("GpuProbeDeferred")).singleElement().asString().contains("to the pod a/b");
  }

  @Test
  void aRuntimeThatDidNotStartIsTriedAgainAfterAWhile() throws Exception {
    host.runtime(FakeLibrary.CUDA, 0);
    ProbeScheduler agent = newAgent();
    round(agent);
    clock = clock.plusSeconds(10);
    round(agent);
    assertThat(events("GpuProbeFailed"))
        .singleElement()
        .asString()
        .contains("cuInit gave error 100");

    host.runtime(FakeLibrary.CUDA, 2);
    clock = clock.plusSeconds(19);
    round(agent);
    assertThat(label("p2p")).isEqualTo("reported");
    clock = clock.plusSeconds(1);
    round(agent);
    assertThat(label("p2p")).isEqualTo("verified");
  }

  @Test
  void anAllReduceThatFailsWhereCopiesPassTurnsP2pOffUntilTheLibraryChanges() throws Exception {
    applyPolicy("{}");
    Path library = directory.resolve("libnccl.so.2");
    Files.createDirectories(directory.resolve("dev/shm"));
    nccl =
        Optional.of(
            new NcclRequest(
                Optional.of(library),
                List.of(),
                1,
                1 << 20,
                Duration.ofMinutes(1),
                new ResourceCheck(directory),
                _ -> {}));
    host.runtime(FakeLibrary.CUDA, 2, "nccl-path PXB", "nccl-fault corrupt PXB");
    round();
    assertThat(label("p2p")).as("the other probes need no NCCL").isEqualTo("verified");
    assertThat(events("GpuProbeFailed")).singleElement().asString().contains("probes.nccl.image");

    Files.copy(FakeLibrary.NCCL.directory().resolve("libnccl.so.2"), library);
    round();
    round();
    assertThat(label("allreduce-gbytes")).matches("\\d+");
    assertThat(events("GpuProbeFailed"))
        .hasSize(2)
        .anyMatch(text -> text.startsWith("The chosen setting is NCCL_P2P_DISABLE=1 (measured: "));
    awaitNewPods(StartedContainer.NO_P2P.withVllmSwitches());
    assertThat(newPod().getMetadata().getAnnotations().get(Keys.REASON))
        .containsPattern("measured: [\\d.]+ GB/s without P2P");

    Files.write(library, new byte[1], StandardOpenOption.APPEND);
    kubelet.podsHold(A_POD);
    round();
    assertThat(label("allreduce-gbytes")).isNull();
    awaitNewPods(StartedContainer.pcieP2p("PHB"));
  }

  @Test
  void itGivesWayToAPodThatArrivesAndKeepsNothing() throws Exception {
    host.runtime(FakeLibrary.CUDA, 2, "fault hang cuMemcpyHtoD_v2 GPU1");
    var arrival =
        new FutureTask<>(
            () -> {
              await().until(() -> Files.exists(directory.resolve("loaded")));
              kubelet.podsHold(A_POD);
              return null;
            });
    Thread.startVirtualThread(arrival);

    round();

    arrival.get();
    assertThat(label("p2p")).isEqualTo("reported");
    assertThat(label("degraded")).isNull();
    assertThat(host.sysfs.root().resolve("run/gputopo")).doesNotExist();
    assertThat(ProbeMachines.hasProbeProcess()).isFalse();
  }
}
