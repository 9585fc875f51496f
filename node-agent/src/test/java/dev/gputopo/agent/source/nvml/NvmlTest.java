package dev.gputopo.agent.source.nvml;

import static dev.gputopo.agent.fake.FakeHost.labels;
import static dev.gputopo.agent.fake.FakeMachine.RACK_UUID;
import static dev.gputopo.agent.fake.FakeMachine.ZERO_UUID;
import static dev.gputopo.agent.fake.FakeMachine.bridgedPairs;
import static dev.gputopo.agent.fake.FakeMachine.cards;
import static dev.gputopo.agent.fake.FakeMachine.cubeMesh;
import static dev.gputopo.agent.fake.FakeMachine.gb200;
import static dev.gputopo.agent.fake.FakeMachine.hgxA100;
import static dev.gputopo.agent.fake.FakeMachine.hgxH100;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeLibrary;
import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.PciePath;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The real native calls, against a library that is compiled from NVIDIA's header. */
@Tag("slow")
class NvmlTest {
  private static final String H100 =
      "gpu-count=8 nvlink=full mesh-size=8 nvswitch=true nvlink-gbytes=478";
  private static final String GB200 =
      "gpu-count=4 nvlink=full mesh-size=4 nvswitch=true nvlink-gbytes=900";
  private static final String CLIQUE = " clique=" + RACK_UUID + ".32766";

  @TempDir Path directory;
  private FakeHost host;

  @BeforeEach
  void makeHost() {
    host = new FakeHost(directory);
  }

  static Stream<Arguments> machines() {
    return Stream.of(
        arguments(
            "bridged pairs",
            bridgedPairs(),
            "gpu-count=4 nvlink=partial mesh-size=2 nvlink-gbytes=56 p2p=none",
            ""),
        arguments(
            "cards without their bridges",
            bridgedPairs().everyLink(link -> link.state = "down"),
            "gpu-count=4 nvlink=none mesh-size=1 p2p=none",
            ""),
        arguments(
            "one bridge of two",
            bridgedPairs().everyLink(link -> link.state = link.peer > 1 ? "down" : "up"),
            "gpu-count=4 nvlink=partial mesh-size=2 nvlink-gbytes=0 p2p=none",
            ""),
        arguments(
            "PCIe cards",
            cards(4, "NVIDIA L40S").pcieP2p("ok"),
            "gpu-count=4 nvlink=none mesh-size=1 p2p=reported",
            ""),
        arguments(
            "P2P for reads alone",
            cards(2, "NVIDIA L4").pcieP2p("read-only"),
            "gpu-count=2 nvlink=none mesh-size=1 p2p=none",
            ""),
        arguments(
            "a cube mesh",
            cubeMesh(),
            "gpu-count=8 nvlink=partial mesh-size=4 nvlink-gbytes=154 p2p=none",
            ""),
        arguments(
            "NVSwitch",
            hgxA100(8),
            "gpu-count=8 nvlink=full mesh-size=8 nvswitch=true nvlink-gbytes=300",
            ""),
        arguments(
            "three GPUs on a switch",
            hgxA100(3),
            "gpu-count=3 nvlink=full mesh-size=3 nvswitch=true nvlink-gbytes=300",
            ""),
        arguments("a zero UUID", hgxH100(8), H100, ""),
        arguments(
            "switches behind a placeholder",
            hgxH100(8).everyLink(link -> link.end = "hidden"),
            H100,
            ""),
        arguments(
            "switches behind a blank",
            hgxH100(2).everyLink(link -> link.end = "blank"),
            "gpu-count=2 nvlink=full mesh-size=2 nvswitch=true nvlink-gbytes=478",
            ""),
        arguments(
            "one GPU of a board",
            hgxH100(1),
            "gpu-count=1 nvlink=none mesh-size=1 nvswitch=true nvlink-gbytes=478",
            ""),
        arguments(
            "links that are asleep", hgxH100(8).everyLink(link -> link.state = "asleep"), H100, ""),
        arguments(
            "links unused by design",
            hgxA100(8).each(card -> card.links.subList(8, 12).forEach(link -> link.state = "down")),
            "gpu-count=8 nvlink=full mesh-size=8 nvswitch=true nvlink-gbytes=200",
            ""),
        arguments(
            "MIG",
            hgxA100(2).each(card -> card.mig = true),
            "gpu-count=2 nvlink=none mesh-size=1 p2p=none",
            ""),
        arguments("a GB200 clique", gb200(), GB200 + " fabric=ready" + CLIQUE, ""),
        arguments(
            "the highest clique ID",
            gb200().each(card -> card.clique = 0xffff_ffffL),
            GB200 + " fabric=ready clique=" + RACK_UUID + ".4294967295",
            ""),
        arguments(
            "a pending fabric",
            gb200().card(2, card -> card.fabric = "in-progress"),
            GB200 + " fabric=pending",
            "GPU2: has not joined the fabric yet"),
        arguments(
            "no fabric manager",
            hgxH100(8).each(card -> card.fabric = "not-started"),
            H100 + " fabric=pending",
            "not-started"),
        arguments(
            "a failed registration",
            gb200().card(1, card -> card.status = 23),
            GB200 + " fabric=unhealthy degraded=true",
            "GPU1: failed to join the fabric"),
        arguments(
            "two cliques",
            gb200().card(3, card -> card.clique = 7),
            GB200 + " fabric=unhealthy degraded=true",
            "not in one clique"),
        arguments(
            "one zero UUID",
            gb200().card(0, card -> card.uuid = ZERO_UUID),
            GB200 + " fabric=unhealthy degraded=true",
            "GPU0 is in none"),
        arguments(
            "a bad route",
            gb200().card(1, card -> card.health = "bad-route"),
            GB200 + " fabric=unhealthy" + CLIQUE + " degraded=true",
            "GPU1: has an unhealthy fabric"),
        arguments(
            "limited bandwidth",
            gb200().card(1, card -> card.health = "limited"),
            GB200 + " fabric=ready" + CLIQUE + " degraded=true",
            "GPU1 is degraded"),
        arguments(
            "a dead link",
            hgxH100(8).link(3, 5, "down"),
            H100.replace("478", "451") + " degraded=true",
            "GPU3 is degraded: it has 17 active NVLinks, where GPU0 has 18"),
        arguments(
            "a slow link",
            hgxH100(8).card(3, card -> card.links.get(5).mbps = 13_281),
            H100.replace("478", "464") + " degraded=true",
            "13.281 GB/s"),
        arguments(
            "a dead link in the only bridge",
            cards(2, "NVIDIA RTX A6000")
                .bridge(0, 1, 4, 14_062)
                .link(0, 2, "down")
                .link(1, 2, "down"),
            "gpu-count=2 nvlink=full mesh-size=2 nvlink-gbytes=42 degraded=true",
            "only 3 of its 4"),
        arguments(
            "a GPU of a board without links",
            cards(4, "NVIDIA A100-SXM4-40GB")
                .bridge(0, 1, 4, 25_000)
                .bridge(0, 2, 4, 25_000)
                .bridge(1, 2, 4, 25_000),
            "gpu-count=4 nvlink=partial mesh-size=3 nvlink-gbytes=0 p2p=none degraded=true",
            "GPU3 is degraded: it has no active NVLink, unlike GPU0, GPU1, GPU2"),
        arguments(
            "a GPU off the switch",
            hgxA100(8).card(7, card -> card.links.forEach(link -> link.state = "down")),
            "gpu-count=8 nvlink=partial mesh-size=7 nvswitch=true nvlink-gbytes=0 p2p=none"
                + " degraded=true",
            "GPU7 is degraded"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("machines")
  void nvmlAndNvidiaSmiGiveTheSameLabels(
      String name, FakeMachine machine, String labels, String warning) {
    Capture bySmi = host.nvidiaSmi(machine).scan();
    Capture byNvml = host.nvml(machine).scan();

    assertThat(labels(byNvml))
        .as(name)
        .isEqualTo("vendor=nvidia " + labels)
        .isEqualTo(labels(bySmi));
    assertThat(byNvml.topology().links()).isEqualTo(bySmi.topology().links());
    assertThat(byNvml.topology().gpus())
        .usingRecursiveFieldByFieldElementComparatorOnFields(
            "name", "busId", "cpuAffinity", "numaNode", "pcie", "mig", "degraded")
        .isEqualTo(bySmi.topology().gpus());
    assertThat(bySmi.warnings().getFirst()).endsWith("nvidia-smi stands in for NVML");
    if (warning.isEmpty()) {
      assertThat(byNvml.warnings()).isEmpty();
    } else {
      assertThat(byNvml.warnings()).anyMatch(text -> text.contains(warning));
      assertThat(bySmi.warnings()).anyMatch(text -> text.contains(warning));
    }
  }

  @Test
  void throughASwitchAPairHasTheFewerOfItsTwoCounts() {
    Capture report =
        host.nvml(hgxH100(3).link(1, 0, "down").link(2, 0, "down").link(2, 1, "down")).scan();

    assertThat(report.topology().links().rows()).hasToString("[[], [17], [16, 16]]");
  }

  @Test
  void pcieDistanceAffinityAndMigAreRead() {
    Capture report = host.nvml(cards(8, "NVIDIA A30").card(7, card -> card.mig = true)).scan();

    assertThat(report.topology().gpus().get(7))
        .extracting(Gpu::cpuAffinity, Gpu::numaNode, Gpu::mig, Gpu::busId)
        .containsExactly("48-95", 1, true, "0000:52:00.0");
    assertThat(Stream.of(1, 2, 3, 4).map(peer -> report.topology().paths().get(0, peer)))
        .containsExactly(PciePath.PXB, PciePath.NODE, PciePath.NODE, PciePath.SYS);
  }

  @Test
  void aLinkThatErrsHidesNoneAfterIt() {
    Capture report =
        host.nvml(cards(2, "NVIDIA Next").switched(36, 50_000, "switch").link(0, 1, "error"))
            .scan();

    assertThat(report.topology().links().get(0, 1)).isEqualTo(35);
    assertThat(report.warnings())
        .anyMatch(warning -> warning.contains("nvmlDeviceGetNvLinkState failed on GPU0"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"lost", "gone"})
  void aLostGpuIsNamedAndTheOthersAreStillRead(String access) {
    Capture report = host.nvml(hgxH100(8).card(2, card -> card.access = access)).scan();

    assertThat(labels(report))
        .isEqualTo(
            "vendor=nvidia gpu-count=8 nvlink=partial mesh-size=7 nvswitch=true degraded=true");
    assertThat(report.topology().graph().orElseThrow().islands())
        .containsExactly(List.of(0, 1, 3, 4, 5, 6, 7));
    assertThat(report.warnings())
        .containsExactly("NVML: GPU2 does not answer (the GPU is lost, NVML code 15)");
  }

  @Test
  void aLostGpuLeavesNoCliqueAndNoClaimOfNoLinks() {
    assertThat(labels(host.nvml(gb200().card(3, card -> card.access = "lost")).scan()))
        .contains("fabric=unhealthy")
        .doesNotContain("clique");
    assertThat(labels(host.nvml(hgxA100(2).card(1, card -> card.access = "lost")).scan()))
        .doesNotContain("nvlink=");
    assertThatThrownBy(host.nvml(hgxA100(2).each(card -> card.access = "lost"))::scan)
        .hasMessageContaining("no GPU answers (the GPU is lost");
  }

  @Test
  void linksThatCannotBeAskedAboutAreUnknown() {
    Capture report =
        host.library(FakeLibrary.OLD_NVML)
            .plugIn(bridgedPairs().with("fault 999 nvmlDeviceGetNvLinkState"))
            .scan();

    assertThat(report.topology().links()).isNull();
    assertThat(report.warnings()).anyMatch(warning -> warning.startsWith("NVLink is unknown"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"NVML", "OLD_NVML"})
  void linksToGpusOfOthersOrToACpuAreNoSwitch(FakeLibrary build) {
    FakeMachine oneOfEachPair =
        bridgedPairs()
            .card(1, card -> card.access = "forbidden")
            .card(3, card -> card.access = "forbidden");

    Capture report = host.library(build).plugIn(oneOfEachPair).scan();

    assertThat(labels(report)).contains("gpu-count=2 nvlink=none").doesNotContain("nvswitch");
    assertThat(report.warnings()).singleElement().asString().contains("left out 2 GPUs");
    assertThat(labels(host.plugIn(cards(2, "Tesla V100").switched(3, 25_781, "npu")).scan()))
        .contains("nvlink=none")
        .doesNotContain("nvswitch");
  }

  @Test
  void anOldDriverGivesTheSameLinksAndNoFabric() {
    for (FakeMachine machine :
        List.of(
            bridgedPairs(),
            cubeMesh(),
            hgxA100(8),
            hgxA100(2).everyLink(link -> link.end = "hidden"))) {
      Capture current = host.nvml(machine).scan();

      assertThat(host.library(FakeLibrary.OLD_NVML).scan()).isEqualTo(current);
    }
    assertThat(labels(host.plugIn(gb200()).scan())).isEqualTo("vendor=nvidia " + GB200);
  }

  @ParameterizedTest
  @CsvSource({
    "3, recovering, unhealthy, route-recovery",
    "3, misconfigured, unhealthy, misconfigured",
    "2, timeout, unhealthy, access-timeout-recovery",
    "2, bad-route, unhealthy, route-unhealthy",
    "2, healthy, ready, ''",
    "1, bad-route, ready, ''"
  })
  void eachVersionOfTheFabricStructIsRead(int version, String health, String state, String fault) {
    Capture report =
        host.nvml(gb200().card(0, card -> card.health = health).with("fabric-version " + version))
            .scan();

    assertThat(labels(report))
        .endsWith("fabric=" + state + CLIQUE + (fault.isEmpty() ? "" : " degraded=true"));
    assertThat(String.join(",", report.topology().gpus().getFirst().fabric().faults()))
        .isEqualTo(fault);
  }

  @Test
  void anNvlinkedPairWithoutP2pIsDegraded() {
    Capture report = host.nvml(bridgedPairs().with("pair 2 3 PXB no")).scan();

    assertThat(report.topology().degradedReasons())
        .containsExactly(
            "GPU2 is degraded: the driver refuses P2P to GPU3, although NVLink joins them",
            "GPU3 is degraded: the driver refuses P2P to GPU2, although NVLink joins them");
  }

  @ParameterizedTest
  @CsvSource({"0, NONE", "1, RESET", "2, RESET", "3, DRAIN", "4, RESET", "5, NONE"})
  void eachRecoveryActionIsRead(int action, GpuIdentity.Recovery recovery)
      throws InterruptedException {
    host.nvml(cards(1, "NVIDIA L4").with("recovery-action 0 " + action));

    assertThat(host.machine().scan().identities().getFirst().recovery()).isEqualTo(recovery);
  }
}
