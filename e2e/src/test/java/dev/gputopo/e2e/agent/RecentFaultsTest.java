package dev.gputopo.e2e.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.agent.publish.FaultsAnnotation;
import dev.gputopo.agent.publish.NodeClient;
import dev.gputopo.core.Keys;
import dev.gputopo.core.hardware.FaultKind;
import dev.gputopo.core.hardware.RecentFaults;
import dev.gputopo.e2e.support.ClusterTest;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The annotation of recent faults, on a real API server and a clock that the test moves. */
class RecentFaultsTest extends ClusterTest {
  private static final String NODE = "hgx-h100";

  private final Instant start = Instant.now().truncatedTo(ChronoUnit.SECONDS).minusSeconds(1800);
  private FaultsAnnotation annotation;

  @BeforeEach
  void restartTheAgent() {
    annotation = new FaultsAnnotation(new NodeClient(client, NODE));
  }

  private static ObjectMeta node() {
    return client.nodes().withName(NODE).get().getMetadata();
  }

  /** Returns whether the Node was written to. */
  private boolean reading(int minute, String... throttled) {
    String before = node().getResourceVersion();
    Instant now = start.plusSeconds(60L * minute);
    annotation.update(
        Stream.of(throttled)
            .map(gpu -> new RecentFaults.Fault(FaultKind.HARDWARE_THERMAL, gpu, now))
            .toList(),
        now);
    return !node().getResourceVersion().equals(before);
  }

  @Test
  void aNoisyNodeWritesOnceInTenMinutesAndAHealthyOneNever() {
    addNodes(NODE);
    Map<String, String> labels = node().getLabels();

    assertThat(reading(0)).isFalse();
    assertThat(reading(1, "GPU3")).isTrue();
    restartTheAgent();
    assertThat(reading(6, "GPU5")).isFalse();
    assertThat(reading(11)).isTrue();
    assertThat(reading(30)).isFalse();

    assertThat(node().getLabels()).isEqualTo(labels);
    assertThat(gputopo("", "doctor", "node", NODE).out())
        .contains("GPU3 was in hardware thermal", "GPU5");
    assertThat(gputopo("", "fleet").out()).contains("GPU3");
    assertThat(reading(1500)).isTrue();
    assertThat(node().getAnnotations()).doesNotContainKey(Keys.FAULTS);
    assertThat(reading(1600)).isFalse();
  }
}
