package dev.gputopo.e2e.admission;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.agent.publish.NodePublisher;
import dev.gputopo.core.Keys;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.e2e.support.ClusterTest;
import dev.gputopo.operator.reconciler.TunedPodEvents;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Multi-node jobs on two racks, with the real scheduler and controllers. */
class RackTest extends ClusterTest {
  private static final String ONE_RACK = "{placement: {sameClique: Required}}";

  @BeforeEach
  void addRacks() {
    Stream.of("a1", "a2").forEach(name -> addNode(name, sample("gb200-rack-a")));
    Stream.of("b1", "b2").forEach(name -> addNode(name, sample("gb200-rack-b")));
    applyPolicy(ONE_RACK);
    await()
        .until(
            () ->
                kubectl("", "get", "gpucliques", "--no-headers")
                        .out()
                        .replaceAll(" +", " ")
                        .split("True 8 2 2", -1)
                        .length
                    == 3);
  }

  private static PodBuilder rank(String name, String job) {
    return asking(vllm(name), "nvidia.com/gpu", 4)
        .editMetadata()
        .addToLabels("jobset.sigs.k8s.io/jobset-name", job)
        .endMetadata();
  }

  private static char rackOf(Pod pod) {
    return pod.getSpec().getNodeName().charAt(0);
  }

  private static void publish(char rack, NodeTopology topology) {
    Stream.of(1, 2).forEach(tray -> new NodePublisher(client, "" + rack + tray).publish(topology));
  }

  private static String workload(
      String kind, String fields, String annotations, String args, int gpus) {
    return """
    apiVersion: %s
    metadata: {name: job}
    spec:
      %s
      template:
        metadata: {labels: {app: job}, annotations: {%s}}
        spec:
          restartPolicy: %s
          containers: [{name: main, image: i, command: [vllm, serve, m, %s], resources: {limits: {nvidia.com/gpu: %d}}}]
    """
        .formatted(
            kind, fields, annotations, kind.endsWith("Job") ? "Never" : "Always", args, gpus);
  }

  private static List<Pod> boundPods() {
    return client.pods().list().getItems().stream()
        .filter(pod -> pod.getSpec().getNodeName() != null)
        .toList();
  }

  private static List<Event> eventsOfAnyPod(String reason) {
    return client.pods().list().getItems().stream()
        .flatMap(pod -> events(pod, reason).stream())
        .toList();
  }

  @Test
  void aReplacedRankWaitsForItsPeersRackWhileTheFabricRestarts() {
    char rack = rackOf(schedule(rank("r0", "job")));
    NodeTopology ready = sample("gb200-rack-" + rack);
    publish(
        rack,
        TopologyAnnotation.read(
            TopologyAnnotation.write(ready)
                .replaceFirst(
                    "\"fabric\":\\{\"state\":\"ready\"[^}]*}",
                    "\"fabric\":{\"state\":\"pending\"}")));
    await()
        .until(
            () ->
                client
                    .resource(rank("trial", "job").build())
                    .dryRun()
                    .create()
                    .getMetadata()
                    .getAnnotations()
                    .get(Keys.REASON)
                    .contains("will wait"));

    Pod replacement = client.resource(rank("r1", "job").build()).create();

    assertThat(
            await()
                .until(
                    () -> events(replacement, TunedPodEvents.WAITS_FOR_CLIQUE),
                    found -> !found.isEmpty())
                .getFirst()
                .getMessage())
        .contains("group 'job' run in clique " + String.valueOf(rack).repeat(8));
    await().until(() -> !events(replacement, "FailedScheduling").isEmpty());
    publish(rack, ready);
    assertThat(
            rackOf(
                await()
                    .until(
                        () -> client.resource(replacement).get(),
                        pod -> pod.getSpec().getNodeName() != null)))
        .isEqualTo(rack);
  }

  @Test
  void aNewAttemptIsNotDrawnToARankThatIsStuckTerminating() {
    Pod stuck = schedule(rank("old", "job"));
    String group = stuck.getMetadata().getLabels().get(Keys.GROUP);
    // No kubelet ends it. Its rack has no room for the job any more.
    client.resource(stuck).withGracePeriod(600).delete();
    Stream.of(1, 2).forEach(tray -> kubectl("", "cordon", "" + rackOf(stuck) + tray).succeeded());
    await()
        .until(
            () ->
                !group.equals(
                    client
                        .resource(rank("trial", "job").build())
                        .dryRun()
                        .create()
                        .getMetadata()
                        .getLabels()
                        .get(Keys.GROUP)));

    assertThat(Stream.of("r0", "r1").map(name -> schedule(rank(name, "job"))))
        .noneMatch(pod -> rackOf(pod) == rackOf(stuck));
  }

  @Test
  void aStatefulSetOfEnginesThatSpanNodesStaysInOneRack() {
    kubectl(
            workload(
                "apps/v1\nkind: StatefulSet",
                "replicas: 2\n"
                    + "  podManagementPolicy: Parallel\n"
                    + "  selector: {matchLabels: {app: job}}",
                "",
                "--nnodes=2",
                4),
            "create",
            "-f",
            "-")
        .succeeded();
    try {
      List<Pod> pods = await().until(RackTest::boundPods, bound -> bound.size() == 2);

      assertThat(rackOf(pods.get(0))).isEqualTo(rackOf(pods.get(1)));
      assertThat(pods).allMatch(pod -> pod.getSpec().getAffinity().getPodAffinity() != null);
    } finally {
      client.apps().statefulSets().delete();
    }
  }

  @Test
  void aSweepThatNoRackHoldsIsNamed() {
    kubectl(
            workload(
                "batch/v1\nkind: Job",
                "completionMode: Indexed\n  completions: 12\n  parallelism: 12",
                "",
                "--seed=1",
                1),
            "create",
            "-f",
            "-")
        .succeeded();

    assertThat(
            await()
                .until(
                    () -> eventsOfAnyPod(TunedPodEvents.GROUP_TOO_LARGE), found -> !found.isEmpty())
                .getFirst()
                .getMessage())
        .contains("Group 'job' needs at least", "the largest has 8", Keys.GROUP_BY);
  }

  @Test
  void aSweepThatSaysItIsNoGroupUsesBothRacks() {
    kubectl(
            workload(
                "batch/v1\nkind: Job",
                "completionMode: Indexed\n  completions: 6\n  parallelism: 6",
                Keys.GROUP_BY + ": none",
                "--seed=1",
                2),
            "create",
            "-f",
            "-")
        .succeeded();

    assertThat(
            await().until(RackTest::boundPods, bound -> bound.size() == 6).stream()
                .map(RackTest::rackOf)
                .distinct())
        .hasSize(2);
  }

  @Test
  void ranksThatDisagreeGetAnEventAndCountAsOutdated() {
    applyPolicy("{}");
    runOn("a1", rank("r0", "job"));
    Pod second = runOn("a2", rank("r1", "job"));
    // As another replica would have left it.
    kubectl("", "annotate", "--overwrite", "pod", "r1", Keys.GROUP_FLAG + "=true").succeeded();
    await().until(() -> !events(second, TunedPodEvents.RANKS_DISAGREE).isEmpty());

    await()
        .until(
            () ->
                kubectl("", "get", "gtp", "-o", "jsonpath={..status.pods.outdated}")
                    .out()
                    .equals("2"));
  }
}
