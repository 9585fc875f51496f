package dev.gputopo.e2e.agent;

import static dev.gputopo.agent.fake.FakeMachine.bridgedPairs;
import static dev.gputopo.agent.fake.FakeMachine.hgxH100;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.gputopo.agent.NodeAgent;
import dev.gputopo.agent.TopologyReconciler;
import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeLibrary;
import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.agent.fake.FakeSysfs;
import dev.gputopo.agent.health.AgentMetrics;
import dev.gputopo.agent.health.Health;
import dev.gputopo.agent.publish.DriverUpgrade;
import dev.gputopo.agent.publish.FeatureFile;
import dev.gputopo.agent.publish.NodeClient;
import dev.gputopo.agent.publish.Publishers;
import dev.gputopo.agent.scan.ProbeStep;
import dev.gputopo.agent.scan.ScanSchedule;
import dev.gputopo.core.Keys;
import dev.gputopo.e2e.support.ClusterTest;
import dev.gputopo.e2e.support.StartedContainer;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeCondition;
import io.fabric8.kubernetes.api.model.Taint;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The agent round by round, on a real API server and a clock that the test moves. */
class AgentRoundsTest extends ClusterTest {
  private static final Duration WITHDRAW_AFTER = Duration.ofMinutes(10);
  private static final String TAINT = "gputopo.dev/starting";

  @TempDir Path directory;
  private FakeHost host;
  private long now;
  private NodeAgent agent;

  @BeforeEach
  void addNode() {
    cluster.addNode("n1", 8);
    host = new FakeHost(directory).library(FakeLibrary.NVML);
    agent = agent(Optional.empty());
  }

  private NodeAgent agent(Optional<FeatureFile> file) {
    var metrics = new AgentMetrics();
    var node = Optional.of(new NodeClient(client, "n1"));
    var destination = Publishers.of(node, file, Optional.of(TAINT), Optional.empty());
    return new NodeAgent(
        new DriverUpgrade(node, () -> now),
        host.machine().keepLastGoodReadings(WITHDRAW_AFTER, () -> now),
        ProbeStep.NONE,
        new TopologyReconciler(destination, metrics, WITHDRAW_AFTER, () -> now),
        _ -> {},
        List.of(),
        metrics,
        new Health(WITHDRAW_AFTER, () -> now));
  }

  private static Node node() {
    return client.nodes().withName("n1").get();
  }

  private static Map<String, String> labels() {
    return node().getMetadata().getLabels();
  }

  private static Optional<NodeCondition> condition() {
    return node().getStatus().getConditions().stream()
        .filter(condition -> condition.getType().equals("GpuLinksDegraded"))
        .findAny();
  }

  private static List<String> taints() {
    return node().getSpec().getTaints().stream().map(Taint::getKey).toList();
  }

  static List<Event> eventsOf(Node node) {
    return client
        .v1()
        .events()
        .inNamespace("default")
        .withField("involvedObject.uid", node.getMetadata().getUid())
        .withField("source", "gputopo-agent")
        .list()
        .getItems();
  }

  private static List<String> events() {
    return eventsOf(node()).stream().map(Event::getReason).toList();
  }

  /** By the API server's own count, which sees a write that changes nothing too. */
  private static double writes() {
    return client
        .raw("/metrics")
        .lines()
        .filter(
            line ->
                line.startsWith("apiserver_request_total")
                    && line.matches(".*resource=\"nodes\".*verb=\"(APPLY|PATCH)\".*"))
        .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
        .sum();
  }

  private void crash() {
    host.plugIn(hgxH100(8).with("fault crash nvmlDeviceGetName"));
  }

  @Test
  void aSteadyNodeCausesNoWriteEvenAsItsLinksIdle() throws Exception {
    double atStart = writes();
    host.plugIn(hgxH100(8));
    agent.round();
    await().until(() -> writes() > atStart);
    double published = writes();

    host.plugIn(
        hgxH100(8).each(card -> card.generation = 1).everyLink(link -> link.state = "asleep"));
    agent.round();
    agent(Optional.empty()).round();

    assertThat(writes()).isEqualTo(published);
    assertThat(events()).isEmpty();
    assertThat(host.callers("init"))
        .hasSize(3)
        .isEqualTo(host.callers("shutdown"))
        .noneMatch(FakeHost::isRunning);
  }

  @Test
  void removedLabelsAreRepairedAndStaleOnesGo() throws Exception {
    host.plugIn(hgxH100(8).link(0, 0, "down"));
    agent.round();
    Map<String, String> whole = labels();
    patchNode(
        "n1",
        "{'labels':{'gputopo.dev/nvlink':null,'gputopo.dev/mesh-size':'2'},'annotations':{'gputopo.dev/topology':null}}");

    agent.round();
    assertThat(labels()).isEqualTo(whole).containsKey("gputopo.dev/degraded");
    assertThat(node().getMetadata().getAnnotations()).containsKey(Keys.TOPOLOGY);

    host.plugIn(hgxH100(8));
    agent.round();
    assertThat(labels()).doesNotContainKey("gputopo.dev/degraded");
  }

  @Test
  void aFailedScanKeepsTheLabelsAndALastingFailureWithdrawsThem() throws Exception {
    host.plugIn(hgxH100(8));
    agent.round();
    Map<String, String> good = labels();

    crash();
    agent.round();
    patchNode("n1", "{'labels':{'gputopo.dev/nvlink':null}}");
    now += WITHDRAW_AFTER.toNanos() - 1;
    agent.round();
    assertThat(labels()).isEqualTo(good);
    assertThat(eventsOf(node()))
        .singleElement()
        .matches(
            event ->
                event.getType().equals("Warning") && event.getMessage().contains("NVML crashed"));

    now += 1;
    agent.round();
    agent.round();
    assertThat(condition()).isEmpty();
    assertThat(labels()).containsOnlyKeys("kubernetes.io/hostname");
    assertThat(node().getMetadata().getAnnotations()).doesNotContainKey(Keys.TOPOLOGY);

    host.plugIn(hgxH100(8));
    agent.round();
    crash();
    agent.round();
    assertThat(labels()).isEqualTo(good);
    assertThat(events())
        .containsExactlyInAnyOrder(
            "GpuScanFailed", "GpuTopologyWithdrawn", "GpuScanRecovered", "GpuScanFailed");
  }

  @Test
  void labelsOfAnEarlierRunOrARestoreOutliveADriverUpgradeButNotItsRemoval() throws Exception {
    patchNode(
        "n1",
        "{'labels':{'gputopo.dev/nvlink':'full'},'annotations':{'gputopo.dev/topology':'{}'}}");

    agent.round();
    assertThat(labels()).containsKey("gputopo.dev/nvlink");

    now += WITHDRAW_AFTER.toNanos();
    agent.round();
    assertThat(labels()).containsOnlyKeys("kubernetes.io/hostname");
    assertThat(node().getMetadata().getAnnotations()).doesNotContainKey(Keys.TOPOLOGY);
  }

  @Test
  void oneFailingSourceKeepsItsLabelsForAWhileAndThenCostsOnlyThose() throws Exception {
    host.plugIn(hgxH100(8)).sysfs.nic("mlx5_0", "pci0000:80/0000:81:00.0", 0, FakeSysfs.HDR);
    agent.round();
    Path adapters = host.sysfs.root().resolve("sys/class/infiniband");
    Files.move(adapters, adapters.resolveSibling("moved"));
    Files.createFile(adapters);

    agent.round();
    assertThat(labels()).containsKey("gputopo.dev/rdma");

    now += WITHDRAW_AFTER.toNanos();
    agent.round();
    agent.round();
    assertThat(labels()).containsKey("gputopo.dev/nvlink").doesNotContainKey("gputopo.dev/rdma");
    assertThat(events()).containsExactly("GpuScanFailed");

    crash();
    agent.round();
    assertThat(events()).containsExactly("GpuScanFailed", "GpuScanFailed");
  }

  @Test
  void itWaitsForTheDriverAndThenRemovesOnlyItsOwnTaint() throws Exception {
    kubectl(
            "",
            "taint",
            "node",
            "n1",
            "a=1:NoSchedule",
            TAINT + "=yes:NoSchedule",
            "b=1:NoSchedule",
            TAINT + ":PreferNoSchedule")
        .succeeded();

    assertThat(agent.round()).isEqualTo(ScanSchedule.Outcome.NO_DRIVER_YET);
    assertThat(labels()).containsOnlyKeys("kubernetes.io/hostname");
    assertThat(taints()).hasSize(4);

    host.plugIn(hgxH100(8).link(0, 0, "down"));
    agent.round();
    host.plugIn(hgxH100(8));
    agent.round();
    assertThat(labels()).containsEntry("gputopo.dev/nvlink", "full");
    assertThat(taints()).containsExactlyInAnyOrder("a", "b");
    assertThat(events()).isEmpty();
  }

  @Test
  void theTaintHoldsAPodUntilItCanGetTheNodesSettings() throws Exception {
    applyPolicy("{}");
    kubectl("", "taint", "node", "n1", TAINT + ":NoSchedule").succeeded();
    var pod = client.resource(vllm("waits").build());
    pod.create();
    await()
        .until(
            () -> pod.get().getStatus().getConditions().toString().contains("untolerated taint"));

    host.plugIn(hgxH100(8));
    agent.round();

    assertThat(
            StartedContainer.from(
                await().until(pod::get, found -> found.getSpec().getNodeName() != null)))
        .isEqualTo(StartedContainer.NVLINK);
  }

  @Test
  void theTaintNeverBlocksANodeForGood() throws Exception {
    kubectl("", "taint", "node", "n1", TAINT + ":NoSchedule").succeeded();
    agent.round();

    now += WITHDRAW_AFTER.toNanos();
    agent.round();

    assertThat(taints()).isEmpty();
    assertThat(events()).containsExactly("GpuStartupTaintExpired");
  }

  @Test
  void aNodeThatIsDeletedIsNotRecreatedAndItsSuccessorIsLabelled() throws Exception {
    host.plugIn(hgxH100(8));
    agent.round();
    client.nodes().delete();

    agent.round();
    assertThat(node()).isNull();

    cluster.addNode("n1", 8);
    agent.round();
    assertThat(labels()).containsKey("gputopo.dev/nvlink");
  }

  @Test
  void aFeatureFileTakesOverTheLabelsAndTheNodeKeepsTheAnnotation() throws Exception {
    host.plugIn(bridgedPairs());
    agent.round();
    Path file = Files.createDirectory(directory.resolve("features.d")).resolve("gputopo");
    agent = agent(Optional.of(new FeatureFile(file)));

    agent.round();
    assertThat(file).content().contains("\ngputopo.dev/nvlink=partial\ngputopo.dev/mesh-size=2\n");
    assertThat(file.getParent().toFile().list()).containsExactly("gputopo");
    assertThat(labels()).containsOnlyKeys("kubernetes.io/hostname");
    assertThat(node().getMetadata().getAnnotations()).containsKey(Keys.TOPOLOGY);

    // As Node Feature Discovery now would.
    patchNode("n1", "{'labels':{'gputopo.dev/nvlink':'partial'}}");
    String version = node().getMetadata().getResourceVersion();
    Object inode = Files.getAttribute(file, "unix:ino");
    agent.round();
    assertThat(node().getMetadata().getResourceVersion()).isEqualTo(version);
    assertThat(Files.getAttribute(file, "unix:ino")).isEqualTo(inode);

    crash();
    agent.round();
    now += WITHDRAW_AFTER.toNanos();
    agent.round();
    assertThat(file).doesNotExist();
  }

  @Test
  void theConditionFollowsTheLabelAndGivesTheReason() throws Exception {
    List<NodeCondition> others = node().getStatus().getConditions();
    host.plugIn(FakeMachine.gb200().card(1, card -> card.health = "bad-route"));
    agent.round();

    assertThat(labels()).containsKey("gputopo.dev/degraded");
    assertThat(condition().orElseThrow())
        .extracting(NodeCondition::getStatus, NodeCondition::getMessage)
        .containsExactly("True", "GPU1: has an unhealthy fabric (route-unhealthy)");

    host.plugIn(FakeMachine.gb200().card(1, card -> card.fabric = "in-progress"));
    agent.round();
    assertThat(condition().orElseThrow().getStatus()).isEqualTo("Unknown");
    assertThat(labels()).containsEntry("gputopo.dev/fabric", "pending");

    host.plugIn(FakeMachine.gb200());
    agent.round();
    assertThat(condition().orElseThrow().getStatus()).isEqualTo("False");
    assertThat(node().getStatus().getConditions()).containsAll(others).hasSize(others.size() + 1);
  }

  @Test
  void aFailedCallChangesNoLabelAlsoAcrossARestartAndIsReported() throws Exception {
    host.plugIn(bridgedPairs());
    agent.round();
    Map<String, String> good = labels();

    host.plugIn(bridgedPairs().with("fault 10 nvmlDeviceGetNvLinkRemotePciInfo_v2"));
    agent.round();
    agent.round();
    assertThat(labels()).isEqualTo(good);
    assertThat(eventsOf(node()))
        .singleElement()
        .matches(event -> event.getMessage().contains("RemotePciInfo_v2 failed on GPU0 (timeout"));

    agent = agent(Optional.empty());
    assertThatThrownBy(agent::publishOnce).hasMessageContaining("left as they are");
    agent.round();
    assertThat(labels()).isEqualTo(good);

    now += WITHDRAW_AFTER.toNanos();
    agent.round();
    assertThat(labels())
        .containsKey("gputopo.dev/gpu-count")
        .doesNotContainKey("gputopo.dev/nvlink");
    assertThat(condition().orElseThrow().getReason()).isEqualTo("LinksUnknown");

    host.plugIn(bridgedPairs());
    agent.round();
    assertThat(labels()).isEqualTo(good);
    assertThat(events())
        .containsExactlyInAnyOrder("GpuScanFailed", "GpuScanFailed", "GpuScanRecovered");
  }

  @Test
  void theDriverIsLeftAloneDuringAnUpgradeButNotForEver() throws Exception {
    host.plugIn(hgxH100(8));
    agent.round();
    for (String component : List.of("client", "device-plugin")) {
      String label = "{'labels':{'nvidia.com/gpu.deploy." + component + "':'%s'}}";
      int scans = host.callers("init").size();
      patchNode("n1", label.formatted("paused-for-driver-upgrade"));
      agent.round();
      now += 2 * WITHDRAW_AFTER.toNanos();
      agent.round();

      assertThat(host.callers("init")).hasSize(scans);
      assertThat(labels()).containsEntry("gputopo.dev/nvlink", "full");

      now += Duration.ofHours(1).toNanos();
      agent.round();
      patchNode("n1", label.formatted("true"));
      agent.round();
      assertThat(host.callers("init")).hasSize(scans + 2);
    }
    assertThat(events()).isEmpty();
  }
}
