package dev.gputopo.e2e.kubelet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.agent.fake.ProbeMachines;
import dev.gputopo.core.Keys;
import dev.gputopo.e2e.support.Chart;
import dev.gputopo.e2e.support.Churn;
import dev.gputopo.e2e.support.KubeletCluster;
import dev.gputopo.e2e.support.KubeletTest;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class HelmInstallTest extends KubeletTest {
  private static final String[] SETTINGS = {
    "NCCL_P2P_DISABLE=0", "NCCL_P2P_LEVEL=NVL", "PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:512"
  };

  private static PodBuilder needingAMeshOver(int size, String name) {
    return engine(name)
        .editSpec()
        .withNewAffinity()
        .withNewNodeAffinity()
        .withNewRequiredDuringSchedulingIgnoredDuringExecution()
        .addNewNodeSelectorTerm()
        .addNewMatchExpression()
        .withKey("gputopo.dev/mesh-size")
        .withOperator("Gt")
        .withValues(String.valueOf(size))
        .endMatchExpression()
        .endNodeSelectorTerm()
        .endRequiredDuringSchedulingIgnoredDuringExecution()
        .endNodeAffinity()
        .endAffinity()
        .endSpec();
  }

  @Test
  void theAgentLabelsItsNodeAndAffinityOnTheLabelsSchedules() {
    assertThat(node().getMetadata().getLabels())
        .containsEntry("gputopo.dev/gpu-count", "4")
        .containsEntry("gputopo.dev/nvlink", "partial")
        .containsEntry("gputopo.dev/mesh-size", "2");

    assertThat(schedule(needingAMeshOver(1, "pair")).getSpec().getNodeName())
        .isEqualTo(KubeletCluster.NODE);
    Pod tooLarge = client.resource(needingAMeshOver(3, "quad").build()).create();
    awaitUnschedulable(tooLarge, "node affinity");
  }

  @Test
  void aContainerReallyGetsItsEnvAndArgv() {
    schedule(engine("argv"));
    schedule(
        annotated(engine("script"), Keys.MODE, "ForceOff")
            .editSpec()
            .editFirstContainer()
            .withCommand("sh", "-c")
            .withArgs("cd / && exec vllm serve 'a model' # tuned")
            .endContainer()
            .endSpec());

    assertThat(printedBy("argv"))
        .contains("argv [serve] [model] [--dtype=auto]")
        .contains(SETTINGS);
    assertThat(printedBy("script"))
        .contains(
            "argv [serve] [a model] [--disable-custom-all-reduce]",
            "NCCL_P2P_DISABLE=1",
            "NCCL_P2P_LEVEL=");
  }

  @Test
  void helmTestPassesAndTheDoctorAgrees() {
    assertThat(gputopo("", "doctor").out())
        .contains(
            "was changed, under policy default", "is trusted until", Churn.NODE + ": no agent")
        .doesNotContainPattern(KubeletCluster.NODE + ".*no agent");
    assertThat(Chart.helm(kubeconfig(), "test gputopo --logs").succeeded().out())
        .contains("ok: the API server reaches the webhook", "ok: 2 nodes have");
  }

  @Test
  void onlyAPodWithAnExtendedResourceReachesTheOperatorAtCreation() {
    Callable<Double> calls =
        () ->
            ours("operator").stream()
                .flatMap(pod -> metricsOf(pod).lines())
                .filter(
                    line ->
                        line.startsWith("gputopo_operator_admissions_total")
                            && line.contains("creation"))
                .mapToDouble(line -> Double.parseDouble(line.replaceAll(".* ", "")))
                .sum();
    double before = await().until(calls, _ -> true);

    createUnscheduled(asking(engine("plain"), "cpu", 1));
    Pod ofOurs =
        createUnscheduled(
            engine("ours").editMetadata().withNamespace(Chart.NAMESPACE).endMetadata());
    client.resource(ofOurs).delete();
    assertThat(await().until(calls, _ -> true)).isEqualTo(before);
    createUnscheduled(engine("gpus"));
    assertThat(await().until(calls, _ -> true)).isGreaterThan(before);
  }

  @Test
  void nothingThatTheOperatorWritesIsDrift() {
    await()
        .until(
            () ->
                client.resources(GpuTopologyPolicy.class).withName("default").get().getStatus()
                    != null);
    String manifest = Chart.helm(kubeconfig(), "get manifest gputopo").succeeded().out();

    // As Argo CD compares by default, and as Flux does.
    assertThat(kubectl(manifest, "diff", "-f", "-").succeeded().out()).isEmpty();
    assertThat(
            kubectl(manifest, "diff", "--server-side", "--field-manager=gitops", "-f", "-")
                .succeeded()
                .out())
        .isEmpty();
    assertThat(
            kubectl("", "get", "validatingadmissionpolicy", "gputopo-agent", "-o", "json")
                .json()
                .at("/status/typeChecking")
                .toString())
        .isEqualTo("{}");
  }

  @Test
  void theAgentsOwnTokenChangesNoOtherNodeNoForeignLabelAndNoSpec() {
    String token =
        machine.onNode(
            "cat /var/lib/kubelet/pods/%s/volumes/*projected/*/token"
                .formatted(ours("agent").getFirst().getMetadata().getUid()));

    assertThat(
            kubectl(
                    "",
                    "--token=" + token,
                    "label",
                    "node",
                    Churn.NODE,
                    "gputopo.dev/degraded=true")
                .err())
        .contains("only to the Node that it runs on");
    assertThat(
            kubectl("", "--token=" + token, "label", "node", KubeletCluster.NODE, "team=a").err())
        .contains("only its own labels");
    assertThat(kubectl("", "--token=" + token, "cordon", KubeletCluster.NODE).err())
        .contains("may not change a Node's spec");
  }

  @Test
  void withoutPrivilegeTheHostsDriverCannotBeUsed() {
    try {
      configure("agent.securityContext.runAsUser=0");

      await()
          .until(
              () ->
                  kubectl("", "-n", Chart.NAMESPACE, "logs", "daemonset/gputopo-agent")
                      .out()
                      .contains("NVML does not start"));
    } finally {
      configure("");
    }
  }

  @Test
  void theChartsAgentProbesItsNodeOnceAndANewAgentKeepsTheFindings() {
    try {
      plugIn(ProbeMachines.cards(4));
      configure("probes.enabled=true");
      await()
          .until(() -> "verified".equals(node().getMetadata().getLabels().get("gputopo.dev/p2p")));

      configure("probes.enabled=true,probes.maxBusy=6");

      assertThat(node().getMetadata().getLabels()).containsEntry("gputopo.dev/p2p", "verified");
      assertThat(events(node(), "GpuProbePassed")).hasSize(1);
    } finally {
      plugIn(FakeMachine.bridgedPairs());
      configure("");
      await()
          .until(
              () -> "partial".equals(node().getMetadata().getLabels().get("gputopo.dev/nvlink")));
    }
  }

  /** Last, which saves a second installation. */
  @Test
  @Order(Integer.MAX_VALUE)
  void afterUninstallPodsRunOnAndRestartAsTheyWere() throws IOException {
    Pod pod = schedule(needingAMeshOver(1, "survivor"));
    List<String> before = printedBy("survivor");

    uninstall();

    assertThat(
            kubectl(
                    "",
                    "get",
                    "mutatingwebhookconfigurations,validatingadmissionpolicies,clusterroles,clusterrolebindings,roles,secrets,jobs",
                    "--all-namespaces",
                    "-o",
                    "name")
                .out())
        .doesNotContain("gputopo");
    assertThat(node().getMetadata().getLabels().keySet())
        .filteredOn(key -> key.startsWith(Keys.PREFIX))
        .containsExactly("gputopo.dev/mesh-size");
    assertThat(node().getMetadata().getAnnotations()).doesNotContainKey(Keys.TOPOLOGY);
    assertThat(restarts(pod)).isZero();
    machine.restart("kubelet");
    killContainer(client.resource(pod).get());
    await().until(() -> restarts(pod) == 1);
    assertThat(printedBy("survivor")).isEqualTo(before).contains(SETTINGS);
  }
}
