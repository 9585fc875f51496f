package dev.gputopo.e2e.agent;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.gputopo.agent.allocation.AllocationCheck;
import dev.gputopo.agent.deviceplugin.DevicePluginManager;
import dev.gputopo.agent.deviceplugin.PluginReporter;
import dev.gputopo.agent.deviceplugin.PluginSettings;
import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeKubelet;
import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.agent.health.AgentMetrics;
import dev.gputopo.agent.kubelet.GpuInventory;
import dev.gputopo.agent.publish.NodeClient;
import dev.gputopo.agent.publish.NodeEvents;
import dev.gputopo.agent.scan.LocalTopologySource;
import dev.gputopo.agent.scan.Scan;
import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.core.DevicePluginResources;
import dev.gputopo.core.text.Digest;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.e2e.support.ClusterTest;
import dev.gputopo.proto.deviceplugin.AllocateRequest;
import dev.gputopo.proto.deviceplugin.CDIDevice;
import dev.gputopo.proto.deviceplugin.ContainerAllocateRequest;
import dev.gputopo.proto.deviceplugin.ContainerAllocateResponse;
import dev.gputopo.proto.deviceplugin.DeviceSpec;
import dev.gputopo.proto.deviceplugin.PreferredAllocationRequest;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The plugin and the allocation check on the fake NVML and a real API server, scan by scan. */
class KubeletApiTest extends ClusterTest {
  private static final String GPU = DevicePluginResources.GPU;
  private static final String PAIR = DevicePluginResources.mesh(2);

  private final AgentMetrics metrics = new AgentMetrics();
  private FakeHost host;
  private FakeKubelet kubelet;
  private LocalTopologySource source;
  private DevicePluginManager plugin;

  private void startPlugin(PluginSettings.Form form, PluginSettings.DeviceList list)
      throws InterruptedException {
    host.sysfs.write("dev/kmsg", "");
    plugin =
        DevicePluginManager.start(
            new PluginSettings(
                form,
                GPU,
                list,
                List.of(7, 0),
                Duration.ofSeconds(3),
                host.root().resolve("run/cdi")),
            kubelet.paths,
            new HostRoot(host.root()),
            new PluginReporter(
                new NodeEvents(new NodeClient(client, "gpu")), metrics.allocation()));
    scan();
  }

  private void scan() throws InterruptedException {
    plugin.scanned(GpuInventory.of(source.scan()));
  }

  private void becomes(FakeMachine machine) throws InterruptedException {
    host.plugIn(machine);
    scan();
  }

  /** A letter for each device: H or U. */
  private void awaitHealth(String resource, String letters) {
    await()
        .untilAsserted(
            () ->
                assertThat(
                        kubelet.devices(resource).stream()
                            .map(device -> device.getHealth().substring(0, 1))
                            .collect(joining()))
                    .isEqualTo(letters));
  }

  private ContainerAllocateResponse allocate(String resource, String... ids) {
    return kubelet
        .plugin(resource)
        .allocate(
            AllocateRequest.newBuilder()
                .addContainerRequests(
                    ContainerAllocateRequest.newBuilder().addAllDevicesIds(List.of(ids)))
                .build())
        .getContainerResponses(0);
  }

  private static void awaitNodeEvent(String reason, String text) {
    await()
        .until(
            () ->
                events(client.nodes().withName("gpu").get(), reason).stream()
                    .anyMatch(event -> event.getMessage().contains(text)));
  }

  private static String uuid(int gpu) {
    return FakeMachine.uuid(gpu);
  }

  private String scrape() throws IOException {
    var text = new ByteArrayOutputStream();
    PrometheusTextFormatWriter.create().write(text, metrics.registry().scrape());
    return text.toString(UTF_8);
  }

  @BeforeEach
  void twoBridgedPairs(@TempDir Path directory) throws IOException {
    cluster.addNode("gpu", 4);
    host = new FakeHost(directory).nvml(FakeMachine.bridgedPairs());
    host.sysfs.write("proc/devices", "234 nvidia-caps-imex-channels");
    host.sysfs.write("dev/nvidia-caps-imex-channels/channel0", "");
    kubelet = new FakeKubelet(directory.resolve("k"));
    source = host.machine();
  }

  @AfterEach
  void stop() {
    if (plugin != null) {
      plugin.close();
    }
    await()
        .until(
            () ->
                Arrays.stream(kubelet.paths.pluginDirectory().toFile().list())
                    .noneMatch(name -> name.startsWith("gputopo")));
    kubelet.close();
  }

  @Test
  void itWaitsForALateKubeletAndRegistersAgainWhenItsSocketOrWatchIsGone() throws Exception {
    startPlugin(PluginSettings.Form.GPUS, PluginSettings.DeviceList.ENV);
    Thread.sleep(1000);
    kubelet.start();
    awaitHealth(GPU, "HHHH");
    assertThat(kubelet.devices(GPU))
        .extracting(device -> device.getTopology().getNodes(0).getID())
        .containsExactly(0L, 0L, 1L, 1L);

    Path socket = kubelet.paths.pluginDirectory().resolve("gputopo-" + Digest.of(GPU, 8) + ".sock");
    Files.delete(socket);
    await().until(() -> Files.exists(socket));
    awaitHealth(GPU, "HHHH");

    kubelet.close();
    awaitHealth(GPU, "");
    kubelet.start();
    awaitHealth(GPU, "HHHH");
  }

  @Test
  void itAdvisesAndGrantsWithoutAskingTheDriver() throws Exception {
    kubelet.start();
    startPlugin(PluginSettings.Form.GPUS, PluginSettings.DeviceList.ENV);
    awaitHealth(GPU, "HHHH");
    host.plugIn(FakeMachine.bridgedPairs().with("fault hang nvmlInit_v2"));
    var wishes = PreferredAllocationRequest.newBuilder();
    wishes
        .addContainerRequestsBuilder()
        .addAllAvailableDeviceIDs(List.of(uuid(0), uuid(1), uuid(3)))
        .setAllocationSize(1);
    wishes
        .addContainerRequestsBuilder()
        .addAllAvailableDeviceIDs(List.of(uuid(0), uuid(1), uuid(2), uuid(3)))
        .addMustIncludeDeviceIDs(uuid(3))
        .setAllocationSize(2);
    wishes.addContainerRequestsBuilder().addAvailableDeviceIDs("unknown").setAllocationSize(1);

    assertThat(
            kubelet.plugin(GPU).getPreferredAllocation(wishes.build()).getContainerResponsesList())
        .extracting(devices -> List.copyOf(devices.getDeviceIDsList()))
        .containsExactly(List.of(uuid(3)), List.of(uuid(2), uuid(3)), List.of());
    assertThat(allocate(GPU, uuid(1), uuid(0)).getEnvsMap())
        .isEqualTo(
            Map.of("NVIDIA_VISIBLE_DEVICES", uuid(0) + "," + uuid(1), "NVIDIA_IMEX_CHANNELS", "0"));
    assertThatThrownBy(() -> allocate(GPU, "all")).hasMessageContaining("there is no device");
  }

  @Test
  void aFaultMarksOnlyItsDeviceWhichReturnsWhenItIsOver() throws Exception {
    kubelet.start();
    startPlugin(PluginSettings.Form.GPUS, PluginSettings.DeviceList.ENV);
    awaitHealth(GPU, "HHHH");

    becomes(FakeMachine.bridgedPairs().card(1, card -> card.access = "lost"));
    awaitHealth(GPU, "HUHH");
    assertThatThrownBy(() -> allocate(GPU, uuid(1))).hasMessageContaining("is unhealthy");
    becomes(FakeMachine.bridgedPairs().with("needs-reset 3"));
    awaitHealth(GPU, "HHHU");
    becomes(FakeMachine.bridgedPairs());
    awaitHealth(GPU, "HHHH");

    String record = "4,1,1,-;NVRM: Xid (PCI:0000:%02x:00): %d, pid=1\n";
    Files.writeString(
        host.sysfs.root().resolve("dev/kmsg"),
        record.formatted(FakeMachine.bus(0), 94)
            + record.formatted(FakeMachine.bus(1), 999)
            + record.formatted(FakeMachine.bus(2), 95),
        StandardOpenOption.APPEND);
    awaitHealth(GPU, "HUUH");
    awaitNodeEvent("GpuDeviceUnhealthy", "GPU 2 has had Xid 95, and needs a reset");
    awaitHealth(GPU, "HHUH");
    becomes(FakeMachine.bridgedPairs().with("needs-reset 2"));
    becomes(FakeMachine.bridgedPairs());
    awaitHealth(GPU, "HHHH");

    becomes(FakeMachine.bridgedPairs().with("fault 9 nvmlInit_v2"));
    await()
        .during(Duration.ofSeconds(1))
        .until(
            () ->
                kubelet.devices(GPU).stream()
                    .allMatch(device -> device.getHealth().equals("Healthy")));
    scan();
    awaitHealth(GPU, "UUUU");
    assertThat(scrape())
        .contains("plugin_devices{health=\"unhealthy\",resource=\"gputopo.dev/gpu\"} 4");
  }

  @Test
  void aMeshIsGrantedWholeAndIsWithheldWhileBrokenOrHeldUnderAnotherName() throws Exception {
    kubelet.start();
    startPlugin(PluginSettings.Form.MESHES, PluginSettings.DeviceList.CDI);
    awaitNodeEvent("GpuPluginRefused", "a container would start without it: no CDI specification");
    assertThat(kubelet.devices(PAIR)).isEmpty();

    host.sysfs.write(
        "etc/cdi/nvidia.yaml",
        "kind: nvidia.com/gpu\ndevices: [{name: %s}, {name: %s}, {name: %s}, {name: %s}]"
            .formatted(uuid(0), uuid(1), uuid(2), uuid(3)));
    scan();
    awaitHealth(PAIR, "HH");
    String second = kubelet.devices(PAIR).getLast().getID();

    ContainerAllocateResponse grant = allocate(PAIR, second);
    assertThat(grant.getCdiDevicesList())
        .extracting(CDIDevice::getName)
        .containsExactly("nvidia.com/gpu=" + uuid(2), "nvidia.com/gpu=" + uuid(3));
    assertThat(grant.getDevicesList())
        .extracting(DeviceSpec::getHostPath)
        .containsExactly("/dev/nvidia-caps-imex-channels/channel0");
    assertThat(kubelet.devices(GPU)).isEmpty();

    becomes(FakeMachine.cards(4, "A").bridge(2, 3, 4, 14_062));
    awaitHealth(PAIR, "UH");

    // A new agent finds one mesh of four where a pod still has its pair.
    kubelet.podsHold(
        "pod_resources {containers {devices {resource_name: '%s' device_ids: '%s'}}}"
            .formatted(PAIR, second));
    plugin.close();
    awaitHealth(PAIR, "");

    host.plugIn(FakeMachine.hgxH100(4));
    startPlugin(PluginSettings.Form.MESHES, PluginSettings.DeviceList.CDI);
    awaitHealth(DevicePluginResources.mesh(4), "U");
    kubelet.podsHold("");
    awaitHealth(DevicePluginResources.mesh(4), "H");
  }

  @ParameterizedTest
  @CsvSource({
    "device-plugins/nvidia-gpu.sock, device plugin",
    "plugins_registry/gpu.nvidia.com-reg.sock, DRA driver"
  })
  void itStandsBackWhileNvidiasListensButNotForItsDeadSocket(String socket, String rival)
      throws Exception {
    kubelet.start();
    try (var listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      listener.bind(UnixDomainSocketAddress.of(kubelet.paths.directory().resolve(socket)));
      startPlugin(PluginSettings.Form.GPUS, PluginSettings.DeviceList.ENV);

      awaitNodeEvent("GpuPluginRefused", "NVIDIA's " + rival);
      assertThat(kubelet.devices(GPU)).isEmpty();
    }
    awaitHealth(GPU, "HHHH");
  }

  @Test
  void theAllocationCheckReportsEachStraddlingContainerOnceWhoeverAllocatedIt() throws Exception {
    Map<String, String> held =
        Map.of(
            "plugin",
                "devices {resource_name: 'nvidia.com/gpu' device_ids: '%s'} devices {resource_name: 'nvidia.com/gpu' device_ids: '%s'}"
                    .formatted(uuid(0), uuid(2)),
            "claim",
                "dynamic_resources {claim_resources {driver_name: 'gpu.nvidia.com' device_name:"
                    + " 'gpu-0'} claim_resources {driver_name: 'gpu.nvidia.com' device_name:"
                    + " 'gpu-2'}}",
            "pair",
                "devices {resource_name: 'nvidia.com/gpu' device_ids: ['%s', '%s']}"
                    .formatted(uuid(0), uuid(1)),
            "too-large",
                "devices {resource_name: 'nvidia.com/gpu' device_ids: ['%s', '%s', '%s']}"
                    .formatted(uuid(0), uuid(1), uuid(2)),
            "no-gpus",
                "dynamic_resources {claim_resources {driver_name: 'other.example.com' device_name:"
                    + " 'gpu-0'} claim_resources {driver_name: 'other.example.com' device_name:"
                    + " 'gpu-2'}}");
    kubelet.podsHold(
        held.entrySet().stream()
            .map(
                pod ->
                    "pod_resources {namespace: 'default' name: '%s' containers {name: 'server' %s}}"
                        .formatted(pod.getKey(), pod.getValue()))
            .collect(joining()));
    kubelet.start();
    var inventory =
        new GpuInventory(source.scan().capture().topology(), source.scan().identities());
    Supplier<AllocationCheck> agent =
        () ->
            new AllocationCheck(kubelet.paths, new NodeClient(client, "gpu"), metrics.allocation());
    AllocationCheck check = agent.get();

    List.of(check, check, agent.get()).forEach(each -> each.run(inventory));

    Supplier<List<String>> reported =
        () ->
            events(client.nodes().withName("gpu").get(), AllocationCheck.REASON).stream()
                .map(
                    event ->
                        event.getRelated().getName()
                            + ": "
                            + event.getMessage().replaceAll(", which.*", ""))
                .toList();
    assertThat(reported.get())
        .containsExactlyInAnyOrder(
            "plugin: Container server of pod default/plugin got GPUs [0, 2]",
            "claim: Container server of pod default/claim got GPUs [1, 3]");
    assertThat(scrape()).contains("straddling_containers 2", "straddles_reported_total 2");

    kubelet.podsHold("");
    check.run(inventory);
    kubelet.podsHold(
        "pod_resources {namespace: 'default' name: 'plugin' containers {name: 'server' %s}}"
            .formatted(held.get("plugin")));
    check.run(inventory);
    assertThat(reported.get()).hasSize(3);
  }

  @Test
  void noUuidIsSavedOrPublished() throws InterruptedException {
    Scan scan = source.scan();

    assertThat(scan.identities())
        .extracting(GpuIdentity::uuid)
        .containsExactly(uuid(0), uuid(1), uuid(2), uuid(3));
    assertThat(
            scan.files().toString()
                + scan.unused()
                + TopologyAnnotation.write(scan.capture().topology()))
        .contains("busId")
        .doesNotContain("feed", "identity");
  }
}
