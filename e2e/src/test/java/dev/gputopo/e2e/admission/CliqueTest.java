package dev.gputopo.e2e.admission;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.agent.publish.NodePublisher;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.e2e.support.ClusterTest;
import dev.gputopo.e2e.support.StartedContainer;
import dev.gputopo.operator.api.v1alpha1.GpuClique;
import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Groups, cliques and placement, on the real scheduler. */
@Tag("oldest-kubernetes")
class CliqueTest extends ClusterTest {
  private static final String RACK_A = "aaaaaaaa-0000-4000-8000-000000000001.32766";
  private static final String RACK_B = "bbbbbbbb-0000-4000-8000-000000000002.32766";

  private static void addRacks(int trays) {
    for (int tray = trays; tray >= 1; tray--) {
      addNode("a" + tray, sample("gb200-rack-a"));
      addNode("b" + tray, sample("gb200-rack-b"));
    }
    await().until(() -> members(RACK_A).size() == trays && members(RACK_B).size() == trays);
  }

  private static List<String> members(String clique) {
    GpuClique found = client.resources(GpuClique.class).withName(clique).get();
    return found == null || found.getStatus() == null ? List.of() : found.getStatus().nodes();
  }

  private static PodBuilder rank(String name, String job) {
    return vllm(name).editMetadata().addToLabels("ray.io/cluster", job).endMetadata();
  }

  private static String table() {
    return kubectl("", "get", "gpucliques").succeeded().out().replaceAll(" +", " ");
  }

  private static List<String> nodesOfBoundPods() {
    return client.pods().list().getItems().stream()
        .flatMap(pod -> Stream.ofNullable(pod.getSpec().getNodeName()))
        .toList();
  }

  @Test
  void aGroupOfFourLandsInOneOfTwoCliques() {
    addRacks(4);
    addNodes("hgx-h100");
    applyPolicy("{placement: {sameClique: Required}}");

    kubectl("", "create", "-f", "k8s/examples/one-rack-job.yaml").succeeded();

    List<String> nodes = await().until(CliqueTest::nodesOfBoundPods, bound -> bound.size() == 4);
    assertThat(nodes.stream().sorted().collect(joining())).isIn("a1a2a3a4", "b1b2b3b4");
    assertThat(client.pods().list().getItems())
        .allMatch(
            pod ->
                !StartedContainer.from(pod).env().containsKey("NCCL_MNNVL_ENABLE")
                    && StartedContainer.from(pod).profile().equals("nvlink"));
  }

  @Test
  void aRankWaitsForItsOwnCliqueThoughTheOtherHasRoom() {
    addRacks(1);
    applyPolicy("{placement: {sameClique: Required}}");
    String node = schedule(rank("r0", "job")).getSpec().getNodeName();
    assertThat(schedule(rank("r1", "job")).getSpec().getNodeName()).isEqualTo(node);

    var third = client.resource(rank("r2", "job").build());
    third.create();

    await()
        .until(
            () ->
                third
                    .get()
                    .getStatus()
                    .getConditions()
                    .toString()
                    .contains("didn't match Pod's node affinity"));
    assertThat(schedule(rank("other", "another-job")).getSpec().getNodeName()).isNotEqualTo(node);
  }

  @Test
  void aPreferredCliqueGivesWayWhenItIsFull() {
    addRacks(1);
    applyPolicy("{placement: {sameClique: Preferred}}");

    List<String> nodes =
        Stream.of("r0", "r1", "r2")
            .map(name -> schedule(rank(name, "job")).getSpec().getNodeName())
            .toList();

    assertThat(nodes.get(1)).isEqualTo(nodes.get(0)).isNotEqualTo(nodes.get(2));
  }

  @Test
  void theUsersOwnAffinityStillHoldsAndBlocksNothing() {
    addRacks(1);
    addNodes("hgx-h100");
    applyPolicy("{placement: {sameClique: Required}}");
    runOn(
        "b1",
        new PodBuilder()
            .withNewMetadata()
            .withName("cache")
            .addToLabels("app", "cache")
            .endMetadata()
            .withNewSpec()
            .addNewContainer()
            .withName("c")
            .withImage("i")
            .endContainer()
            .endSpec());
    PodBuilder besideTheCache =
        rank("r0", "one")
            .editSpec()
            .withNewAffinity()
            .withNewPodAffinity()
            .addNewRequiredDuringSchedulingIgnoredDuringExecution()
            .withTopologyKey("kubernetes.io/hostname")
            .withNewLabelSelector()
            .addToMatchLabels("app", "cache")
            .endLabelSelector()
            .endRequiredDuringSchedulingIgnoredDuringExecution()
            .endPodAffinity()
            .endAffinity()
            .endSpec();
    String eitherOfTwo =
        "{nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms:"
            + " [{matchExpressions: [{key: gputopo.dev/gpu-count, operator: In, values: ['8']}]},"
            + " {matchFields: [{key: metadata.name, operator: In, values: [a1]}]}]}}}";
    PodBuilder choosy =
        rank("r1", "two")
            .editSpec()
            .withAffinity(
                client
                    .getKubernetesSerialization()
                    .unmarshal("---\n" + eitherOfTwo, Affinity.class))
            .endSpec();

    assertThat(schedule(besideTheCache).getSpec().getNodeName()).isEqualTo("b1");
    assertThat(schedule(choosy).getSpec().getNodeName()).isEqualTo("a1");
  }

  @Test
  void ranksAgreeWhereverAndWheneverTheyLand() {
    addNodes("hgx-h100", "rtx4090-pair");
    addRacks(1);
    applyPolicy("{mnnvl: Disabled}");
    StartedContainer onNvlink = StartedContainer.from(runOn("a1", rank("r0", "job")));
    StartedContainer pinned =
        StartedContainer.from(
            client
                .resource(rank("r1", "job").editSpec().withNodeName("hgx-h100").endSpec().build())
                .create());
    StartedContainer withoutP2p = StartedContainer.from(runOn("rtx4090-pair", rank("r2", "job")));

    client.nodes().withName("rtx4090-pair").delete();
    StartedContainer replacement = StartedContainer.from(runOn("b1", rank("r3", "job")));

    assertThat(List.of(onNvlink, pinned, withoutP2p, replacement))
        .allMatch(
            rank ->
                !rank.argv().endsWith(AllReduceFlag.OPTION)
                    && rank.env().get("NCCL_MNNVL_ENABLE").equals("0"));
    assertThat(List.of(onNvlink.profile(), withoutP2p.profile()))
        .containsExactly("nvlink", "no-p2p");
  }

  @Test
  void gpuCliquesFollowTheNodesAndMendThemselves() {
    addRacks(2);
    await()
        .until(
            CliqueTest::table,
            "NAME READY GPUS READY-NODES SIZE\n%s True 8 2 2\n%s True 8 2 2\n"
                    .formatted(RACK_A, RACK_B)
                ::equals);
    assertThat(members(RACK_A)).containsExactly("a1", "a2");

    client
        .nodes()
        .withName("a2")
        .editStatus(
            node ->
                new NodeBuilder(node)
                    .editStatus()
                    .editMatchingCondition(condition -> condition.getType().equals("Ready"))
                    .withStatus("False")
                    .endCondition()
                    .endStatus()
                    .build());
    new NodePublisher(client, "b1")
        .publish(
            TopologyAnnotation.read(
                TopologyAnnotation.write(sample("gb200-rack-b"))
                    .replace("\"ready\"", "\"unhealthy\"")));
    await()
        .until(
            CliqueTest::table,
            table ->
                table.contains(RACK_A + " False 8 1 2") && table.contains(RACK_B + " False 8 1 2"));

    client.resources(GpuClique.class).withName(RACK_A).delete();
    Stream.of("b1", "b2").forEach(name -> client.nodes().withName(name).delete());
    await()
        .until(
            CliqueTest::table,
            table -> table.contains(RACK_A + " False 8 1 2") && !table.contains(RACK_B));
  }
}
