package dev.gputopo.e2e.kubelet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.core.Keys;
import dev.gputopo.e2e.support.Chart;
import dev.gputopo.e2e.support.Full;
import dev.gputopo.e2e.support.KubeletCluster;
import dev.gputopo.e2e.support.KubeletTest;
import dev.gputopo.e2e.support.Shell;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The upgrade from 0.2.0 and its rollback, under running pods. That release is built from git's
 * history.
 */
@Full
class UpgradeTest extends KubeletTest {
  private static final String RELEASE_0_2_0 = "0d6b0f3";

  /** That release still called itself 0.1.0. */
  private static final String ITS_IMAGE_TAG = "0.1.0";

  private static final String VALUES =
      " --wait --timeout=3m --values=e2e/src/test/resources/real-node.yaml";
  private static final String OTHER_NODE = "l40s-quad";

  @AfterEach
  void leaveNoReleaseBehind() {
    uninstall();
    client.nodes().withName(OTHER_NODE).delete();
    client.resources(GpuTopologyPolicy.class).delete();
  }

  @Test
  void runningPodsKeepTheirSettingsAndNewOnesAreTuned(@TempDir Path old) throws IOException {
    Shell.run(
            Map.of(),
            "",
            "sh",
            "-ec",
            "git archive %s | tar -x -C \"$1\"; \"$1/scripts/image\" --tar \"$2\" \"$3\""
                .formatted(RELEASE_0_2_0),
            "-",
            old.toString(),
            machine.file("old.tar").toString(),
            KubeletCluster.baseImage(old))
        .succeeded();
    machine.onNode("ctr --namespace k8s.io images import " + machine.file("old.tar"));
    uninstall();
    kubectl("", "delete", "-f", "k8s/crds/").succeeded();
    Chart.helm(kubeconfig(), "install gputopo " + old.resolve(Chart.PATH) + VALUES).succeeded();
    addNodes(OTHER_NODE);
    client
        .resource(policyYaml("team", "{priority: 9, env: {NCCL_DEBUG: {default: WARN}}}"))
        .create();
    awaitRelease(ITS_IMAGE_TAG);
    Pod first = schedule(engine("first"));
    runOn(OTHER_NODE, engine("other"));
    List<String> settings = printedBy("first");
    Map<String, String> labels = node().getMetadata().getLabels();
    Pod waiting = createUnscheduled(engine("waiting"));

    Chart.helm(
            kubeconfig(),
            "upgrade gputopo " + Chart.PATH + " --wait --timeout=3m --reset-then-reuse-values")
        .succeeded();

    awaitRelease(Chart.read("Chart.yaml").replaceFirst("(?s).*appVersion: \"?([\\d.]+).*", "$1"));
    assertThat(kubectl("", "get", "crd", "gputopologypolicies.gputopo.dev", "-o", "json").out())
        .contains("TORCH_FR");
    assertThat(bind(waiting, OTHER_NODE).getMetadata().getAnnotations())
        .containsEntry(Keys.PROFILE, "no-p2p");
    schedule(engine("second"));
    assertThat(printedBy("second")).contains("NCCL_P2P_LEVEL=NVL", "NCCL_DEBUG=WARN");
    assertUndisturbed(first, settings, labels, 4);
    Pod waitingAgain = createUnscheduled(engine("waiting-again"));

    Chart.helm(kubeconfig(), "rollback gputopo --wait --timeout=3m").succeeded();

    awaitRelease(ITS_IMAGE_TAG);
    assertThat(bind(waitingAgain, OTHER_NODE).getMetadata().getAnnotations())
        .containsEntry(Keys.PROFILE, "no-p2p");
    assertUndisturbed(first, settings, labels, 5);
    client.pods().withName("other").withGracePeriod(0).delete();
    Stream.of(waiting, waitingAgain)
        .forEach(pod -> client.resource(pod).withGracePeriod(0).delete());
  }

  private static void awaitRelease(String version) {
    awaitOperators();
    assertThat(ours("operator"))
        .allMatch(
            pod -> pod.getSpec().getContainers().getFirst().getImage().contains(":" + version));
    await()
        .until(
            () ->
                node().getMetadata().getAnnotations().containsKey(Keys.TOPOLOGY)
                    && "team".equals(labelsOfATrialPod().get(Keys.POLICY)));
  }

  private static void assertUndisturbed(
      Pod first, List<String> settings, Map<String, String> labels, int tuned) {
    int restarts = restarts(first);
    assertThat(node().getMetadata().getLabels()).isEqualTo(labels);
    assertThat(gputopo("", "pods").out()).contains("%d GPU pods: %1$d tuned.".formatted(tuned));
    await()
        .until(
            () ->
                client
                        .resources(GpuTopologyPolicy.class)
                        .withName("team")
                        .get()
                        .getStatus()
                        .pods()
                        .tuned()
                    == tuned);
    killContainer(client.resource(first).get());
    await().until(() -> restarts(first) == restarts + 1);
    assertThat(printedBy("first")).isEqualTo(settings);
  }
}
