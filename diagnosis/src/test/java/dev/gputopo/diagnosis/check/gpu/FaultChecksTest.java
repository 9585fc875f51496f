package dev.gputopo.diagnosis.check.gpu;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.Machines;
import dev.gputopo.core.hardware.FaultKind;
import dev.gputopo.core.hardware.RecentFaults;
import dev.gputopo.diagnosis.Doctor;
import dev.gputopo.diagnosis.Logs;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.facts.MachineFacts;
import dev.gputopo.diagnosis.result.Finding;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FaultChecksTest {
  private static final Instant NOW = Instant.parse("2026-01-02T10:00:00Z");

  @ParameterizedTest
  @CsvSource({
    "HW Thermal Slowdown, problem gpu-throttled",
    "HW Power Brake Slowdown, problem gpu-throttled",
    "SW Thermal Slowdown, problem gpu-throttled",
    "SW Power Cap,",
    "Idle,"
  })
  void judgesTheOutputOfNvidiaSmi(String reason, String expected) {
    List<Finding> found =
        Logs.findings(
            """
            ==============NVSMI LOG==============
            GPU 00000000:1B:00.0
                Clocks Event Reasons
                    HW Slowdown                       : Not Active
                    %s               : Active
                Clocks
                    SM                                : 690 MHz
                Max Clocks
                    SM                                : 1980 MHz
            """
                .formatted(reason));

    assertThat(Logs.brief(found)).isEqualTo(Stream.ofNullable(expected).toList());
    assertThat(found).allMatch(one -> one.cause().contains("at 690 of 1980 MHz"));
  }

  @ParameterizedTest
  @CsvSource({"10, problem link-errors gpu1", "120, note link-errors gpu1", "1500,"})
  void aNodesFaultCountsLessAsItAges(int minutesAgo, String expected) {
    var faults =
        new RecentFaults(
            List.of(
                new RecentFaults.Fault(
                    FaultKind.RDMA_FLAPS, "mlx5_0:1", NOW.minusSeconds(60L * minutesAgo))),
            NOW);
    var machine =
        new MachineFacts(
            "gpu1", Machines.sample("hgx-h100"), 0, false, RecentFaults.read(faults.write()));

    assertThat(
            Logs.brief(
                Logs.withoutOk(
                    Doctor.diagnose(
                        JobFacts.ofMachines(List.of(machine), LogFacts.none(), List.of())
                            .at(NOW)))))
        .isEqualTo(Stream.ofNullable(expected).toList());
  }
}
