package dev.gputopo.agent.source.nvml;

import static dev.gputopo.agent.fake.FakeHost.labels;
import static dev.gputopo.agent.fake.FakeMachine.bridgedPairs;
import static dev.gputopo.agent.fake.FakeMachine.gb200;
import static dev.gputopo.agent.fake.FakeMachine.hgxH100;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeLibrary;
import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.agent.scan.LocalTopologySource;
import dev.gputopo.agent.scan.Scan;
import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.core.label.NodeLabel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** One NVML call fails while the others work. Unknown must never be published as absent. */
@Tag("slow")
class FailedNvmlCallTest {
  private static final Duration RETENTION = Duration.ofMinutes(10);

  /** Time-out, insufficient resources, not ready, and unknown error. */
  private static final List<Integer> CODES = List.of(10, 23, 27, 999);

  private FakeHost host;
  private LocalTopologySource source;
  private long now;

  @BeforeEach
  void makeHost(@TempDir Path directory) {
    host = new FakeHost(directory).library(FakeLibrary.NVML);
    source = host.machine().keepLastGoodReadings(RETENTION, () -> now);
  }

  private Scan scan(FakeMachine machine) throws InterruptedException {
    host.plugIn(machine);
    return source.scan();
  }

  /** From the fake's source, so that a call that is added later is tried too. */
  private static List<String> everyCall() throws IOException {
    Path fake = Path.of(System.getProperty("gputopo.root"), "node-agent/src/test/c/fake-nvml.c");
    return Pattern.compile("(?m)^(?:nvmlReturn_t |NUMBER\\()(nvml(?:Device|System)Get\\w+)")
        .matcher(Files.readString(fake))
        .results()
        .map(match -> match.group(1))
        // The first fails the whole scan, and only the probes ask the others.
        .filter(call -> !call.matches(".*(Count|Utilization|Processes|MemoryInfo).*"))
        .toList();
  }

  static Stream<Arguments> machines() {
    return Stream.of(
        Arguments.of(
            1, (Supplier<FakeMachine>) () -> bridgedPairs().pcieP2p("ok").with("needs-reset 1")),
        Arguments.of(
            2,
            (Supplier<FakeMachine>)
                () ->
                    gb200()
                        .everyLink(link -> link.state = "asleep")
                        .card(1, card -> card.health = "bad-route")));
  }

  @ParameterizedTest
  @MethodSource("machines")
  void eachCallFailsInTurnAndNothingFalseIsPublished(long seed, Supplier<FakeMachine> machine)
      throws Exception {
    var random = new Random(seed);
    Scan good = scan(machine.get());
    assertThat(everyCall()).hasSizeGreaterThan(15);

    for (String call : everyCall()) {
      String fault =
          "fault %d %s\nfault-only-on %d"
              .formatted(CODES.get(random.nextInt(CODES.size())), call, random.nextInt(2));
      Scan held = scan(machine.get().with(fault));

      assertThat(held.capture().topology()).as(fault).isEqualTo(good.capture().topology());
      assertThat(held.stamp()).as(fault).isEqualTo(good.stamp());
      assertThat(held.identities())
          .as(fault)
          .usingRecursiveComparison()
          .isEqualTo(good.identities());
      // Without a handle a GPU counts as lost, unless there is an earlier reading.
      if (!call.contains("Handle")) {
        assertThat(NodeLabel.of(good.capture().topology()))
            .as(fault)
            .containsAllEntriesOf(NodeLabel.of(host.scan().topology()));
      }
    }
  }

  @Test
  void aFailureThatLastsBecomesUnknownButAGpuStillNeedsItsReset() throws Exception {
    scan(bridgedPairs().with("needs-reset 1"));
    FakeMachine failing = bridgedPairs().with("fault 10 nvmlDeviceGetFieldValues");
    assertThat(labels(scan(failing).capture())).contains("nvlink-gbytes=56");

    now += RETENTION.toNanos();
    scan(failing);
    Scan later = scan(failing);

    assertThat(labels(later.capture()))
        .contains("nvlink=partial")
        .doesNotContain("gbytes", "degraded");
    assertThat(later.failedCalls())
        .contains("nvmlDeviceGetFieldValues failed on GPU1 (timeout, NVML code 10)");
    assertThat(later.identities().get(1).recovery()).isEqualTo(GpuIdentity.Recovery.RESET);
  }

  @Test
  void aLinkThatDiesWhileAnotherCallFailsIsSeenAtOnce() throws Exception {
    scan(hgxH100(2));

    assertThat(
            labels(
                scan(hgxH100(2).link(1, 0, "down").with("fault 999 nvmlDeviceGetName")).capture()))
        .contains("degraded=true");
  }

  @Test
  void aGpuWithoutAHandleIsUnreachableInTheSecondScanAndLostInTheEnd() throws Exception {
    scan(hgxH100(3));
    FakeMachine failing =
        hgxH100(3).with("fault 999 nvmlDeviceGetHandleByIndex_v2\nfault-only-on 2");

    assertThat(scan(failing).identities().get(2).recovery()).isEqualTo(GpuIdentity.Recovery.NONE);
    assertThat(scan(failing).identities().get(2).recovery())
        .isEqualTo(GpuIdentity.Recovery.UNREACHABLE);
    now += RETENTION.toNanos();
    assertThat(scan(failing).capture().topology().gpus().get(2).lost()).isTrue();
    assertThat(scan(failing).identities()).hasSize(2);
  }

  @Test
  void anOldDriversFailedCallInventsNoSwitch() {
    for (String call : List.of("NvLinkRemotePciInfo_v2", "PciInfo_v3")) {
      host.library(FakeLibrary.OLD_NVML)
          .plugIn(bridgedPairs().with("fault 10 nvmlDeviceGet" + call));

      assertThat(labels(host.scan())).doesNotContain("nvswitch", "nvlink=");
    }
  }
}
