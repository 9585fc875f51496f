package dev.gputopo.core.probe;

import static dev.gputopo.core.probe.Trials.machine;
import static dev.gputopo.core.probe.Trials.plan;
import static dev.gputopo.core.probe.Trials.trial;
import static dev.gputopo.core.topology.NcclSetting.P2p.DEFAULT;
import static dev.gputopo.core.topology.NcclSetting.P2p.NVL;
import static dev.gputopo.core.topology.NcclSetting.P2p.OFF;
import static dev.gputopo.core.topology.NcclSetting.P2p.PHB;
import static dev.gputopo.core.topology.NcclSetting.P2p.PIX;
import static dev.gputopo.core.topology.NcclSetting.P2p.SYS;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.Machines;
import dev.gputopo.core.capture.facts.FactFile;
import dev.gputopo.core.capture.facts.ProbeRecord;
import dev.gputopo.core.topology.AllReduce;
import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.TopologyAnnotation;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AllReduceSelectorTest {
  private static final NodeTopology HGX = machine(4, _ -> 18, P2pStatus.OK);
  private static final NodeTopology PAIR = machine(2, _ -> 0, P2pStatus.OK);

  private static AllReduce select(NodeTopology node, NcclTrial... trials) {
    return AllReduceSelector.select(node, List.of(trials)).orElseThrow();
  }

  @Test
  void busBandwidthIsThatOfNcclTests() {
    assertThat(NcclTrial.busMbps(2, 1_000_000, 1_000_000)).isEqualTo(1000);
    assertThat(NcclTrial.busMbps(8, 1_000_000, 1_000_000)).isEqualTo(1750);
  }

  @Test
  void theFastestWinsAndTheSafestOfThoseThatTie() {
    AllReduce.Result all =
        select(PAIR, trial(OFF, "01", 8), trial(PIX, "01", 21), trial(DEFAULT, "01", 22)).all();

    assertThat(all.winner()).isEqualTo(NcclSetting.of(PIX));
    assertThat(all.table()).isEqualTo(NcclSetting.of(OFF));
    assertThat(all.reason()).isEqualTo("measured: 21 GB/s with P2P, 8 without");
  }

  @Test
  void withinTheNoiseTheTableStaysUnderItsOwnName() {
    assertThat(
            select(HGX, trial(OFF, "0123", 9), trial(NVL, "0123", 300), trial(DEFAULT, "0123", 325))
                .all())
        .isEqualTo(
            new AllReduce.Result(NcclSetting.of(NVL), NcclSetting.of(NVL), 300, 300.0, 9.0, true));
    NodeTopology verified = machine(2, _ -> 0, P2pStatus.PASS);
    assertThat(select(verified, trial(OFF, "01", 21), trial(PIX, "01", 20)).all().winner())
        .isEqualTo(NcclSetting.of(PHB));
  }

  @Test
  void p2pThatIsSlowerThanSharedMemoryIsTurnedOff() {
    AllReduce.Result all =
        select(machine(2, _ -> 0, P2pStatus.PASS), trial(OFF, "01", 12), trial(PIX, "01", 2.55))
            .all();

    assertThat(all.winner()).isEqualTo(NcclSetting.of(OFF));
    assertThat(all.reason()).isEqualTo("measured: 2.5 GB/s with P2P, 12 without");
  }

  @Test
  void aSettingUnderWhichNcclUsedNoP2pDoesNotBeatP2pOff() {
    NcclTrial off = trial(OFF, "01", 8);
    var same =
        new NcclTrial(
            NcclSetting.of(DEFAULT),
            off.busIds(),
            Verdict.VERIFIED,
            "",
            "SHM/direct",
            1,
            1,
            12_000);

    assertThat(select(PAIR, off, same).all().reason()).isEqualTo("measured: 8 GB/s without P2P");
  }

  /** Nanoseconds at 8 KiB and 1 MiB. Findings of 0.2.0 have no medium size. */
  @ParameterizedTest
  @CsvSource({
    "46000, 100000, PHB",
    "10000, 150000, PHB",
    "46000, 0, PHB",
    "10500, 90000, OFF",
    "10000, 0, OFF"
  })
  void aChallengerMustLoseAtNoSize(long small, long medium, NcclSetting.P2p winner) {
    List<String> gpus = trial(OFF, "01", 1).busIds();

    AllReduce.Result all =
        select(
                machine(2, _ -> 0, P2pStatus.PASS),
                new NcclTrial(
                    NcclSetting.of(OFF), gpus, Verdict.VERIFIED, "", "", small, medium, 11_200),
                new NcclTrial(
                    NcclSetting.of(PIX),
                    gpus,
                    Verdict.VERIFIED,
                    "",
                    "",
                    10_000,
                    medium == 0 ? 0 : 100_000,
                    10_000))
            .all();

    assertThat(all.winner().p2p()).isEqualTo(winner);
  }

  @Test
  void p2pOffNeverWinsOnSpeedOverWorkingNvlink() {
    assertThat(select(HGX, trial(OFF, "0123", 400), trial(NVL, "0123", 300)).all().winner().p2p())
        .isEqualTo(NVL);
    assertThat(
            select(
                    HGX,
                    trial(OFF, "0123", 400),
                    trial(NVL, "0123", 0),
                    trial(new NcclSetting(NVL, true, false), "0123", 300))
                .all()
                .winner()
                .p2p())
        .isEqualTo(NVL);
    assertThat(select(HGX, trial(OFF, "0123", 9), trial(NVL, "0123", 0)).all().winner().p2p())
        .isEqualTo(OFF);
  }

  @Test
  void aWorkaroundKeepsTheTablesLevel() {
    var fixed = new NcclSetting(NVL, true, false);

    AllReduce measured =
        select(
            HGX,
            trial(OFF, "0123", 9),
            trial(NVL, "0123", 0),
            trial(new NcclSetting(DEFAULT, true, false), "0123", 310),
            trial(fixed, "0123", 300));

    assertThat(measured.all().winner()).isEqualTo(fixed);
    assertThat(measured.rulesOut(NcclSetting.of(SYS))).isTrue();
    assertThat(measured.rulesOut(fixed)).isFalse();
  }

  @Test
  void aPairOrAMeshKeepsWhatIsBestForItsOwnShape() {
    var trials = new ArrayList<NcclTrial>();
    Map.of(OFF, List.of(8, 8, 6), NVL, List.of(90, 8, 7), PHB, List.of(90, 3, 14))
        .forEach(
            (p2p, rates) -> {
              trials.add(trial(p2p, "01", rates.get(0)));
              trials.add(trial(p2p, "02", rates.get(1)));
              trials.add(trial(p2p, "0123", rates.get(2)));
            });

    AllReduce measured =
        AllReduceSelector.select(machine(4, Machines::bridgedPairs, P2pStatus.OK), trials)
            .orElseThrow();

    assertThat(measured.forGpus(4).orElseThrow().winner().p2p()).isEqualTo(PHB);
    assertThat(measured.forGpus(2).orElseThrow().winner().p2p()).isEqualTo(NVL);
    assertThat(measured.forMesh().orElseThrow().gbytes()).isEqualTo(90);
    assertThat(measured.gbytes()).contains(14.0);
  }

  @Test
  void aLaterFailureOfTheP2pProbeTakesAWinnerBack() {
    NodeTopology broken = machine(2, _ -> 0, P2pStatus.FAIL);

    assertThat(select(broken, trial(OFF, "01", 8), trial(PIX, "01", 21)).all().winner().p2p())
        .isEqualTo(OFF);
  }

  @Test
  void aContainerGetsTheResultOfTheSmallestGroupThatHoldsItsGpus() {
    List<NcclTrial> ofHost =
        List.of(
            trial(OFF, "01", 8),
            trial(OFF, "0123", 5),
            trial(PIX, "01", 21),
            trial(PIX, "0123", 0));

    AllReduce measured = AllReduceSelector.select(PAIR, ofHost).orElseThrow();

    assertThat(measured.all().reason()).isEqualTo("measured: 8 GB/s without P2P");
    assertThat(AllReduceSelector.select(machine(8, _ -> 0, P2pStatus.OK), ofHost)).isEmpty();
  }

  @Test
  void whenEverythingFailsThereIsNoWinnerAndNoRate() {
    AllReduce measured = select(PAIR, trial(OFF, "01", 0), trial(DEFAULT, "01", 0));

    assertThat(measured.forGpus(2)).isEmpty();
    assertThat(measured.ruledOut()).hasSize(2);
  }

  @Property(tries = 150, seed = "16")
  void noWinnerEverFailedAndTheResultSurvivesStorage(@ForAll long seed) {
    var random = new Random(seed);
    NodeTopology node =
        machine(
            2 + random.nextInt(7),
            random.nextBoolean()
                ? Machines::bridgedPairs
                : pair -> random.nextInt(2) * (pair.high() % 2),
            List.of(P2pStatus.OK, P2pStatus.NO, P2pStatus.PASS).get(random.nextInt(3)));
    var trials = new ArrayList<NcclTrial>();
    for (NcclSetting.P2p p2p : plan(node).candidates()) {
      for (List<Integer> group : plan(node).groups()) {
        trials.add(
            trial(p2p, group.stream().map(String::valueOf).collect(joining()), random.nextInt(12)));
      }
    }

    AllReduce measured = AllReduceSelector.select(node, trials).orElseThrow();

    Stream.of(measured.all(), measured.mesh(), measured.pair())
        .flatMap(Stream::ofNullable)
        .forEach(result -> assertThat(measured.ruledOut()).doesNotContain(result.winner()));
    assertThat(
            TopologyAnnotation.read(TopologyAnnotation.write(node.withAllReduce(measured)))
                .allReduce())
        .isEqualTo(measured);
    var run =
        new NcclRun(new NcclRun.Library("/lib/libnccl.so.2", "2.28.9", "f"), "r", trials, true);
    var record = new ProbeRecord("a b c", "r", List.of(), Optional.of(run));
    assertThat(ProbeRecord.read(FactFile.findAll(record.toStoredFile().text()).getFirst().facts()))
        .isEqualTo(record);
  }

  @Test
  void anAnnotationWithTextInPlaceOfASettingHasNoResultAndStillOpens() {
    String result = "'allReduce':{'all':{'winner':{'p2p':'%s'},'table':{'p2p':'off'},'gbytes':%s}}";

    assertThat(Machines.stored(result.formatted("sys", 21)).allReduce().gbytes()).contains(21.0);
    assertThat(Machines.stored(result.formatted("$(id)", 21)).allReduce()).isNull();
    assertThat(Machines.stored(result.formatted("sys", -1)).allReduce()).isNull();
    assertThat(Machines.stored("'allReduce':null").allReduce()).isNull();
  }

  @Test
  void aNodeWellBelowItsPeersOfTheSameShapeIsNamed() {
    Map<String, NodeTopology> nodes =
        Map.of(
            "a", measured(HGX, 480),
            "b", measured(HGX, 400),
            "slow", measured(HGX, 120),
            "unmeasured", HGX,
            "other-shape", measured(PAIR, 20));

    assertThat(AllReducePeers.slow(nodes).stream().map(slow -> slow.node() + " " + slow.describe()))
        .containsExactly(
            "slow all-reduces at 120 GB/s, against 480 on the 2 other nodes of its shape (4 x"
                + " nvidia, mesh of 4)");
  }

  private static NodeTopology measured(NodeTopology node, double gbytes) {
    return node.withAllReduce(select(node, trial(OFF, "0123", gbytes)));
  }
}
