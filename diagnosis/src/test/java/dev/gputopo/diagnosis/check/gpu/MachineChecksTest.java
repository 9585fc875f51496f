package dev.gputopo.diagnosis.check.gpu;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.Machines;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.diagnosis.catalogue.CatalogueEntry;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.facts.MachineFacts;
import dev.gputopo.diagnosis.result.Finding;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class MachineChecksTest {
  private static final String CLIQUE =
      "'links':[[],[18]],'fabric':{'state':'ready','clique':'aaaaaaaa-0000-4000-8000-000000000001.7'}";

  /** Of two GPUs; the fields are the second's, and the machine's. */
  private static NodeTopology machine(String gpu, String fields) {
    return TopologyAnnotation.read(
        "{'version':1,'vendor':'nvidia','gpus':[{'index':0,'nvlinks':{'active':4}},{'index':1%s}],%s}"
            .formatted(gpu.isEmpty() ? "" : "," + gpu, fields)
            .replace('\'', '"'));
  }

  private static List<Finding> findings(NodeTopology node, int jobGpus) {
    var hits = new Hits();
    JobFacts facts =
        JobFacts.ofMachines(
            List.of(new MachineFacts("node", node, jobGpus, false)), LogFacts.none(), List.of());
    new MachineChecks().run(facts, hits);
    return hits.all().stream()
        .filter(hit -> hit.kind() != CatalogueEntry.Kind.NOT_CHECKED)
        .map(hit -> hit.finding(facts))
        .toList();
  }

  private static String found(NodeTopology node, int jobGpus) {
    List<Finding> all = findings(node, jobGpus);
    assertThat(all).allMatch(one -> !one.cause().isEmpty() && !one.next().isEmpty());
    return all.stream().map(one -> one.level().text() + " " + one.check()).collect(joining(", "));
  }

  static Stream<Arguments> machines() {
    String bridged = "'links':[[],[4]]";
    String advertised = "'links':[[],[0]],'p2p':['','OK']";
    return Stream.of(
        Arguments.of("", bridged, ""),
        Arguments.of("'lost':true", bridged, "problem gpu-lost"),
        Arguments.of("'mig':true", bridged, "note partitioned"),
        Arguments.of("", "'p2p':['','NO']", "note links-unknown"),
        Arguments.of(
            "'degraded':true,'nvlinks':{'active':3,'inactive':1}", bridged, "problem dead-link"),
        Arguments.of("'degraded':true,'nvlinks':{'active':4}", bridged, "problem slow-link"),
        Arguments.of(
            "'degraded':true,'pcie':{'width':1,'maxWidth':16,'slotWidth':16}",
            bridged,
            "problem narrow-pcie"),
        Arguments.of("'pcie':{'width':4,'maxWidth':16,'slotWidth':4}", bridged, "note narrow-pcie"),
        Arguments.of("'pcie':{'width':8,'maxWidth':16,'slotWidth':8}", bridged, ""),
        Arguments.of("", advertised, "note p2p-unverified"),
        Arguments.of("'degraded':true", bridged + ",'p2p':['','NO']", "problem nvlink-p2p-refused"),
        Arguments.of(
            "'pcie':{'generation':1,'maxGeneration':5,'width':8,'maxWidth':16,'slotWidth':16}",
            bridged,
            ""),
        Arguments.of("'name':'NVIDIA GB10','pcie':{'width':1,'maxWidth':16}", bridged, ""),
        Arguments.of(
            "", bridged + ",'faults':['the RDMA port mlx5_0:1 is not active']", "problem degraded"),
        Arguments.of("", bridged + ",'wsl2':true", "note wsl2"),
        Arguments.of(
            "",
            bridged + ",'allReduce':{'ruledOut':[{'p2p':'default'}]}",
            "problem all-reduce-failed"),
        Arguments.of(
            "",
            bridged
                + ",'allReduce':{'all':{'winner':{'p2p':'nvl','nvlsOff':true},'table':{'p2p':'nvl'},'gbytes':90}}",
            "problem nccl-defaults-fail"),
        Arguments.of("", advertised.replace("OK", "PASS"), ""),
        Arguments.of("", advertised.replace("OK", "FAIL"), "problem p2p-broken"),
        Arguments.of(
            "'pcie':{'iommu':'translated','acs':true}",
            advertised,
            "note p2p-unverified, problem iommu, problem acs"),
        Arguments.of("'pcie':{'iommu':'translated','acs':true}", bridged, "note iommu, note acs"),
        Arguments.of(
            "'pcie':{'iommu':'passthrough','acs':false}", advertised, "note p2p-unverified"),
        Arguments.of("", bridged + ",'fabric':{'state':'pending'}", "problem fabric-pending"),
        Arguments.of("", bridged + ",'fabric':{'state':'unhealthy'}", "problem fabric-unhealthy"),
        Arguments.of("'nvlinks':{'active':4}", CLIQUE + ",'imex':'supported'", "note imex"),
        Arguments.of(
            "'nvlinks':{'active':4}", CLIQUE + ",'imex':'supported','imexChannels':[0]", ""),
        Arguments.of("'nvlinks':{'active':4}", CLIQUE + ",'imex':'unsupported'", "problem imex"),
        Arguments.of(
            "'nvlinks':{'active':4}",
            CLIQUE + ",'imex':'broken','imexChannels':[0]",
            "problem imex"),
        Arguments.of(
            "",
            bridged
                + ",'nics':[{'name':'mlx5_0','paths':'PIX"
                + " SYS','ports':[{'number':1,'state':'down'}]}]",
            "note rdma-down"));
  }

  @ParameterizedTest(name = "{2}: {0} {1}")
  @MethodSource("machines")
  void eachFaultHasItsFinding(String gpu, String fields, String expected) {
    assertThat(found(machine(gpu, fields), 0)).isEqualTo(expected);
  }

  @Test
  void bridgesNeedActionOnlyForAJobThatTheyDoNotSpan() {
    NodeTopology pairs = Machines.sample("rtx3090-two-bridges");
    assertThat(found(pairs, 0)).isEqualTo("note bridges");
    assertThat(found(pairs, 2)).isEqualTo("note bridges");
    assertThat(found(pairs, 4)).isEqualTo("problem bridges");
  }

  @Test
  void aMatrixAloneShowsADeadLinkWhereTheDesignIsRegular() {
    assertThat(
            found(
                Machines.linked(
                    4,
                    pair -> Math.min(Machines.bridgedPairs(pair), pair.low() == 2 ? 3 : 4),
                    P2pStatus.UNKNOWN),
                2))
        .isEqualTo("problem dead-link, problem dead-link, note bridges");
    assertThat(found(Machines.linked(4, pair -> pair.low() == 0 ? 2 : 1, P2pStatus.UNKNOWN), 2))
        .as("half a cube mesh")
        .isEmpty();
    assertThat(found(Machines.linked(4, pair -> pair.high() == 1 ? 4 : 0, P2pStatus.UNKNOWN), 2))
        .as("one bridge")
        .isEqualTo("note bridges");
  }

  /** GPUs without known links, each with the given fields. */
  private static NodeTopology gpus(String... fields) {
    return TopologyAnnotation.read(
        IntStream.range(0, fields.length)
            .mapToObj(index -> "{'index':%d,%s}".formatted(index, fields[index]))
            .collect(joining(",", "{'version':1,'vendor':'nvidia','gpus':[", "]}"))
            .replace('\'', '"'));
  }

  @Test
  void aGpuIsComparedWithItsNeighbours() {
    String linked = "'nvlinks':{'active':18}";
    String bare = "'nvlinks':{'active':0}";
    assertThat(found(gpus(linked, linked, bare, linked), 0)).startsWith("problem dead-link, note");
    assertThat(found(gpus(linked, linked, bare, bare), 0)).doesNotContain("problem");
    String fast = "'pcie':{'generation':4,'maxGeneration':4}";
    String slow = "'pcie':{'generation':3,'maxGeneration':3}";
    String idle = "'pcie':{'generation':1,'maxGeneration':4}";
    assertThat(found(gpus(fast, slow, fast, fast), 0)).startsWith("problem pcie-generation, note");
    assertThat(found(gpus(fast, idle, fast, fast), 0)).startsWith("note pcie-generation");
    assertThat(found(gpus(fast, idle, idle, fast), 0)).doesNotContain("pcie-generation");
    assertThat(found(gpus("'name':'A'", "'name':'B'"), 0)).endsWith("note mixed-models");
  }

  @Test
  void aStepAsksOnlyForWhatIsNotSoAlready() {
    String failed = "'links':[[],[0]],'p2p':['','FAIL']";
    String clear = "'pcie':{'iommu':'off','acs':false}";
    assertThat(findings(machine("", failed), 0).getFirst().next())
        .contains("turn ACS off and boot with iommu=pt");
    assertThat(IsolationChecks.remedy(gpus(clear, clear))).isEmpty();
  }

  @Test
  void trustingTheDriverAcrossTheCpuNeedsALevelToo() {
    assertThat(findings(Machines.linked(2, _ -> 0, P2pStatus.OK), 0).getFirst().next())
        .contains("pcieP2P: Reported", "p2pLevel: PHB", "shared memory");
    assertThat(
            findings(Machines.of(2, _ -> 0, _ -> P2pStatus.OK, PciePath.PIX), 0).getFirst().next())
        .doesNotContain("p2pLevel");
  }
}
