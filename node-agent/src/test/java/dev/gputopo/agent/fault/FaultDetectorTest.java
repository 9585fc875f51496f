package dev.gputopo.agent.fault;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.agent.health.AgentMetrics;
import dev.gputopo.agent.source.FaultCounter;
import dev.gputopo.core.hardware.FaultKind;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class FaultDetectorTest {
  private final FaultDetector detector = new FaultDetector(new AgentMetrics().faults());
  private Instant now = Instant.parse("2026-01-02T10:00:00Z");

  private int faults(String links, long total) {
    now = now.plusSeconds(300);
    return detector
        .judge(List.of(new FaultCounter("GPU0", FaultKind.NVLINK_RECOVERIES, links, total)), now)
        .size();
  }

  @Test
  void errorsAreCountedOnceWhenTheSetOfLinksChangesBack() {
    assertThat(List.of(faults("a", 0), faults("b", 0), faults("b", 5), faults("a", 5)))
        .containsExactly(0, 0, 1, 0);
  }

  @Test
  void aRiseIsFoundAcrossAReadingThatFailed() {
    assertThat(faults("a", 0)).isZero();
    now = now.plusSeconds(300);
    assertThat(detector.judge(List.of(), now)).isEmpty();

    assertThat(faults("a", 5)).isOne();
  }
}
