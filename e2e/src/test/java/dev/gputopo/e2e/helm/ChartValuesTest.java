package dev.gputopo.e2e.helm;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.gputopo.e2e.support.Chart;
import dev.gputopo.e2e.support.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The values that most charts have, the agent's pools, and the refusal of useless values. */
class ChartValuesTest {
  private static final Map<String, JsonNode> EVERYTHING = Chart.render(Chart.EVERY_OPTION);
  private static final String POD = "/spec/template/spec";

  @TempDir Path directory;

  private String values(String yaml) throws IOException {
    return "--values=" + Files.writeString(directory.resolve("values.yaml"), yaml);
  }

  private static List<String> args(JsonNode workload) {
    return workload.at(POD + "/containers/0/args").valueStream().map(JsonNode::asText).toList();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          probes: {maxBusy: 9}                                  | probes.maxBusy has no effect without probes.enabled
          probes: {nccl: {enabled: true}}                       | probes.nccl.enabled has no effect without probes.enabled
          probes: {enabled: true, nccl: {image: a}}             | probes.nccl.image has no effect without probes.nccl.enabled
          agent: {probeMemoryLimit: 8Gi}                        | agent.probeMemoryLimit has no effect
          devicePlugin: {form: meshes}                          | devicePlugin.form has no effect
          defaultPolicy: {spec: {action: Audit}}                | defaultPolicy.spec has no effect
          certManager: {issuerRef: {name: a}}                   | certManager.issuerRef has no effect
          networkPolicy: {apiServerPorts: [443]}                | networkPolicy.apiServerPorts has no effect
          monitoring: {labels: {a: b}}                          | monitoring.labels has no effect
          monitoring: {dashboardLabels: {a: b}}                 | monitoring.dashboardLabels has no effect
          operator: {hostNetwork: true}                         | the kubelet has 10250
          operator: {resources: {limit: {}}}                    | limit
          commonLabels: {app.kubernetes.io/name: a}             | app.kubernetes.io/name has no effect
          webhook: {namespaceSelector: {pilot: a}}              | pilot
          webhook: {namespaceSelector: {matchExpressions: [{key: a, operator: In}]}}          | values
          webhook: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: gputopo}}} | gputopo, which is excluded
          agentPools: [{name: a, nodeSelector: {}}]                                           | nodeSelector
          agentPools: [{name: a, nodeSelector: {a: b}, probes: {enable: true}}]               | enable
          agentPools: [{name: a, nodeSelector: {a: b}, probes: {maxBusy: 9}}]                 | agentPools[0].probes.maxBusy has no effect
          agentPools: [{name: a, nodeSelector: {a: b}, agent: {confine: false}}]              | all pools share agent.confine
          agentPools: [{name: a, nodeSelector: {a: b}}, {name: a, nodeSelector: {a: c}}]      | two pools named a
          agentPools: [{name: a, nodeSelector: {a: b}}, {name: b, nodeSelector: {a: b, c: d}}] | earlier pool a selects all
          """)
  void aValueThatWouldBeIgnoredIsRefused(String yaml, String cause) throws IOException {
    Shell refusal = Chart.template(values(yaml));

    assertThat(refusal.code()).isOne();
    assertThat(refusal.err()).contains(cause);
  }

  @Test
  void commonLabelsReachEveryObjectAndPodButNoSelector() {
    assertThat(EVERYTHING.values())
        .allMatch(object -> object.at("/metadata/labels/team").asText().equals("platform"))
        .noneMatch(object -> object.at("/spec/selector").toString().contains("team"))
        .filteredOn(object -> object.path("spec").has("template"))
        .hasSize(5)
        .allMatch(object -> object.at("/spec/template/metadata/labels").has("release"));
    assertThat(
            EVERYTHING.get("PrometheusRule/gputopo-alerts").at("/metadata/labels/release").asText())
        .isEqualTo("prometheus");
  }

  @ParameterizedTest
  @CsvSource({
    "localhost/gputopo, mirror.example.com/gputopo",
    "ghcr.io/team/gputopo, mirror.example.com/team/gputopo",
    "team/gputopo, mirror.example.com/team/gputopo"
  })
  void aGlobalRegistryReplacesTheImagesOwn(String repository, String expected) {
    assertThat(
            Chart.render(
                    "--set=global.imageRegistry=mirror.example.com,image.repository=" + repository)
                .values()
                .stream()
                .flatMap(object -> object.findValuesAsText("image").stream()))
        .hasSize(5)
        .allMatch(image -> image.startsWith(expected + ":"));
  }

  @Test
  void theUsualValuesReachBothWorkloadsAndTheHooks() {
    for (String name : List.of("DaemonSet/gputopo-agent", "Deployment/gputopo-operator")) {
      JsonNode pod = EVERYTHING.get(name).at(POD);
      assertThat(args(EVERYTHING.get(name)))
          .contains("--log-level=debug")
          .endsWith("--request-timeout=30s");
      assertThat(pod.get("volumes").findValuesAsText("name")).contains("extra");
      assertThat(pod.findValuesAsText("mountPath")).contains("/extra");
      assertThat(pod.get("hostNetwork").asBoolean()).isTrue();
      assertThat(
              EVERYTHING
                  .get(name.replaceFirst("\\w+", "ServiceAccount"))
                  .at("/metadata/annotations")
                  .has("example.com/role"))
          .isTrue();
    }
    JsonNode operator = EVERYTHING.get("Deployment/gputopo-operator").at(POD);
    JsonNode hook = EVERYTHING.get("Job/gputopo-cleanup").at(POD);
    assertThat(operator.at("/topologySpreadConstraints").toString())
        .contains("zone", "matchLabels")
        .doesNotContain("hostname");
    assertThat(List.of(operator, hook))
        .allSatisfy(
            pod -> {
              assertThat(pod.at("/securityContext/runAsUser").asText()).isEqualTo("1000680000");
              assertThat(pod.at("/containers/0/securityContext").toString())
                  .contains("\"readOnlyRootFilesystem\":false", "\"runAsNonRoot\":true");
            });
    assertThat(hook.has("hostNetwork")).isFalse();
    assertThat(hook.at("/containers/0/resources/limits/memory").asText()).isEqualTo("1Gi");
  }

  @Test
  void withoutRbacOnlyTheServiceAccountsStay() {
    assertThat(Chart.render("--set=rbac.create=false").keySet())
        .noneMatch(name -> name.contains("Role"))
        .contains(
            "ServiceAccount/gputopo-agent",
            "ServiceAccount/gputopo-operator",
            "Job/gputopo-crds",
            "Pod/gputopo-test");
    assertThat(Chart.template("--set=rbac.aggregateToView=false").succeeded().out())
        .doesNotContain("aggregate-to-view");
  }

  @Test
  void theReadmesPilotLimitsTheWebhookItsTestAndTheProbes() throws IOException {
    Map<String, JsonNode> pilot =
        Chart.render(values(Chart.read("README.md").replaceAll("(?s).*```yaml\n(.*?)```.*", "$1")));

    assertThat(
            pilot
                .get("MutatingWebhookConfiguration/gputopo-webhook")
                .findValues("namespaceSelector"))
        .hasSize(3)
        .allSatisfy(
            selector ->
                assertThat(selector.toString())
                    .contains("\"kubernetes.io/metadata.name\":\"pilot\"", "kube-system"));
    assertThat(pilot.get("Pod/gputopo-test").toString()).contains("--namespace=pilot");
    assertThat(pilot.get("GpuTopologyPolicy/pilot").at("/spec/action").asText()).isEqualTo("Audit");
    assertThat(args(pilot.get("DaemonSet/gputopo-agent-canary"))).contains("--probe");
    assertThat(args(pilot.get("DaemonSet/gputopo-agent"))).doesNotContain("--probe");
  }

  @Test
  void theReadmeNamesEveryValue() throws IOException {
    new YAMLMapper()
        .readTree(Chart.read("values.yaml"))
        .fieldNames()
        .forEachRemaining(name -> assertThat(Chart.read("README.md")).contains("`" + name + "`"));
  }

  @Test
  void aPoolCanTurnAFeatureOff() {
    assertThat(args(EVERYTHING.get("DaemonSet/gputopo-agent-canary"))).doesNotContain("--probe");
    assertThat(args(EVERYTHING.get("DaemonSet/gputopo-agent")))
        .contains("--probe", "--probe-nccl", "--nccl-library=/nccl/libnccl.so.2");
  }

  @Test
  void onOpenShiftTheAgentGetsAnSccAndNoOtherPodNamesAUser() {
    Map<String, JsonNode> chart = Chart.render("--api-versions=security.openshift.io/v1");
    JsonNode scc = chart.get("SecurityContextConstraints/gputopo-agent");

    assertThat(scc.at("/users/0").asText())
        .isEqualTo("system:serviceaccount:gputopo:gputopo-agent");
    assertThat(scc.toString())
        .contains("\"allowPrivilegedContainer\":true", "\"allowHostPID\":false", "hostPath");
    assertThat(
            EVERYTHING
                .get("SecurityContextConstraints/gputopo-agent")
                .get("allowHostPID")
                .asBoolean())
        .isTrue();
    assertThat(
            Stream.of(
                "Deployment/gputopo-operator",
                "Job/gputopo-crds",
                "Job/gputopo-cleanup",
                "Pod/gputopo-test"))
        .allMatch(name -> chart.get(name).findValue("runAsUser") == null);
    assertThat(Chart.render().keySet()).noneMatch(name -> name.startsWith("SecurityContext"));
  }

  /** {@code helm upgrade --reuse-values} renders the new templates with only the old values. */
  @Test
  void theValuesOfTheFirstReleaseStillRender() throws IOException {
    Shell.run(Map.of(), "", "cp", "-r", Chart.PATH, directory.toString()).succeeded();
    Path chart = directory.resolve("gputopo");
    Files.writeString(
        chart.resolve("values.yaml"),
        Files.readString(Shell.ROOT.resolve("e2e/src/test/resources/values-0.1.0.yaml")));

    assertThat(
            Chart.objects(
                    Chart.helm(Map.of(), "template gputopo --kube-version=1.30.0", chart.toString())
                        .succeeded()
                        .out())
                .keySet())
        .isEqualTo(Chart.render().keySet());
  }
}
