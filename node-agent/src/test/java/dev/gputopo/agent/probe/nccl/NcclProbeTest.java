package dev.gputopo.agent.probe.nccl;

import static dev.gputopo.agent.fake.ProbeMachines.cards;
import static dev.gputopo.agent.fake.ProbeMachines.withNccl;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeLibrary;
import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.agent.fake.ProbeMachines;
import dev.gputopo.agent.probe.Prober;
import dev.gputopo.core.probe.AllReduceSelector;
import dev.gputopo.core.probe.NcclRun;
import dev.gputopo.core.probe.NcclTrial;
import dev.gputopo.core.probe.Verdict;
import dev.gputopo.core.topology.AllReduce;
import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.NcclSetting.P2p;
import dev.gputopo.core.topology.NodeTopology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The all-reduce between real processes, through the fake NCCL. Its rates are made up. */
@Tag("slow")
class NcclProbeTest {
  /** More than one chunk of the check, and not a whole number of them. */
  private static final int LARGE_BYTES = 5 << 18;

  @TempDir Path directory;
  private FakeHost host;
  private NodeTopology node;
  private Duration timeout = Duration.ofMinutes(1);
  private Duration startTimeout = Duration.ofMinutes(1);
  private Consumer<String> log = _ -> {};
  private int ranksOnOneGpu = 1;

  @BeforeEach
  void anEmptyMachine() throws IOException {
    host = new FakeHost(directory);
    Files.createDirectories(directory.resolve("container/dev/shm"));
  }

  @AfterEach
  void noRankIsLeft() {
    assertThat(ProbeMachines.hasProbeProcess()).isFalse();
  }

  private NcclRun probe(FakeMachine machine, String... lines) throws InterruptedException {
    withNccl(host, machine, lines);
    return probe();
  }

  private NcclRun probe() throws InterruptedException {
    var request =
        new NcclRequest(
            Optional.empty(),
            List.of(),
            ranksOnOneGpu,
            LARGE_BYTES,
            startTimeout,
            new ResourceCheck(directory.resolve("container")),
            log);
    Prober.NcclOutcome outcome =
        new Prober(host.machine(), Optional.empty(), host.environment, timeout)
            .runNccl(request, (_, _) -> {});
    node = outcome.scan().capture().topology();
    return outcome.run();
  }

  private List<String> results(NcclRun run) {
    return run.trials().stream()
        .map(
            trial ->
                String.join(
                    " ",
                    trial.setting().describe(node.vendor()),
                    trial.gpus(node),
                    trial.verdict().text(),
                    trial.transport() + trial.why()))
        .toList();
  }

  private AllReduce choice(NcclRun run) {
    return AllReduceSelector.select(node, run.trials()).orElseThrow();
  }

  private List<String> joins() throws IOException {
    return Files.readAllLines(directory.resolve("ranks"));
  }

  @Test
  void eachCandidateGetsFreshRanksAndOnlyItsOwnVariables() throws Exception {
    host.environment.put("NCCL_P2P_DISABLE", "1");
    host.environment.put("NCCL_DEBUG", "WARN");

    NcclRun run = probe(cards(2), "nccl-path PXB", "nccl-rate shm 10 5000");

    assertThat(results(run))
        .containsExactly(
            "NCCL_P2P_DISABLE=1 GPU0,1 verified SHM/direct",
            "NCCL_P2P_LEVEL=PXB GPU0,1 verified P2P/CUMEM",
            "NCCL's defaults GPU0,1 verified P2P/CUMEM");
    assertThat(joins()).hasSize(6).doesNotHaveDuplicates();
    assertThat(run.trials().getFirst().largeMbps()).isBetween(1L, 10L);
    assertThat(choice(run).all().winner().p2p()).isIn(P2p.PXB, P2p.DEFAULT);
    assertThat(choice(run).all().table()).isEqualTo(NcclSetting.of(P2p.OFF));
    assertThat(run.library().path()).isEqualTo(FakeLibrary.NCCL.directory() + "/libnccl.so.2");
    assertThat(run.library().version()).matches("2\\.\\d\\d\\.\\d+");
  }

  @Test
  void aPairOfEachKindIsTimedOnceForEachTransport() throws Exception {
    NcclRun run = probe(cards(3).bridge(0, 1, 4, 14_062).pcieP2p("no"), "nccl-path NVL GPU0 GPU1");

    assertThat(results(run))
        .hasSize(9)
        .containsSequence(
            "NCCL_P2P_LEVEL=NVL GPU0,1 verified P2P/CUMEM",
            "NCCL_P2P_LEVEL=NVL GPU0,2 verified SHM/direct",
            "NCCL_P2P_LEVEL=NVL GPU0,1,2 verified P2P/CUMEM and SHM/direct");
    assertThat(run.trials().get(4)).isEqualTo(run.trials().get(1).under(NcclSetting.of(P2p.NVL)));
    assertThat(joins()).hasSize(7 + 5 + 7);
  }

  /** The pair is too far apart for NCCL's default, so only the last candidate uses P2P. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          hang    | the small all-reduce hung for 5 s; NCCL says: the peer does not answer
          crash   | the small all-reduce crashed (exit code 134)
          corrupt | the medium all-reduce gave wrong values (1 of 262144)
          error   | connecting the ranks failed: ncclCommInitRank gave error 2 (unhandled system error); NCCL says: socketPollConnect: connect to a rank returned Connection refused
          """)
  void aFaultRulesItsCandidateOut(String fault, String why) throws Exception {
    timeout = Duration.ofSeconds(fault.equals("hang") ? 5 : 60);
    FakeMachine machine = cards(2).with("pair 0 1 SYS ok").with("pair 1 0 SYS ok");

    NcclRun run = probe(machine, "nccl-path SYS", "nccl-fault " + fault + " SYS");

    assertThat(results(run))
        .hasSize(3)
        .endsWith("NCCL_P2P_LEVEL=SYS GPU0,1 broken P2P/CUMEM" + why);
    assertThat(choice(run).ruledOut()).containsExactly(NcclSetting.of(P2p.SYS));
    assertThat(choice(run).all().winner()).isEqualTo(NcclSetting.of(P2p.OFF));
  }

  @Test
  void aStartHasMoreTimeThanAStep() throws Exception {
    timeout = Duration.ofSeconds(4);
    ranksOnOneGpu = 2;

    assertThat(probe(cards(1), "nccl-start 5").verdict()).isEqualTo(Verdict.VERIFIED);
  }

  @Test
  void aHangThatDoesNotRecurRulesNothingOut() throws Exception {
    timeout = Duration.ofSeconds(4);
    ranksOnOneGpu = 2;

    NcclRun run = probe(cards(1), "nccl-fault hang-once always");

    assertThat(directory.resolve("has-hung")).exists();
    assertThat(results(run)).containsExactly("NCCL's defaults GPU0,0 verified NET/Socket");
  }

  @Test
  void whereEvenTheSafestSettingCannotStartNothingIsTested() throws Exception {
    NcclRun run = probe(cards(2), "nccl-fault error always");

    assertThat(results(run))
        .hasSize(2)
        .allMatch(
            result ->
                result.contains("not-tested NCCL does not start even with its safest setting"));
    assertThat(run.verdict()).isEqualTo(Verdict.NOT_TESTED);
    assertThat(run.isConclusive()).isFalse();
  }

  @Test
  void p2pOffDoesNotRunThroughTheNvSwitchOrWinOverNvlink() throws Exception {
    NcclRun run =
        probe(
            FakeMachine.hgxH100(2),
            "nccl-path NVL",
            "nccl-rate nvls 100 1000",
            "nccl-rate shm 9000");

    assertThat(results(run))
        .startsWith(
            "NCCL_P2P_DISABLE=1 NCCL_NVLS_ENABLE=0 GPU0,1 verified SHM/direct",
            "NCCL_P2P_LEVEL=NVL GPU0,1 verified NVLS and P2P/CUMEM");
    assertThat(choice(run).all().winner().p2p()).isNotEqualTo(P2p.OFF);
  }

  @Test
  void aPathWithTheHigherBandwidthDoesNotWinWithAHigherLatency() throws Exception {
    NcclRun run = probe(cards(2), "nccl-path PXB", "nccl-rate shm 20", "nccl-rate p2p 900 15000");

    assertThat(run.trials().get(1).largeMbps()).isGreaterThan(run.trials().getFirst().largeMbps());
    assertThat(choice(run).all().winner()).isEqualTo(NcclSetting.of(P2p.OFF));
  }

  @ParameterizedTest
  @ValueSource(strings = {"error", "no-multicast"})
  void whenTheDefaultsFailNvlsIsTurnedOff(String fault) throws Exception {
    NcclRun run =
        probe(
            FakeMachine.hgxH100(2),
            "nccl-path NVL",
            "nccl-fault " + fault + " nvls",
            "nccl-rate shm 10");
    assertThat(run.broken()).hasSize(2);
    assertThat(choice(run).all().winner().nvlsOff()).isTrue();
    assertThat(choice(run).all().winner().cuMemOff()).isFalse();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          nccl-fault no-shm always        | not-tested the probe ran out of memory, /dev/shm or file handles; NCCL says: Error: failed to extend
          nccl-fault killed always        | not-tested a rank was killed during the small all-reduce
          nccl-fault old-driver always    | error this build of NCCL cannot run with this driver
          fault 2 cuMemAlloc_v2 GPU1      | error starting the ranks failed: cuMemAlloc_v2 gave error 2
          """)
  void theProbesOwnTroubleIsNoVerdictOnTheNode(String fault, String result) throws Exception {
    NcclRun run = probe(cards(2), fault);

    assertThat(results(run)).singleElement().asString().contains("GPU0,1 " + result);
    assertThat(run.isConclusive()).isFalse();
  }

  @Test
  void underTooLowAMemoryLimitNoRankJoins() throws Exception {
    host.files.write("container/proc/self/cgroup", "0::/");
    host.files.write("container/sys/fs/cgroup/memory.max", String.valueOf(1 << 30));

    NcclRun run = probe(cards(2));

    assertThat(run.verdict()).isEqualTo(Verdict.NOT_TESTED);
    assertThat(run.trials().getFirst().why()).contains("probes.nccl.memoryLimit");
    assertThat(directory.resolve("ranks")).doesNotExist();
  }

  @Test
  void ranksThatShareOneGpuUseSocketsAndChooseNothing() throws Exception {
    ranksOnOneGpu = 2;

    NcclRun run = probe(cards(1));

    assertThat(results(run)).containsExactly("NCCL's defaults GPU0,0 verified NET/Socket");
    assertThat(AllReduceSelector.select(node, run.trials())).isEmpty();
  }

  @Test
  void rcclIsToldItsOwnNameOfTheLevel() throws Exception {
    ProbeMachines.amdPair(host, true).runtime(FakeLibrary.HIP, 2, "nccl-path XGMI");
    Files.copy(
        FakeLibrary.NCCL.directory().resolve("libnccl.so.2"),
        Files.createDirectories(directory.resolve("no-library")).resolve("librccl.so.1"));

    List<NcclTrial> trials = probe().trials();

    assertThat(trials.get(1).describe(node))
        .matches("nccl GPU0,1 with NCCL_P2P_LEVEL=XGMI: verified \\(.* GB/s via P2P/CUMEM\\)");
  }

  @Test
  void givingWayEndsHungRanks() {
    log =
        line -> {
          if (line.contains("the peer does not answer")) {
            throw new IllegalStateException("a pod has arrived");
          }
        };

    assertThatThrownBy(() -> probe(cards(2), "nccl-fault hang always"))
        .hasMessage("a pod has arrived");
  }
}
