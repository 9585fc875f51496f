package dev.gputopo.e2e.helm;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.e2e.support.Chart;
import dev.gputopo.e2e.support.ClusterTest;
import dev.gputopo.e2e.support.Shell;
import dev.gputopo.e2e.support.StartedContainer;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The chart's objects and our changes to pods, as the API server judges them. */
class ChartAdmissionTest extends ClusterTest {
  private static final String RESTRICTED = "restricted";

  private static Shell dryRun(String namespace, JsonNode podSpec) {
    ObjectNode spec = podSpec.deepCopy();
    spec.remove(List.of("serviceAccountName", "runtimeClassName"));
    return kubectl(
        "{\"apiVersion\":\"v1\",\"kind\":\"Pod\",\"metadata\":{\"name\":\"trial\"},\"spec\":%s}"
            .formatted(spec),
        "-n",
        namespace,
        "create",
        "--dry-run=server",
        "-f",
        "-");
  }

  @BeforeAll
  static void addARestrictedNamespace() {
    client
        .resource(
            new NamespaceBuilder()
                .withNewMetadata()
                .withName(RESTRICTED)
                .addToLabels("pod-security.kubernetes.io/enforce", RESTRICTED)
                .endMetadata()
                .build())
        .create();
    await()
        .until(
            () ->
                client.serviceAccounts().inNamespace(RESTRICTED).withName("default").get() != null);
  }

  @Test
  @Tag("oldest-kubernetes")
  void everyPodButAnAgentWithHostMountsPassesPodSecurityRestricted() {
    Map<String, JsonNode> chart =
        Chart.render("--set=agent.runtimeClassName=nvidia,audit.enabled=false");

    for (String name :
        List.of(
            "Deployment/gputopo-operator",
            "DaemonSet/gputopo-agent",
            "Job/gputopo-crds",
            "Job/gputopo-cleanup")) {
      dryRun(RESTRICTED, chart.get(name).at("/spec/template/spec")).succeeded();
    }
    dryRun(RESTRICTED, chart.get("Pod/gputopo-test").get("spec")).succeeded();
    assertThat(
            dryRun(
                    RESTRICTED,
                    Chart.render().get("DaemonSet/gputopo-agent").at("/spec/template/spec"))
                .err())
        .contains("violates PodSecurity");
  }

  @Test
  void aRestrictedPodStaysRestrictedWhateverThePolicyAdds() {
    addNodes("rtx3090-bridged", "gb200-rack-a");
    applyPolicy(
        "{shmSize: 1Gi, mnnvl: Enabled, placement: {nvlink: Required, sameClique: Required}}");
    Pod pod =
        vllm("rank")
            .editMetadata()
            .withNamespace(RESTRICTED)
            .addToLabels("ray.io/cluster", "a")
            .endMetadata()
            .editSpec()
            .editFirstContainer()
            .withNewSecurityContext()
            .withAllowPrivilegeEscalation(false)
            .withRunAsNonRoot()
            .withNewCapabilities()
            .withDrop("ALL")
            .endCapabilities()
            .withNewSeccompProfile()
            .withType("RuntimeDefault")
            .endSeccompProfile()
            .endSecurityContext()
            .endContainer()
            .endSpec()
            .build();

    Pod created = client.resource(pod).create();

    assertThat(StartedContainer.from(created).env()).containsKey("NCCL_MNNVL_ENABLE");
    assertThat(created.getSpec().getVolumes())
        .anyMatch(volume -> volume.getName().equals("gputopo-shm"));
    assertThat(created.getSpec().getAffinity().getNodeAffinity()).isNotNull();
  }

  @Test
  @Tag("oldest-kubernetes")
  void theChartsWebhooksAreThoseOfAnOperatorOutsideTheCluster() {
    JsonNode charts =
        kubectl(
                Chart.render().get("MutatingWebhookConfiguration/gputopo-webhook").toString(),
                "create",
                "--dry-run=server",
                "-o",
                "json",
                "-f",
                "-")
            .json()
            .get("webhooks");
    JsonNode outside =
        kubectl("", "get", "mutatingwebhookconfiguration", "gputopo", "-o", "json")
            .json()
            .get("webhooks");

    assertThat(charts.findValues("namespaceSelector"))
        .hasSize(3)
        .allMatch(
            selector ->
                selector
                    .at("/matchExpressions/0/values")
                    .toString()
                    .equals("[\"kube-system\",\"kube-public\",\"kube-node-lease\",\"gputopo\"]"));
    for (JsonNode webhooks : List.of(charts, outside)) {
      webhooks.forEach(
          webhook -> ((ObjectNode) webhook).remove(List.of("clientConfig", "namespaceSelector")));
    }
    assertThat(charts).isEqualTo(outside);
  }

  @Test
  @Tag("oldest-kubernetes")
  void everyOptionAndThePlainManifestsAreValid() {
    kubectl("", "apply", "-f", "k8s/namespace.yaml").succeeded();
    assertAccepted(Chart.EVERY_OPTION);
    assertThat(kubectl("", "apply", "--dry-run=server", "-k", "k8s").succeeded().out())
        .contains("daemonset.apps/gputopo-agent created");
  }

  @Test
  void everyPlatformsValuesAreValidAndInTheManual() throws IOException {
    kubectl("", "apply", "-f", "k8s/namespace.yaml").succeeded();
    try (Stream<Path> files = Files.list(Shell.ROOT.resolve(Chart.PATH + "/platforms"))) {
      assertThat(files)
          .hasSize(7)
          .allSatisfy(
              file -> {
                assertAccepted("--values=" + file);
                assertThat(Shell.ROOT.resolve("docs/guides/install.md"))
                    .content()
                    .contains("platforms/" + file.getFileName());
              });
    }
  }

  @Test
  void everyNodeGetsTheAgentOfItsFirstPoolAndNoOther() {
    Map.of("both", "a=1 b=1", "second", "a=1 b=2", "none", "a=2 b=1")
        .forEach(
            (node, labels) -> {
              cluster.addNode(node, 2);
              kubectl("", ("label node " + node + " kubernetes.io/os=linux " + labels).split(" "))
                  .succeeded();
            });
    kubectl("", "apply", "-f", "k8s/namespace.yaml").succeeded();
    String agents =
        Chart.render(
                "--set-json=agentPools=[{\"name\":\"x\",\"nodeSelector\":{\"a\":\"1\",\"b\":\"1\"}},{\"name\":\"y\",\"nodeSelector\":{\"a\":\"1\"}}]")
            .entrySet()
            .stream()
            .filter(object -> object.getKey().matches("(DaemonSet|ServiceAccount)/gputopo-agent.*"))
            .map(object -> object.getValue().toString())
            .collect(joining("\n"));
    var pods = client.pods().inNamespace(Chart.NAMESPACE);
    try {
      kubectl(agents, "create", "-f", "-").succeeded();

      await()
          .untilAsserted(
              () ->
                  assertThat(pods.list().getItems())
                      .extracting(
                          pod ->
                              pod.getSpec().getNodeName()
                                  + " "
                                  + pod.getMetadata().getOwnerReferences().getFirst().getName())
                      .containsExactlyInAnyOrder(
                          "both gputopo-agent-x", "second gputopo-agent-y", "none gputopo-agent"));
    } finally {
      kubectl(agents, "delete", "-f", "-").succeeded();
    }
  }

  private static void assertAccepted(String values) {
    String builtIn =
        Chart.render(values, "--skip-tests").values().stream()
            .filter(
                object ->
                    !object
                        .get("apiVersion")
                        .asText()
                        .matches(
                            "(cert-manager.io|security.openshift.io|monitoring.coreos.com)/v1"))
            .map(JsonNode::toString)
            .collect(joining("\n"));

    assertThat(
            kubectl(builtIn, "create", "--dry-run=server", "--validate=strict", "-f", "-")
                .succeeded()
                .err())
        .isEmpty();
  }
}
