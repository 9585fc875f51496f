package dev.gputopo.e2e.nccl;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.agent.fake.NcclJob;
import dev.gputopo.agent.fake.RealNccl;
import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.core.topology.Vendor;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.e2e.support.ApiTest;
import dev.gputopo.e2e.support.RestClient;
import dev.gputopo.e2e.support.SampleObjects;
import dev.gputopo.e2e.support.Shell;
import dev.gputopo.e2e.support.StartedContainer;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The real NCCL judges the settings that a pod gets, and {@code doctor} judges its real logs. */
@EnabledOnOs(architectures = "amd64")
@ParameterizedClass
@EnumSource
class RealNcclTest {
  private static final String POD =
      "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers:"
          + " [{name: c, command: [torchrun], resources: {limits: {nvidia.com/gpu: GPUS}}}]}}";
  private static final NodeTopology BRIDGED = SampleObjects.topology("rtx3090-bridged");

  @Parameter RealNccl nccl;
  @TempDir Path directory;

  private StartedContainer podOn(String sample, String policy, int gpus) throws IOException {
    Path policyFile =
        Files.writeString(directory.resolve("policy.yaml"), ApiTest.policyYaml("p", policy));
    JsonNode pod =
        Shell.inProcess(
                Map.of(),
                "---\n" + POD.replace("GPUS", "" + gpus),
                "explain",
                "-f",
                "-",
                "--policy=" + policyFile,
                "--from=" + Shell.ROOT.resolve("samples/" + sample + ".txt"),
                "-o",
                "json")
            .json()
            .get("pod");
    return StartedContainer.from(RestClient.JSON.treeToValue(pod, Pod.class));
  }

  private NcclJob run(NodeTopology machine, int size, Map<String, String> variables)
      throws IOException {
    return NcclJob.run(nccl, machine, size, directory, _ -> variables);
  }

  private static List<String> problems(String log) throws IOException {
    return RestClient.JSON
        .readTree(Shell.inProcess(Map.of(), log, "doctor", "--from", "-", "-o", "json").out())
        .get("findings")
        .valueStream()
        .filter(finding -> finding.get("level").asText().equals("problem"))
        .map(finding -> finding.get("check").asText())
        .toList();
  }

  /**
   * Pairs that are linked, or at most this far apart, must use P2P, and all others shared memory.
   */
  private void assertPaths(
      NodeTopology machine, Map<String, String> variables, boolean links, PciePath farthest)
      throws IOException {
    try (NcclJob job = run(machine, Math.min(4, machine.gpus().size()), variables)) {
      assertThat(job.hasStarted()).as(job.log()).isTrue();
      assertThat(job.transports())
          .isNotEmpty()
          .allSatisfy(
              (pair, transport) ->
                  assertThat(transport)
                      .as("%s", pair)
                      .isEqualTo(
                          (machine.linked(pair)
                                  ? links
                                  : farthest != null
                                      && machine.paths().get(pair).compareTo(farthest) <= 0)
                              ? "P2P"
                              : "SHM"));
      assertThat(problems(job.log())).isEmpty();
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          hgx-h100            | {}                                 | nvlink         | true  |
          gb200-rack-a        | {}                                 | nvlink         | true  |
          hgx-h100            | {mode: ForceOff}                   | no-p2p         | false |
          rtx3090-bridged     | {}                                 | nvlink         | true  |
          rtx3090-two-bridges | {}                                 | nvlink-partial | true  |
          rtx4090-pair        | {}                                 | no-p2p         | false |
          l40s-quad           | {}                                 | no-p2p         | false |
          l40s-quad           | {pcieP2P: Reported}                | pcie-p2p       | true  | PXB
          l40s-quad           | {pcieP2P: Reported, p2pLevel: SYS} | pcie-p2p       | true  | SYS
          """)
  void aPodTakesThePathsOfItsProfile(
      String sample, String policy, String profile, boolean links, PciePath farthest)
      throws IOException {
    NodeTopology machine = SampleObjects.topology(sample);
    StartedContainer pod = podOn(sample, policy, Math.min(4, machine.gpus().size()));

    assertThat(pod.profile()).isEqualTo(profile);
    assertPaths(machine, pod.env(), links, farthest);
  }

  /** NCCL's level PHB also covers the path that nvidia-smi calls NODE. */
  @ParameterizedTest
  @CsvSource({"OFF,", "NVL,", "NVB,", "PIX,PIX", "PXB,PXB", "PHB,NODE", "SYS,SYS", "DEFAULT,PXB"})
  void aProbeCandidateTakesThePathsOfItsLevel(NcclSetting.P2p level, PciePath farthest)
      throws IOException {
    assertPaths(
        SampleObjects.topology("l40s-quad"),
        new NcclSetting(level, level == NcclSetting.P2p.OFF, false).variables(Vendor.NVIDIA),
        true,
        farthest);
  }

  @Test
  void theVariablesThatMayBeEmptyChangeNothing() throws IOException {
    Function<String, List<String>> choices =
        log ->
            Pattern.compile(
                    "NCCL INFO (Channel .*|Trees .*|Using network .*|Bootstrap ?: Using .*|\\d+"
                        + " coll channels.*)")
                .matcher(log)
                .results()
                .map(line -> line.group(1))
                .sorted()
                .toList();
    var unset = new HashMap<String, String>();
    unset.put("NCCL_SOCKET_IFNAME", null);
    try (NcclJob without = run(BRIDGED, 2, unset);
        NcclJob empty =
            run(
                BRIDGED,
                2,
                Variables.HARMLESS_WHEN_EMPTY.stream().collect(toMap(name -> name, _ -> "")))) {
      assertThat(empty.hasStarted()).as(empty.log()).isTrue();
      assertThat(choices.apply(empty.log())).isNotEmpty().isEqualTo(choices.apply(without.log()));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"NCCL_NET", "NCCL_COMM_ID", "NCCL_GRAPH_FILE"})
  void theseStopNcclWhenTheyAreEmpty(String name) throws IOException {
    assertThat(Variables.mayBeEmpty(name)).isFalse();
    try (NcclJob job = run(BRIDGED, 2, Map.of(name, ""))) {
      assertThat(job.hasStarted()).isFalse();
    }
  }

  @ParameterizedTest
  @CsvSource({"rtx3090-bridged, Socket, Tree", "rtx4090-pair, , Ring"})
  void aPoolsVariableArrivesInsideItAndTheImagesOwnFileStillCountsOutside(
      String sample, String network, String algorithm) throws IOException {
    StartedContainer pod =
        podOn(
            sample,
            "{nodePools: [{name: linked, nodeSelector: {matchLabels: {gputopo.dev/nvlink: full}},"
                + " env: {NCCL_NET: Socket, NCCL_ALGO: Tree}}]}",
            2);
    Files.writeString(directory.resolve(".nccl.conf"), "NCCL_ALGO=Ring\n");
    var variables = new HashMap<>(pod.env());
    variables.put("HOME", directory.toString());
    variables.keySet().removeAll(List.of("NCCL_NET", "NCCL_ALGO"));
    Path file =
        Files.writeString(
            directory.resolve("nccl.conf"),
            Stream.of("NCCL_NET", "NCCL_ALGO")
                .filter(pod.env()::containsKey)
                .map(name -> name + "=" + pod.env().get(name) + "\n")
                .collect(joining()));
    variables.computeIfPresent(
        "NCCL_CONF_FILE", (_, path) -> path.isEmpty() ? "" : file.toString());

    assertThat(pod.env().get("NCCL_NET")).isEqualTo(network);
    try (NcclJob job = run(SampleObjects.topology(sample), 2, variables)) {
      assertThat(job.hasStarted()).as(job.log()).isTrue();
      assertThat(job.log().contains("NCCL_ALGO set by environment to Tree"))
          .isEqualTo(algorithm.equals("Tree"));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "NCCL_SOCKET_IFNAME, nowhere0, no-such-interface",
    "FAKE_GPU, 0, duplicate-gpu",
    "NCCL_NET, IB, forced-network",
    "NCCL_ALGO, Fastest, forced-algorithm",
    "NCCL_GRAPH_FILE, /nowhere.xml, topology-file"
  })
  void doctorNamesAFailureThatWasProvoked(String name, String value, String check)
      throws IOException {
    try (NcclJob job = run(BRIDGED, 2, Map.of(name, value))) {
      assertThat(problems(job.log())).as(job.log()).startsWith(check);
    }
  }

  @Test
  void doctorNamesAnAlgorithmThatCannotRun() throws IOException {
    try (NcclJob job = run(BRIDGED, 2, Map.of("NCCL_ALGO", "NVLS"))) {
      job.rank(0).outputWriter(UTF_8).append("a\n").flush();
      job.rank(0).onExit().join();

      assertThat(problems(job.log())).as(job.log()).startsWith("forced-algorithm");
    }
  }
}
