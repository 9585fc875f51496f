package dev.gputopo.core.capture.facts;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.probe.PcieRateCheck;
import dev.gputopo.core.probe.Probe;
import dev.gputopo.core.probe.ProbeResult;
import dev.gputopo.core.probe.Verdict;
import dev.gputopo.core.topology.Pcie;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProbeRecordTest {
  /** Never edit this: captures hold it. */
  private static final String VERSION_1 =
      """
      gputopo facts 1: probe
      stamp = 0123456789abcdef
      answered = fedcba9876543210
      pcie/0000:01:00.0/result = slow
      pcie/0000:01:00.0/why = a reason
      pcie/0000:01:00.0/figure/toGpu.67108864 = 800
      p2p/0000:01:00.0,0000:02:00.0/result = verified
      p2p/0000:01:00.0,0000:02:00.0/figure/mbps = 9000
      imex/0000:01:00.0/result = not-tested
      end of gputopo facts
      """;

  private static ProbeRecord read(String text) {
    return ProbeRecord.read(FactFile.findAll(text).getFirst().facts());
  }

  private static ProbeResult imex(Verdict verdict) {
    return new ProbeResult(Probe.IMEX, List.of("0000:01:00.0"), verdict, "", Map.of());
  }

  @Test
  void theFirstVersionOpensWhole() {
    assertThat(read(VERSION_1).findings())
        .extracting(ProbeResult::verdict)
        .containsExactly(Verdict.SLOW, Verdict.VERIFIED, Verdict.NOT_TESTED);
    assertThat(read(VERSION_1).toFile().text()).isEqualTo(VERSION_1);
  }

  @Property(seed = "7", tries = 300)
  void theLastTestThatRanStandsThroughStorage(@ForAll List<Verdict> runs) {
    var record = new ProbeRecord("a", "", List.of(imex(Verdict.VERIFIED)));
    Verdict expected = Verdict.VERIFIED;
    for (Verdict verdict : runs) {
      record = read(record.with(List.of(imex(verdict))).toFile().text());
      expected = verdict == Verdict.ERROR || verdict == Verdict.NOT_TESTED ? expected : verdict;
    }

    assertThat(record.findings()).containsExactly(imex(expected));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          4 | 4 | 16 | 16 |    | 25000  | VERIFIED | a sound link
          4 | 4 | 4  | 16 | 4  | 6500   | VERIFIED | a slot that is narrow by design
          3 | 4 | 16 | 16 |    | 12000  | VERIFIED | an older host under a VM
          1 | 5 | 1  | 16 | 16 | 350000 | VERIFIED | C2C
          4 | 4 | 1  | 16 | 16 | 1600   | SLOW     | a riser at x1
          1 | 4 | 16 | 16 |    | 3200   | SLOW     | stuck at the first generation
          4 | 4 | 16 | 16 |    | 9000   | SLOW     | under a third
            |   |    |    |    | 100    | VERIFIED | a link that is not known
          """)
  void aLinkIsSlowOnlyWhereItShouldBeFaster(
      Integer generation,
      Integer maxGeneration,
      Integer width,
      Integer maxWidth,
      Integer slotWidth,
      long mbps,
      Verdict verdict,
      String what) {
    var measured =
        new ProbeResult(
            Probe.PCIE,
            List.of("a"),
            Verdict.VERIFIED,
            "",
            Map.of(ProbeResult.TO_GPU + ProbeResult.TRANSFER_BYTES, mbps));

    assertThat(
            PcieRateCheck.judge(
                    measured,
                    new Pcie(generation, maxGeneration, width, maxWidth, slotWidth, null, null))
                .verdict())
        .as(what)
        .isEqualTo(verdict);
  }
}
