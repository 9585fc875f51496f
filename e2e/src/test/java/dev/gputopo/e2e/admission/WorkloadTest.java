package dev.gputopo.e2e.admission;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.core.Keys;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.e2e.support.ClusterTest;
import dev.gputopo.e2e.support.StartedContainer;
import dev.gputopo.operator.reconciler.TunedPodEvents;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Node pools, degraded nodes and controllers' labels, with the real scheduler and controllers. */
class WorkloadTest extends ClusterTest {
  private static void deploy(int replicas, String labels) {
    kubectl(
            """
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: chat}
            spec:
              replicas: %d
              selector: {matchLabels: %2$s}
              template:
                metadata: {labels: %2$s}
                spec:
                  containers: [{name: main, image: i, command: [vllm, serve, m], resources: {limits: {nvidia.com/gpu: 2}}}]
            """
                .formatted(replicas, labels),
            "create",
            "-f",
            "-")
        .succeeded();
  }

  private static List<Pod> awaitBound(int count) {
    return await()
        .until(
            () -> client.pods().list().getItems(),
            pods ->
                pods.stream().filter(pod -> pod.getSpec().getNodeName() != null).count() >= count);
  }

  private static String status(String path) {
    return kubectl("", "get", "gtp", "-o", "jsonpath={.items[0].status." + path + "}").out();
  }

  @Test
  void aDeploymentThatSelectsOnOurLabelsKeepsOneTunedPod() {
    addNodes("hgx-h100");
    applyPolicy("{}");

    deploy(1, "{gputopo.dev/policy: copied, gputopo.dev/group: '0123456789abcdef'}");

    awaitBound(1);
    await().until(() -> status("pods.tuned").equals("1"));
    assertThat(client.pods().list().getItems())
        .singleElement()
        .satisfies(
            pod -> {
              assertThat(pod.getMetadata().getLabels())
                  .containsEntry(Keys.POLICY, "copied")
                  .containsEntry(Keys.GROUP, "0123456789abcdef");
              assertThat(StartedContainer.from(pod).profile()).isEqualTo("nvlink");
            });
  }

  @Test
  void oneDeploymentGetsTheVariablesOfEachPoolThatItLandsIn() {
    Stream.of("fast", "plain").forEach(name -> addNode(name, sample("rtx3090-bridged")));
    addNode(
        "amd",
        TopologyAnnotation.read(
            TopologyAnnotation.write(sample("rtx3090-bridged")).replace("nvidia", "amd")));
    kubectl("", "cordon", "amd").succeeded();
    patchNode("fast", "{'labels':{'pool':'fast'}}");
    applyPolicy(
        """
        {nodePools: [{name: fast, nodeSelector: {matchLabels: {pool: fast}}, env: {NCCL_SOCKET_IFNAME: bond0, NCCL_IB_HCA: mlx5, NCCL_ALGO: Tree}},
                     {name: gone, nodeSelector: {matchLabels: {pool: gone}}}]}\
        """
            .replace("\n", " "));
    await().until(() -> status("nodesByPool").equals("{\"fast\":1,\"gone\":0}"));

    deploy(2, "{app: chat}");

    assertThat(awaitBound(2))
        .map(
            pod ->
                pod.getSpec().getNodeName()
                    + " "
                    + StartedContainer.from(pod).env().get("NCCL_SOCKET_IFNAME")
                    + " "
                    + StartedContainer.from(pod).env().get("NCCL_IB_HCA"))
        .containsExactlyInAnyOrder("fast bond0 mlx5", "plain  ");
    assertThat(status("conditions[?(@.status=='False')].message"))
        .contains("No GPU node is in gone", "must agree on NCCL_ALGO");
    assertThat(status("nodesByProfile.unknown")).as("the AMD node").isEqualTo("0");
  }

  @Test
  void podsKeepOffADegradedNodeWhileTheyCanAndAreToldOnceTheyCannot() {
    NodeTopology healthy = sample("rtx3090-bridged");
    addNode(
        "degraded",
        TopologyAnnotation.read(
            TopologyAnnotation.write(healthy)
                .replaceFirst("\"index\":0", "\"index\":0,\"degraded\":true")));
    addNode("healthy", healthy);
    applyPolicy("{placement: {avoidDegraded: Preferred}}");

    Pod first = schedule(vllm("first"));
    Pod second = schedule(vllm("second"));

    assertThat(List.of(first, second))
        .map(pod -> pod.getSpec().getNodeName())
        .containsExactly("healthy", "degraded");
    assertThat(second.getMetadata().getAnnotations().get(Keys.REASON))
        .contains("the node is degraded");
    await().until(() -> events(second, TunedPodEvents.DEGRADED_NODE).size() == 1);
    assertThat(events(first, TunedPodEvents.DEGRADED_NODE)).isEmpty();

    client.resource(second).withGracePeriod(0).delete();
    applyPolicy("{placement: {avoidDegraded: Required}}");
    Pod third = client.resource(vllm("third").build()).create();
    await()
        .until(
            () ->
                events(third, "FailedScheduling")
                    .toString()
                    .contains("didn't match Pod's node affinity"));
  }

  @Test
  void aPodThatLandsOnANodeWhichNeedsMoreGetsAnEvent() {
    addNodes("hgx-h100");
    applyPolicy("{}");
    Pod pod = createUnscheduled(vllm("early"));
    addNodes("l40s-quad");
    await().until(() -> status("nodesByProfile.no-p2p").equals("1"));

    bind(pod, "l40s-quad");

    assertThat(
            await()
                .until(() -> events(pod, TunedPodEvents.INCOMPLETE), found -> !found.isEmpty())
                .getFirst()
                .getMessage())
        .contains("/dev/shm");
  }

  @Test
  void aPodWithNoRequestIsSentToTheWebhookOnceItOptsIn() {
    addNodes("hgx-h100");
    applyPolicy("{}");
    PodBuilder pod =
        withEnv(
            vllm("p").editSpec().editFirstContainer().withResources(null).endContainer().endSpec(),
            "NVIDIA_VISIBLE_DEVICES",
            "all");

    assertThat(StartedContainer.from(runOn("hgx-h100", annotated(pod, Keys.GPUS, "all"))).profile())
        .isEqualTo("nvlink");
  }

  @Test
  void aBarePodCanBeAppliedAgainAndKeepsItsAnnotationsThroughAnUpdate() {
    addNodes("hgx-h100");
    applyPolicy("{placement: {nvlink: Required}}");
    String pod =
        """
        apiVersion: v1
        kind: Pod
        metadata: {name: bare}
        spec:
          containers: [{name: main, image: i, command: [vllm, serve], args: [m], resources: {limits: {nvidia.com/gpu: 2}}}]
          affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: DoesNotExist}]}]}}}
        """;
    String script =
        pod.replace("bare", "script")
            .replace("[vllm, serve], args: [m]", "[sh, -c], args: [vllm serve m]");

    for (String manifest : List.of(pod, script, pod, script)) {
      assertThat(kubectl(manifest, "apply", "-f", "-").succeeded().err()).isEmpty();
    }
    assertThat(kubectl(pod.replace("[m]", "[other]"), "apply", "-f", "-").err())
        .contains("pod updates may not change");

    Pod bound =
        await()
            .until(
                client.pods().withName("bare")::get,
                found -> found.getSpec().getNodeName() != null);
    kubectl(
            "",
            "patch",
            "pod",
            "bare",
            "--type=merge",
            yamlPatch("{metadata: {annotations: null}}"))
        .succeeded();
    assertThat(StartedContainer.from(client.resource(bound).get()))
        .isEqualTo(StartedContainer.from(bound));
  }

  @Test
  void noOtherUpdateCallsTheWebhook() {
    addNodes("hgx-h100");
    applyPolicy("{}");
    runOn("hgx-h100", vllm("tuned"));
    runOn("hgx-h100", asking(vllm("plain"), "cpu", 1));
    Supplier<List<String>> calls =
        () ->
            client
                .raw("/metrics")
                .lines()
                .filter(
                    line ->
                        line.startsWith("apiserver_admission_webhook_request_total")
                            && line.contains("updates.gputopo.dev"))
                .toList();
    List<String> before = calls.get();

    for (String pod : List.of("tuned", "plain")) {
      kubectl("", "label", "pod", pod, "team=a").succeeded();
      kubectl("", "annotate", "pod", pod, "note=a").succeeded();
      kubectl("", "annotate", "pod", pod, "note-").succeeded();
      kubectl("", "set", "image", "pod/" + pod, "server=other").succeeded();
    }
    assertThat(calls.get()).isEqualTo(before);

    kubectl("", "annotate", "pod", "tuned", "gputopo.dev/server.engine-flag-").succeeded();
    assertThat(calls.get()).isNotEqualTo(before);
  }
}
