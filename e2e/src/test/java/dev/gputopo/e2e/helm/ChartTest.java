package dev.gputopo.e2e.helm;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.gputopo.demo.controlplane.ClusterPrograms;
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
import org.junit.jupiter.params.provider.ValueSource;

/** What can be said of the chart without a cluster. */
class ChartTest {
  private static List<JsonNode> rules(String... options) {
    return Chart.render(options).values().stream()
        .filter(object -> object.get("kind").asText().endsWith("Role"))
        .flatMap(role -> role.get("rules").valueStream())
        .toList();
  }

  private static Stream<String> leaves(String path, JsonNode schema) {
    return schema.has("properties") && !path.endsWith("issuerRef")
        ? schema.get("properties").properties().stream()
            .flatMap(field -> leaves(path + "/" + field.getKey(), field.getValue()))
        : Stream.of(path);
  }

  @Test
  void twoRendersAreByteIdentical() {
    assertThat(Chart.template().succeeded().out()).isEqualTo(Chart.template().out());
    assertThat(Chart.template(Chart.EVERY_OPTION).succeeded().out())
        .isEqualTo(Chart.template(Chart.EVERY_OPTION).out());
  }

  @Test
  void thePlainManifestsAreTheCharts() throws InterruptedException {
    String kubectl = ClusterPrograms.find(System.getenv(), System.out::println).path("kubectl");
    Map<String, JsonNode> plain =
        Chart.objects(Shell.run(Map.of(), "", kubectl, "kustomize", "k8s").succeeded().out());

    assertThat(plain.remove("Namespace/gputopo")).isNotNull();
    assertThat(plain)
        .as("run scripts/generate")
        .isEqualTo(Chart.render("--no-hooks", "--include-crds"));
  }

  @Test
  void theLogFormatReachesTheOperatorAndTheAgent() {
    assertThat(Chart.template("--set=logFormat=text").succeeded().out().lines().map(String::strip))
        .filteredOn(line -> line.startsWith("- --log-format"))
        .containsExactly("- --log-format=text", "- --log-format=text");
  }

  @Test
  void theChartHasTheProgramsVersion() {
    String version =
        Shell.run(Map.of(), "", Shell.GPUTOPO, "--version").out().strip().replace("gputopo ", "");

    assertThat(Chart.read("Chart.yaml").lines())
        .contains("version: " + version, "appVersion: " + version);
  }

  @Test
  void everyValueHasADefaultAndAComment() throws IOException {
    JsonNode values = new YAMLMapper().readTree(Chart.read("values.yaml"));
    List<String> paths =
        leaves("", new ObjectMapper().readTree(Chart.read("values.schema.json"))).toList();

    assertThat(paths)
        .hasSizeGreaterThan(40)
        .allSatisfy(
            path -> {
              assertThat(values.at(path).isMissingNode()).as(path).isFalse();
              String[] names = path.substring(1).split("/", -1);
              assertThat(Chart.read("values.yaml"))
                  .containsPattern(
                      names.length != 2
                          ? "(?m)^ *# .*\n *%s:".formatted(names[names.length - 1])
                          : "(?m)^%s:\n(  .*\n)*  # .*\n  %s:".formatted(names[0], names[1]));
            });
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
              agent.intervall=5                                   | intervall
              agent.intervalSeconds=0                             | intervalSeconds
              agent.startupTaint=a:NoSchedule                     | startupTaint
              agent.driverRoot=/$(NODE_NAME)                      | driverRoot
              image.repository=example.com/gputopo:1              | repository
              webhook.port=8080                                   | port
              webhook.excludedNamespaces={A}                      | excludedNamespaces
              agent.runtimeClassName=nvidia,agent.driverRoot=/a   | no effect
              devicePlugin.resourceName=gputopo.dev/nvlink-2      | resourceName
          devicePlugin.form=both                              | form
          """)
  void aBadValueIsRefusedByName(String setting, String cause) {
    Shell refusal = Chart.template("--set=" + setting);

    assertThat(refusal.code()).isOne();
    assertThat(refusal.err()).contains(cause);
  }

  @Test
  void textStaysTextAndNumbersStayWhole() {
    JsonNode pod =
        Chart.render(Chart.EVERY_OPTION).get("DaemonSet/gputopo-agent").at("/spec/template");

    assertThat(pod.at("/metadata/annotations/note").asText())
        .isEqualTo("a: b\n---\n{{ .Release.Name }} # c");
    assertThat(pod.at("/spec/containers/0/image").asText())
        .isEqualTo("registry.example.com:5000/team/gputopo:20260101");
    assertThat(pod.at("/spec/containers/0/args").valueStream().map(JsonNode::asText))
        .contains("--withdraw-after=2000000", "--driver-root=/host/opt/nvidia driver");
  }

  @ParameterizedTest
  @ValueSource(strings = {"7.up", "a-name-that-is-as-long-as-helm-allows-for-any-release"})
  void anyReleaseNameGivesValidNames(String release) {
    assertThat(
            Chart.objects(
                    Chart.helm(
                            Map.of(),
                            "template %s %s --kube-version=1.30.0".formatted(release, Chart.PATH),
                            Chart.EVERY_OPTION)
                        .succeeded()
                        .out())
                .keySet())
        .isNotEmpty()
        .allMatch(key -> key.matches("\\w+/[a-z][a-z0-9-]{0,62}"));
  }

  @Test
  void aRuntimeClassReplacesThePrivilegeAndTheHostsRoot() {
    JsonNode pod =
        Chart.render("--set=agent.runtimeClassName=nvidia")
            .get("DaemonSet/gputopo-agent")
            .at("/spec/template/spec");

    assertThat(pod.get("runtimeClassName").asText()).isEqualTo("nvidia");
    assertThat(pod.at("/containers/0/env").findValuesAsText("value"))
        .containsExactly("all", "utility");
    assertThat(pod.get("volumes").findValuesAsText("path"))
        .containsExactly("/var/lib/kubelet/pod-resources");
    assertThat(pod.toString())
        .contains("\"drop\":[\"ALL\"]", "paused-for-driver-upgrade")
        .doesNotContain("privileged", "--host-root", "hostPID");
  }

  @Test
  void labelsCanBeToldToOutliveTheChart() {
    assertThat(Chart.render()).containsKey("Job/gputopo-cleanup");
    assertThat(Chart.render("--set=hooks.removeLabels=false").keySet())
        .noneMatch(name -> name.contains("cleanup"));
  }

  @Test
  void noRightIsAWildcardAndTheDangerousOnesNameTheirObject() {
    assertThat(rules())
        .noneMatch(rule -> rule.toString().contains("*"))
        .filteredOn(rule -> rule.toString().matches(".*(secrets|create|patch|update).*"))
        .filteredOn(
            rule ->
                rule.get("resources")
                    .toString()
                    .matches(".*(secrets|webhookconfigurations|definitions|binding).*"))
        .hasSize(4)
        .allMatch(rule -> !rule.path("resourceNames").isEmpty());
    assertThat(rules("--set=certManager.enabled=true"))
        .filteredOn(rule -> rule.toString().contains("secrets"))
        .singleElement()
        .extracting(rule -> rule.get("verbs").toString())
        .isEqualTo("[\"list\",\"watch\"]");
  }

  @Test
  void theAlertsFireOnASickClusterOnly(@TempDir Path directory) throws IOException {
    Path rendered =
        Files.writeString(
            directory.resolve("rules.json"),
            Chart.render(Chart.EVERY_OPTION)
                .get("PrometheusRule/gputopo-alerts")
                .get("spec")
                .toString());

    Chart.tool(Map.of(), "promtool", "check", "rules", rendered.toString()).succeeded();
    Chart.tool(Map.of(), "promtool", "test", "rules", "e2e/src/test/resources/alerts-test.yaml")
        .succeeded();
  }

  @Test
  void theDashboardsQueriesArePromQl(@TempDir Path directory) throws IOException {
    JsonNode dashboard =
        new ObjectMapper()
            .readTree(
                Chart.render(Chart.EVERY_OPTION)
                    .get("ConfigMap/gputopo-dashboard")
                    .at("/data/gputopo.json")
                    .asText());
    List<Map<String, String>> rules =
        dashboard
            .get("panels")
            .valueStream()
            .map(
                panel ->
                    Map.of(
                        "record",
                        "panel" + panel.get("id"),
                        "expr",
                        panel.at("/targets/0/expr").asText().replace("$__rate_interval", "5m")))
            .toList();
    Path file = directory.resolve("rules.json");
    new ObjectMapper()
        .writeValue(
            file.toFile(), Map.of("groups", List.of(Map.of("name", "panels", "rules", rules))));

    assertThat(
            Chart.tool(Map.of(), "promtool", "check", "rules", file.toString()).succeeded().out())
        .contains(rules.size() + " rules found");
  }
}
