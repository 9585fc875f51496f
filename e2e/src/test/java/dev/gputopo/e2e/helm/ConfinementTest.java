package dev.gputopo.e2e.helm;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.agent.publish.DegradedTaint;
import dev.gputopo.agent.publish.NodeClient;
import dev.gputopo.agent.publish.NodeEvents;
import dev.gputopo.agent.publish.NodePublisher;
import dev.gputopo.agent.publish.StartupTaint;
import dev.gputopo.cli.cluster.Kubeconfig;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.e2e.support.Chart;
import dev.gputopo.e2e.support.InstalledTest;
import dev.gputopo.e2e.support.Shell;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What an agent's token may do, under the chart's RBAC and admission policy. */
@Tag("oldest-kubernetes")
class ConfinementTest extends InstalledTest {
  private static final String TAINT = "{key: other, effect: NoSchedule}";
  private static final String STARTUP_TAINT = "{key: gputopo.dev/starting, effect: NoSchedule}";

  private String token;

  private Shell patch(String node, String patch) {
    return kubectl(
        "",
        "--token=" + token,
        "patch",
        "node",
        node,
        "--type=merge",
        "--dry-run=server",
        yamlPatch(patch));
  }

  @BeforeEach
  void takeTheTokenOfAnAgentsPod() {
    cluster.addNode("own", 2);
    cluster.addNode("foreign", 2);
    kubectl(
            "",
            "patch",
            "node",
            "own",
            "--type=merge",
            yamlPatch(
                "{metadata: {labels: {kubernetes.io/os: linux, team: a}, annotations: {gputopo.dev/mode: ForceOff}}, spec: {taints: [%s]}}"
                    .formatted(STARTUP_TAINT)))
        .succeeded();
    Pod agent =
        await()
            .until(
                () ->
                    client
                        .pods()
                        .inNamespace(Chart.NAMESPACE)
                        .withField("spec.nodeName", "own")
                        .withLabel("app.kubernetes.io/component", "agent")
                        .list()
                        .getItems(),
                pods -> !pods.isEmpty())
            .getFirst();
    token =
        token(
            "gputopo-agent",
            "--bound-object-kind=Pod",
            "--bound-object-name=" + agent.getMetadata().getName());
    kubectl("", "taint", "node", "own", "other:NoSchedule").succeeded();
    await()
        .until(
            () ->
                patch("foreign", "{metadata: {labels: {a: b}}}")
                    .err()
                    .contains("only to the Node"));
  }

  @Test
  void anAgentDoesItsWholeJob() {
    try (KubernetesClient agent = Kubeconfig.client(configWith(token))) {
      var own = new NodeClient(agent, "own");
      var publisher = new NodePublisher(own, true, Optional.empty());
      publisher.publish(sample("hgx-h100"));
      assertThat(own.get().at("/status/conditions").findValuesAsText("type"))
          .contains("GpuLinksDegraded");

      assertThat(
              List.of(
                  publisher.publish(sample("gb200-rack-a")),
                  publisher.publish(sample("rtx4090-pair")),
                  new StartupTaint(own, "gputopo.dev/starting").remove(),
                  new NodeEvents(own).raise(NodeEvents.Reason.RECOVERED, "a test"),
                  publisher.withdraw()))
          .containsOnly(true);
      assertThat(own.get().at("/status/conditions").findValuesAsText("type"))
          .containsExactly("Ready");
      assertThat(
              new NodeEvents(new NodeClient(agent, "foreign"))
                  .raise(NodeEvents.Reason.RECOVERED, "a test"))
          .isFalse();
    }
  }

  @Test
  void itMayDoNothingElse() {
    Map<String, List<String>> patchesByRefusal =
        Map.of(
            "only its own labels",
                List.of(
                    "{metadata: {labels: {new: a}}}",
                    "{metadata: {labels: {team: b}}}",
                    "{metadata: {labels: {team: null}}}",
                    "{metadata: {labels: null}}",
                    "{metadata: {labels: {gputopo.dev/mode: ForceOn}}}",
                    "{metadata: {labels: {not.gputopo.dev/a: b}}}"),
            "no annotation but",
                List.of(
                    "{metadata: {annotations: {gputopo.dev/mode: ForceOn}}}",
                    "{metadata: {annotations: {gputopo.dev/mode: null}}}",
                    "{metadata: {annotations: {a: b}}}"),
            "spec, owners or finalizers",
                List.of(
                    "{spec: {unschedulable: true}}",
                    "{spec: {providerID: a}}",
                    "{metadata: {finalizers: [example.com/a]}}",
                    "{metadata: {ownerReferences: [{apiVersion: v1, kind: Namespace, name: a, uid:"
                        + " b}]}}"),
            "no taint",
                List.of(
                    "{spec: {taints: null}}",
                    "{spec: {taints: [%s]}}".formatted(STARTUP_TAINT),
                    "{spec: {taints: [%s, {key: gputopo.dev/starting, effect: NoExecute}]}}"
                        .formatted(TAINT),
                    "{spec: {taints: [%s, {key: new, effect: NoExecute}]}}".formatted(TAINT)));

    patchesByRefusal.forEach(
        (refusal, patches) ->
            patches.forEach(
                patch -> assertThat(patch("own", patch).err()).as(patch).contains(refusal)));
    assertThat(patch("foreign", "{metadata: {labels: {gputopo.dev/nvlink: full}}}").err())
        .contains("only to the Node");
    assertThat(
            kubectl(
                    "---\n{apiVersion: v1, kind: Node, metadata: {name: own, labels: {team: b}}}",
                    "--token=" + token,
                    "apply",
                    "--server-side",
                    "--force-conflicts",
                    "--validate=false",
                    "-f",
                    "-")
                .err())
        .contains("only its own labels");
    assertThat(kubectl("", "--token=" + token, "delete", "node", "own").err())
        .contains("Forbidden");
  }

  @Test
  void itMayNeitherReadAPodNorRaiseAnEventOnOne() {
    createUnscheduled(vllm("a"));
    assertThat(kubectl("", "--token=" + token, "get", "pod", "a").err()).contains("Forbidden");
    assertThat(
            kubectl(
                    "",
                    "--token=" + token,
                    "auth",
                    "can-i",
                    "create",
                    "events",
                    "-n",
                    "kube-public")
                .out())
        .startsWith("no");
    try (KubernetesClient agent = Kubeconfig.client(configWith(token))) {
      var events = new NodeEvents(new NodeClient(agent, "own"));
      ObjectNode event = events.event(NodeEvents.Reason.STRADDLE, "a test");
      events.create(event);
      event
          .withObjectProperty("involvedObject")
          .put("kind", "Pod")
          .put("namespace", "default")
          .put("name", "a");
      assertThatThrownBy(() -> events.create(event)).hasMessageContaining("only to the Node");
    }
  }

  @Test
  void itMaySetOnlyTheDegradedTaintOfTheChartAndNoFloodOfLabels() {
    String others =
        "{spec: {taints: [%s, %s, {key: gputopo.dev/degraded, effect: EFFECT}]}}"
            .formatted(TAINT, STARTUP_TAINT);
    assertThat(patch("own", others.replace("EFFECT", "NoExecute")).err())
        .contains("agent.degradedTaint");
    assertThat(
            patch(
                    "own",
                    "{metadata: {labels: {%s}}}"
                        .formatted(
                            IntStream.range(0, 65)
                                .mapToObj(n -> "gputopo.dev/l" + n + ": a")
                                .collect(joining(", "))))
                .err())
        .contains("no more than 64");
    try (KubernetesClient agent = Kubeconfig.client(configWith(token))) {
      var own = new NodeClient(agent, "own");
      var publisher = new NodePublisher(own, true, Optional.of(DegradedTaint.Effect.NoSchedule));
      NodeTopology degraded =
          TopologyAnnotation.read(
              TopologyAnnotation.write(sample("hgx-h100"))
                  .replaceFirst("\"index\":0", "\"index\":0,\"degraded\":true"));

      publisher.publish(degraded);
      assertThat(own.get().at("/spec/taints").findValuesAsText("key"))
          .containsExactlyInAnyOrder("other", "gputopo.dev/starting", "gputopo.dev/degraded");
      assertThat(publisher.publish(degraded)).as("a second write").isFalse();
      publisher.publish(sample("hgx-h100"));
      assertThat(own.get().at("/spec/taints").findValuesAsText("key"))
          .containsExactlyInAnyOrder("other", "gputopo.dev/starting");
    }
  }

  @Test
  void aTokenOfNoPodMayChangeNoNode() {
    token = token("gputopo-agent");

    assertThat(patch("own", "{metadata: {labels: {gputopo.dev/nvlink: full}}}").err())
        .contains("only to the Node");
  }

  @Test
  void inTheStatusItMayChangeOnlyItsOwnCondition() {
    String own = "{status: {conditions: [{type: GpuLinksDegraded, status: 'True'}]}}";
    assertThat(patchStatus("own", own)).isEmpty();
    assertThat(patchStatus("foreign", own)).contains("only to the Node");
    assertThat(patchStatus("own", "{metadata: {labels: {team: b}}}"))
        .contains("only its own labels");

    for (String patch :
        List.of(
            "{status: {conditions: [{type: Ready, status: 'False'}]}}",
            "{status: {conditions: [{type: Ready, $patch: delete}]}}",
            "{status: {conditions: [{type: Other, status: 'True'}]}}",
            "{status: {conditions: null}}",
            "{status: {capacity: {nvidia.com/gpu: '9'}}}",
            "{status: {allocatable: {nvidia.com/gpu: null}}}",
            "{status: {addresses: [{type: Hostname, address: other}]}}")) {
      assertThat(patchStatus("own", patch))
          .as(patch)
          .contains("but the condition GpuLinksDegraded");
    }
  }

  /** Returns the refusal, or nothing. Not by kubectl, which would first read the subresource. */
  private String patchStatus(String node, String patch) {
    try (KubernetesClient agent = Kubeconfig.client(configWith(token))) {
      new NodeClient(agent, node)
          .patchStatus(
              agent.getKubernetesSerialization().unmarshal("---\n" + patch, JsonNode.class));
      return "";
    } catch (KubernetesClientException e) {
      return e.getMessage();
    }
  }
}
