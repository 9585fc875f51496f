package dev.gputopo.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.agent.health.AgentMetrics;
import dev.gputopo.operator.InClusterOperator;
import dev.gputopo.operator.installation.Installation;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The alerts, the dashboard and the manual must agree with the metrics and with each other. */
class MonitoringFilesTest {
  private static final String ALERTS = "charts/gputopo/files/alerts.yaml";

  private static String read(String file) throws IOException {
    return Files.readString(Path.of(System.getProperty("gputopo.root"), file));
  }

  private static List<String> names(PrometheusRegistry registry) {
    return registry.scrape().stream().map(metric -> metric.getMetadata().getName()).toList();
  }

  @Test
  void theyNameMetricsThatExist() throws IOException {
    // It is never started, so it calls no API server.
    Config config = new ConfigBuilder(Config.empty()).withMasterUrl("http://127.0.0.1:1").build();
    List<String> operators;
    try (var operator =
        new InClusterOperator(
            config, new Installation("a", "b", false), "pod", 0, Duration.ofMinutes(1))) {
      operators = names(operator.metrics());
    }

    assertThat(Stream.concat(operators.stream(), names(new AgentMetrics().registry()).stream()))
        .containsAll(
            Pattern.compile("gputopo_\\w+")
                .matcher(read(ALERTS) + read("charts/gputopo/files/dashboard.json"))
                .results()
                .map(name -> name.group().replaceAll("_(total|bucket)$", ""))
                .toList());
    assertThat(read("docs/reference/metrics.md"))
        .contains(operators.stream().map(name -> name.replace("gputopo_operator_", "`")).toList());
  }

  @Test
  void everyAlertHasADescriptionARunbookSectionAndATest() throws IOException {
    JsonNode rules =
        new KubernetesSerialization().unmarshal(read(ALERTS), JsonNode.class).at("/groups/0/rules");
    String runbook = read("docs/guides/runbook.md");
    String tests = read("e2e/src/test/resources/alerts-test.yaml");

    assertThat(rules)
        .isNotEmpty()
        .allSatisfy(
            rule -> {
              String name = rule.path("alert").asText();
              assertThat(rule.at("/annotations/description").asText())
                  .endsWith("docs/guides/runbook.md#" + name.toLowerCase(Locale.ROOT));
              assertThat(runbook).contains("### " + name + "\n");
              assertThat(tests).contains("alertname=\"" + name + "\"");
            });
  }
}
