package dev.gputopo.e2e.kubelet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.agent.allocation.AllocationCheck;
import dev.gputopo.agent.fake.FakeKubelet;
import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.agent.fake.FakeSysfs;
import dev.gputopo.agent.kubelet.UnixGrpc;
import dev.gputopo.core.DevicePluginResources;
import dev.gputopo.e2e.support.KubeletTest;
import dev.gputopo.e2e.support.StartedContainer;
import dev.gputopo.proto.deviceplugin.AllocateRequest;
import dev.gputopo.proto.deviceplugin.AllocateResponse;
import dev.gputopo.proto.deviceplugin.ContainerAllocateResponse;
import dev.gputopo.proto.deviceplugin.DevicePluginGrpc;
import dev.gputopo.proto.deviceplugin.DevicePluginOptions;
import dev.gputopo.proto.deviceplugin.Empty;
import dev.gputopo.proto.deviceplugin.ListAndWatchResponse;
import dev.gputopo.proto.deviceplugin.RegisterRequest;
import dev.gputopo.proto.deviceplugin.RegistrationGrpc;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.grpc.Server;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** The plugin and the allocation check in the chart's agent, against the real kubelet. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class DevicePluginTest extends KubeletTest {
  private static final String GPU = DevicePluginResources.GPU;
  private static final String PAIR = DevicePluginResources.mesh(2);
  private static final String THEIRS = "example.com/gpu";

  /** Another vendor's plugin, which has one GPU of each pair to give. */
  private static final class Rival extends DevicePluginGrpc.DevicePluginImplBase {
    @Override
    public void getDevicePluginOptions(
        Empty request, StreamObserver<DevicePluginOptions> observer) {
      FakeKubelet.answer(observer, DevicePluginOptions.getDefaultInstance());
    }

    @Override
    public void listAndWatch(Empty request, StreamObserver<ListAndWatchResponse> observer) {
      var listing = ListAndWatchResponse.newBuilder();
      List.of(1, 2)
          .forEach(
              gpu -> listing.addDevicesBuilder().setID(FakeMachine.uuid(gpu)).setHealth("Healthy"));
      observer.onNext(listing.build());
    }

    @Override
    public void allocate(AllocateRequest request, StreamObserver<AllocateResponse> observer) {
      FakeKubelet.answer(
          observer,
          AllocateResponse.newBuilder()
              .addContainerResponses(ContainerAllocateResponse.getDefaultInstance())
              .build());
    }
  }

  private static void advertise(String form) {
    configure("devicePlugin.enabled=true,devicePlugin.form=" + form);
  }

  private static void awaitAllocatable(String resource, int count) {
    await()
        .untilAsserted(
            () ->
                assertThat(node().getStatus().getAllocatable())
                    .containsEntry(resource, new Quantity(String.valueOf(count))));
  }

  private static List<Integer> gpusOf(String pod) {
    String visible =
        printedBy(pod).stream()
            .filter(line -> line.startsWith("NVIDIA_VISIBLE_DEVICES="))
            .findAny()
            .orElseThrow();
    return IntStream.range(0, 4)
        .filter(gpu -> visible.contains(FakeMachine.uuid(gpu)))
        .boxed()
        .toList();
  }

  private static List<Integer> run(String name, String resource, int count) {
    schedule(asking(engine(name), resource, count));
    return gpusOf(name);
  }

  private static void delete(String pod) {
    kubectl("", "delete", "pod", pod).succeeded();
  }

  @BeforeEach
  void advertiseGpus() {
    new FakeSysfs(machine.file("host")).managementCdiSpec(4, "580.0.0");
    advertise("gpus");
    awaitAllocatable(GPU, 4);
  }

  @AfterAll
  static void turnThePluginOff() {
    configure("");
  }

  @Test
  void singleGpusShareAPairAndAllocationsSurviveRestarts() throws IOException {
    assertThat(List.of(run("a", GPU, 1), run("b", GPU, 1), run("two", GPU, 2)))
        .containsExactly(List.of(0), List.of(1), List.of(2, 3));
    assertThat(machine.file("host/run/cdi/gputopo.json")).content().contains(FakeMachine.uuid(3));
    Pod agent = ours("agent").getFirst();

    machine.restart("kubelet");
    await()
        .until(
            () ->
                logOf(agent).stream().filter(line -> line.contains("registered with")).count() > 1);
    client.resource(agent).delete();
    await()
        .until(
            () ->
                ours("agent").stream()
                    .anyMatch(
                        pod ->
                            !pod.getMetadata().getUid().equals(agent.getMetadata().getUid())
                                && client.resource(pod).isReady()));
    awaitAllocatable(GPU, 4);

    assertThat(client.pods().list().getItems())
        .hasSize(3)
        .allMatch(pod -> pod.getStatus().getPhase().equals("Running") && restarts(pod) == 0);
    Pod two = client.pods().withName("two").get();
    killContainer(two);
    await().until(() -> restarts(two) == 1);
    assertThat(gpusOf("two")).containsExactly(2, 3);
    delete("b");
    assertThat(run("later", GPU, 1)).containsExactly(1);
    assertThat(logOf(ours("agent").getFirst()))
        .isNotEmpty()
        .allMatch(line -> line.contains("\"level\":\"INFO\""));
  }

  /** Last, which saves a restart of the agent. */
  @Test
  @Order(Integer.MAX_VALUE)
  void aMeshIsABridgedPairAndAThirdPodWaits() {
    assertThat(run("old", GPU, 1)).containsExactly(0);
    advertise("meshes");
    awaitAllocatable(GPU, 0);
    awaitAllocatable(PAIR, 1);
    assertThat(run("first", PAIR, 1)).containsExactly(2, 3);

    delete("old");
    assertThat(run("second", PAIR, 1)).containsExactly(0, 1);

    assertThat(StartedContainer.from(client.pods().withName("first").get()))
        .isEqualTo(StartedContainer.NVLINK);
    awaitUnschedulable(
        client.resource(asking(engine("third"), PAIR, 1).build()).create(), "Insufficient " + PAIR);
  }

  @Test
  void aLostGpuLeavesAndReturns() {
    plugIn(FakeMachine.bridgedPairs().card(0, card -> card.access = "lost"));
    awaitAllocatable(GPU, 3);
    assertThat(run("one", GPU, 1)).containsExactly(1);

    plugIn(FakeMachine.bridgedPairs());
    awaitAllocatable(GPU, 4);
  }

  @Test
  void besideAnotherPluginItStandsBackAndReportsThatOnesStraddlingPod() throws IOException {
    Path plugins = machine.file("host/var/lib/kubelet/device-plugins");
    Server rival = UnixGrpc.serve(plugins.resolve("rival.sock"), new Rival());
    try {
      var _ =
          UnixGrpc.call(
              plugins.resolve("kubelet.sock"),
              channel ->
                  RegistrationGrpc.newBlockingStub(channel)
                      .register(
                          RegisterRequest.newBuilder()
                              .setVersion("v1beta1")
                              .setEndpoint("rival.sock")
                              .setResourceName(THEIRS)
                              .build()));
      awaitAllocatable(GPU, 0);
      assertThat(
              await().until(() -> events(node(), "GpuPluginRefused"), events -> !events.isEmpty()))
          .singleElement()
          .extracting(Event::getMessage)
          .asString()
          .contains(THEIRS);

      Pod straddling = schedule(asking(engine("straddling"), THEIRS, 2));
      await().until(() -> !events(node(), AllocationCheck.REASON).isEmpty());
      assertThat(
              gputopo("", "doctor", "pod", straddling.getMetadata().getName(), "-o", "json").out())
          .containsOnlyOnce("got GPUs [1, 2]");
      await()
          .until(
              () ->
                  metricsOf(ours("agent").getFirst())
                      .contains("gputopo_agent_straddling_containers 1"));
    } finally {
      rival.shutdownNow();
    }
    // That pod runs on, so its two GPUs stay off the offer.
    awaitAllocatable(GPU, 2);
    assertThat(events(node(), AllocationCheck.REASON)).hasSize(1);
  }
}
