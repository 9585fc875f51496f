package dev.gputopo.e2e.admission;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;
import static org.awaitility.Awaitility.await;

import dev.gputopo.core.Keys;
import dev.gputopo.e2e.support.ClusterTest;
import dev.gputopo.e2e.support.StartedContainer;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.apps.DeploymentBuilder;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A pod gets the settings of the node it lands on, however it gets there. */
@Tag("oldest-kubernetes")
class BindingTest extends ClusterTest {
  @BeforeEach
  void mixedFleet() {
    addNodes("rtx3090-bridged", "rtx4090-pair", "rtx3090-two-bridges", "hgx-h100");
    applyPolicy("{}");
  }

  @Test
  void replicasOfOneDeploymentGetTheSettingsOfTheirOwnNodes() {
    // Eight pairs of GPUs: the fleet is exactly full, with no affinity.
    client
        .resource(
            new DeploymentBuilder()
                .withNewMetadata()
                .withName("vllm")
                .endMetadata()
                .withNewSpec()
                .withReplicas(8)
                .withNewSelector()
                .addToMatchLabels("app", "vllm")
                .endSelector()
                .withNewTemplate()
                .withNewMetadata()
                .addToLabels("app", "vllm")
                .endMetadata()
                .withSpec(vllm("x").buildSpec())
                .endTemplate()
                .endSpec()
                .build())
        .create();
    List<Pod> pods =
        await()
            .until(
                () ->
                    client.pods().list().getItems().stream()
                        .filter(pod -> pod.getSpec().getNodeName() != null)
                        .toList(),
                bound -> bound.size() == 8);

    assertThat(pods)
        .allMatch(pod -> pod.getSpec().getAffinity() == null && missedEvents(pod).isEmpty());
    assertThat(
            pods.stream()
                .collect(
                    Collectors.groupingBy(
                        pod -> pod.getSpec().getNodeName(),
                        Collectors.mapping(StartedContainer::from, Collectors.toSet()))))
        .containsOnly(
            entry("rtx3090-bridged", Set.of(StartedContainer.NVLINK)),
            entry("rtx4090-pair", Set.of(StartedContainer.NO_P2P)),
            entry("rtx3090-two-bridges", Set.of(StartedContainer.PARTIAL)),
            entry("hgx-h100", Set.of(StartedContainer.NVLINK)));
  }

  @Test
  void aPodWithANodeNameIsSettledAtCreation() {
    Pod pod =
        client
            .resource(vllm("pinned").editSpec().withNodeName("rtx4090-pair").endSpec().build())
            .create();

    assertThat(StartedContainer.from(pod)).isEqualTo(StartedContainer.NO_P2P.withVllmSwitches());
  }

  @Test
  void aPodWaitingForANodeHoldsTheDefaults() {
    assertThat(StartedContainer.from(createUnscheduled(vllm("waiting"))))
        .isEqualTo(StartedContainer.WAITING);
  }

  @Test
  void aPodBoundTheInstantItIsCreatedIsSettledEvenUnderAReusedName() {
    for (int round = 0; round < 30; round++) {
      boolean forced = round % 2 == 0;
      Pod created =
          createUnscheduled(annotated(vllm("reused"), Keys.MODE, forced ? "ForceOff" : "Auto"));
      String uid = round % 3 == 0 ? null : created.getMetadata().getUid();
      Pod bound =
          bind(round % 5 == 0 ? "bindings" : "pods/reused/binding", "reused", uid, "hgx-h100");

      assertThat(StartedContainer.from(bound))
          .as("round %d", round)
          .isEqualTo(forced ? StartedContainer.NO_P2P.withVllmSwitches() : StartedContainer.NVLINK);
      client.resource(bound).withGracePeriod(0).delete();
    }
  }

  @Test
  void aPodOnANodeWithoutAUsableTopologyRunsOnTheDefaults() {
    cluster.addNode("unlabelled", 2);
    cluster.addNode("corrupt", 2);
    patchNode("corrupt", "{'annotations':{'gputopo.dev/topology':'NCCL=$(x)'}}");
    patchNode("rtx4090-pair", "{'labels':{'nvidia.com/gpu.sharing-strategy':'time-slicing'}}");
    await()
        .until(
            () ->
                client.resources(GpuTopologyPolicy.class).list().getItems().getFirst().getStatus(),
            status -> status != null && status.nodesByProfile().get("unknown") == 3);

    Map.of("unlabelled", "no topology", "corrupt", "cannot be read", "rtx4090-pair", "time-sliced")
        .forEach(
            (node, reason) -> {
              Pod pod =
                  schedule(
                      vllm("on-" + node)
                          .editSpec()
                          .addToNodeSelector("kubernetes.io/hostname", node)
                          .endSpec());
              assertThat(StartedContainer.from(pod)).isEqualTo(StartedContainer.UNKNOWN);
              assertThat(pod.getMetadata().getAnnotations().get(Keys.REASON))
                  .contains(reason)
                  .doesNotContain("$(x)");
            });
  }

  @Test
  void aCopyOfAMutatedPodIsMutatedOnceForItsOwnNode() {
    Pod original = runOn("rtx4090-pair", vllm("original"));
    var copy =
        new PodBuilder(original)
            .withNewMetadata()
            .withName("copy")
            .withLabels(original.getMetadata().getLabels())
            .withAnnotations(original.getMetadata().getAnnotations())
            .endMetadata()
            .editSpec()
            .withNodeName(null)
            .endSpec();
    Pod created = createUnscheduled(copy);

    assertThat(created.getSpec().getContainers()).isEqualTo(original.getSpec().getContainers());
    assertThat(StartedContainer.from(created)).isEqualTo(StartedContainer.WAITING);
    assertThat(StartedContainer.from(bind(created, "hgx-h100"))).isEqualTo(StartedContainer.NVLINK);
  }

  @Test
  void aCopyWithAVariableOfItsOwnLosesOursForThatSetting() {
    Pod original = runOn("rtx4090-pair", vllm("original"));
    PodBuilder copy = withEnv(vllm("copy").withSpec(original.getSpec()), "NCCL_P2P_LEVEL", "SYS");
    copy.editMetadata().withAnnotations(original.getMetadata().getAnnotations()).endMetadata();
    Pod created = client.resource(copy.build()).create();

    assertThat(StartedContainer.from(created).env())
        .containsEntry("NCCL_P2P_LEVEL", "SYS")
        .doesNotContainKey("NCCL_P2P_DISABLE");
    assertThat(created.getMetadata().getAnnotations())
        .doesNotContainKey("gputopo.dev/server.p2p-disable");
  }

  @Test
  void kubectlDebugsCopyGetsBackTheAnnotationsThatItDrops() {
    runOn("rtx4090-pair", vllm("original"));
    kubectl(
            "",
            "debug",
            "original",
            "--copy-to=copy",
            "--same-node",
            "--set-image=server=example/debug")
        .succeeded();

    assertThat(StartedContainer.from(client.pods().withName("copy").get()))
        .isEqualTo(StartedContainer.NO_P2P.withVllmSwitches());
  }

  @Test
  void theLongestNamesStillMakeAValidPod() {
    client.resource(policyYaml("a".repeat(63), "{priority: 1}")).create();
    PodBuilder pod =
        vllm("n".repeat(253))
            .editSpec()
            .editFirstContainer()
            .withName("c".repeat(63))
            .endContainer()
            .endSpec();
    await()
        .until(
            () ->
                client
                    .resource(pod.build())
                    .dryRun()
                    .create()
                    .getMetadata()
                    .getLabels()
                    .containsValue("a".repeat(63)));

    assertThat(StartedContainer.from(runOn("rtx4090-pair", pod)))
        .isEqualTo(StartedContainer.NO_P2P);
  }

  @Test
  void aPolicyCanRequireAMeshThatHoldsThePod() {
    applyPolicy("{placement: {nvlink: Required}}");
    PodBuilder four =
        vllm("four")
            .editSpec()
            .editFirstContainer()
            .editResources()
            .addToLimits("nvidia.com/gpu", new Quantity("4"))
            .endResources()
            .endContainer()
            .endSpec();
    schedule(four);
    schedule(four.editMetadata().withName("second").endMetadata());
    var third = client.resource(four.editMetadata().withName("third").endMetadata().build());
    third.create();

    await()
        .until(
            () ->
                third.get().getStatus().getConditions().stream()
                    .anyMatch(c -> "Unschedulable".equals(c.getReason())));
    assertThat(client.pods().withField("spec.nodeName", "hgx-h100").list().getItems()).hasSize(2);
  }
}
