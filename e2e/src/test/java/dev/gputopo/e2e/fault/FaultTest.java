package dev.gputopo.e2e.fault;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.agent.NodeAgent;
import dev.gputopo.agent.TopologyReconciler;
import dev.gputopo.agent.health.AgentMetrics;
import dev.gputopo.agent.health.Health;
import dev.gputopo.agent.publish.ApiClient;
import dev.gputopo.agent.publish.NodeClient;
import dev.gputopo.agent.publish.Publishers;
import dev.gputopo.agent.scan.Scan;
import dev.gputopo.agent.scan.ScanSchedule;
import dev.gputopo.cli.cluster.Kubeconfig;
import dev.gputopo.core.Keys;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.e2e.support.FlakyProxy;
import dev.gputopo.e2e.support.SampleObjects;
import dev.gputopo.e2e.support.ServiceProcess;
import dev.gputopo.e2e.support.Shell;
import dev.gputopo.operator.api.v1alpha1.GpuClique;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * {@link FaultInvariants} has what is asserted. {@code -Dgputopo.seed=N} tries other nodes and
 * moments.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class FaultTest {
  private FaultFixture fixture;

  @BeforeAll
  void start() throws IOException, InterruptedException {
    fixture = new FaultFixture(41, Long.getLong("gputopo.seed", 8));
  }

  @AfterAll
  void stop() throws IOException {
    fixture.close();
  }

  @ParameterizedTest
  @EnumSource
  void noCreationFailsNoPodIsHalfTunedEveryMissIsReportedAndTheStatusConverges(Fault fault) {
    FaultInvariants outcome = fixture.inject(fault);

    System.out.println(fault + ": " + outcome);
    assertThat(outcome.tuned()).isPositive();
    switch (fault) {
      case KILL_THE_OPERATOR, FREEZE_THE_OPERATOR -> {
        assertThat(outcome.missedAtCreation()).isPositive();
        assertThat(outcome.missedAtBinding()).isPositive();
      }
      case CUT_CONNECTIONS, STALL_CONNECTIONS -> assertThat(outcome.missedAtCreation()).isZero();
      case RELABEL_EVERY_NODE ->
          assertThat(outcome.missedAtCreation() + outcome.missedAtBinding()).isZero();
      default -> {}
    }
    assertThat(fixture.operator.process().isAlive()).isTrue();
    assertThat(fixture.operator.log()).as("a log without stack traces").doesNotContain("\tat ");
  }

  @Test
  void aPodThatIsCreatedAndBoundDuringAnOutageKeepsItsStartingValuesAndIsReported() {
    fixture.proxy.cut();
    for (String node : fixture.profiles.keySet().stream().limit(3).toList()) {
      ObjectNode named = SampleObjects.pod(2);
      named.withObject("/metadata").put("name", "on-" + node);
      ObjectNode owned = SampleObjects.pod(2);
      owned
          .withArray("/metadata/ownerReferences")
          .addObject()
          .put("apiVersion", "apps/v1")
          .put("kind", "ReplicaSet")
          .put("name", "engine")
          .put("uid", "1")
          .put("controller", true);
      for (ObjectNode manifest : List.of(named, owned)) {
        JsonNode pod = fixture.lab.rest.post(Traffic.PODS, manifest);
        fixture.lab.rest.post(
            SampleObjects.pathOf(pod) + "/binding", SampleObjects.binding(pod, node));
      }
    }
    fixture.proxy.mend();

    assertThat(FaultInvariants.check(fixture)).isEqualTo(new FaultInvariants(0, 0, 6));
  }

  @Test
  void afterEtcdIsRestoredALostPolicyStopsApplyingAndNewObjectsAreSeen() {
    fixture.deletePolicy();
    Runnable restore = fixture.snapshot();
    // The watches end up far ahead of the restored etcd.
    for (int round = 0; round < 5; round++) {
      fixture.relabelNodes();
    }
    fixture.changePolicy();
    FaultInvariants.check(fixture);

    restore.run();

    await().atMost(Duration.ofMinutes(1)).until(fixture::policyOfATrialPod, "base"::equals);
    fixture.replaceANode();
    fixture.changePolicy();
    FaultInvariants.check(fixture);
  }

  @Test
  void firstListsThatGetA503AreRetriedAndNamedOnce() {
    // The API server answers 503 for an aggregated API whose Service does not exist.
    var api =
        fixture
            .lab
            .client
            .genericKubernetesResources("apiregistration.k8s.io/v1", "APIService")
            .withName("v1alpha1.gputopo.dev");
    fixture.operator.close();
    api.patch(
        PatchContext.of(PatchType.JSON_MERGE),
        """
        {"metadata": {"labels": null}, "spec": {"service": {"namespace": "default", "name": "absent"}}}
        """);
    await().until(() -> catchThrowable(fixture.lab::policies) != null);

    fixture.operator =
        ServiceProcess.startOperator(fixture.lab.sandbox, fixture.proxy.kubeconfig, Map.of());
    List<String> failures =
        Stream.of("gputopologypolicies", "gpucliques")
            .map("cannot list and watch %s, and will keep trying: HTTP 503"::formatted)
            .toList();
    failures.forEach(fixture.operator::awaitLog);
    api.delete();
    fixture.operator.awaitLog("ready: admitting");

    fixture.lab.rest.post(
        "/api/v1/nodes",
        SampleObjects.bareNode(
            "tray", TopologyAnnotation.write(SampleObjects.topology("gb200-rack-a"))));
    await()
        .ignoreExceptions()
        .until(
            () ->
                fixture
                        .lab
                        .client
                        .resources(GpuClique.class)
                        .list()
                        .getItems()
                        .getFirst()
                        .getStatus()
                        .size()
                    == 1);
    fixture.lab.client.nodes().withName("tray").delete();
    FaultInvariants.check(fixture);
    failures.forEach(failure -> assertThat(fixture.operator.log()).containsOnlyOnce(failure));
  }

  @Test
  void agentsThatLoseTheServerWaitLongerEachTimeAndNoTwoAlike()
      throws IOException, InterruptedException {
    var interval = Duration.ofMinutes(1);
    var waitsByAgent = new HashSet<List<Duration>>();
    try (var proxy = new FlakyProxy(fixture.lab.plane.kubeconfig())) {
      Config config = Kubeconfig.load(proxy.kubeconfig);
      config.setRequestRetryBackoffLimit(0);
      for (int number = 0; number < 8; number++) {
        String name = "agent-" + number;
        fixture.lab.plane.addNode(name, 2);
        try (ApiClient server = ApiClient.connect(config)) {
          NodeAgent agent = agent(new NodeClient(server, name));
          var pace = new ScanSchedule(interval, new Random(number));
          proxy.cut();
          var waits = new ArrayList<Duration>();
          for (int ceiling : List.of(5, 10, 20, 40, 60, 60)) {
            waits.add(pace.after(agent.round()));
            assertThat(waits.getLast())
                .isBetween(Duration.ofSeconds(ceiling).dividedBy(2), Duration.ofSeconds(ceiling));
          }
          waitsByAgent.add(waits);

          proxy.mend();
          assertThat(pace.after(agent.round())).isEqualTo(interval);
          assertThat(fixture.lab.client.nodes().withName(name).get().getMetadata().getAnnotations())
              .containsKey(Keys.TOPOLOGY);
        } finally {
          fixture.lab.client.nodes().withName(name).delete();
        }
      }
    }
    assertThat(waitsByAgent).hasSize(8);
  }

  private static NodeAgent agent(NodeClient own) {
    var metrics = new AgentMetrics();
    Scan scan = Scan.of(Capture.read(Shell.ROOT.resolve("samples/hgx-h100.txt")));
    return new NodeAgent(
        () -> scan,
        new TopologyReconciler(
            Publishers.of(Optional.of(own), Optional.empty(), Optional.empty(), Optional.empty()),
            metrics,
            Duration.ofMinutes(10),
            System::nanoTime),
        metrics,
        new Health(Duration.ofHours(1), System::nanoTime));
  }
}
