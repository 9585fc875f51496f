package dev.gputopo.core.capture;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gputopo.core.Machines;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.topology.Fabric;
import dev.gputopo.core.topology.FabricMember;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Nvlinks;
import dev.gputopo.core.topology.P2pStatus;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Other people's captures, which are not in the repository: run where they lie beside it. */
class PublicCapturesTest {
  private static final Path CAPTURES = Machines.ROOT.resolve("../shared/captures");
  private static final ObjectMapper JSON = new ObjectMapper();

  @TestFactory
  List<DynamicTest> eachGivesItsExpectedValues() throws IOException {
    assumeThat(CAPTURES).isDirectory();
    try (Stream<Path> machines = Files.list(CAPTURES)) {
      return machines
          .filter(Files::isDirectory)
          .map(dir -> dynamicTest(dir.getFileName().toString(), () -> check(dir)))
          .toList();
    }
  }

  private static void checkLinks(Gpu gpu, JsonNode expected) {
    Optional<Nvlinks> links = Optional.ofNullable(gpu.nvlinks());
    assertThat(links.map(Nvlinks::active).orElse(null))
        .isEqualTo(expected.get("active").numberValue());
    assertThat(links.map(Nvlinks::gbytesPerLink).orElse(null))
        .isEqualTo(expected.get("gb_per_s_per_link").numberValue());
    assertThat(gpu.nvlinkGbytes())
        .isEqualTo(
            expected.get("gb_per_s_total").isNull()
                ? null
                : expected.get("gb_per_s_total").asDouble());
  }

  private static void checkFabric(NodeTopology topology, JsonNode expected) {
    String uuid = expected.get("cluster_uuid").asText("0");
    for (Gpu gpu : topology.gpus()) {
      FabricMember member = gpu.fabric();
      if (expected.get("state").isNull()) {
        assertThat(member).isNull();
      } else {
        assertThat(member.state().text()).isEqualToIgnoringCase(expected.get("state").asText());
        assertThat(List.of(member.status(), member.clusterUuid(), member.cliqueId()))
            .containsExactly(
                expected.get("status").asText(), uuid, expected.get("clique_id").asLong());
      }
    }
    assertThat(topology.fabric())
        .isEqualTo(
            uuid.matches("[0-]+")
                ? null
                : new Fabric(Fabric.State.READY, uuid + "." + expected.get("clique_id")));
  }

  private static void check(Path machine) throws IOException {
    JsonNode expected = JSON.readTree(machine.resolve("expected.json").toFile());
    if (expected.has("refuse")) {
      assertThatThrownBy(() -> Capture.read(machine))
          .hasMessageMatching(".*line \\d+: .*truncated.*");
      return;
    }
    NodeTopology topology = Capture.read(machine).topology();
    assertThat(topology.gpus()).hasSize(expected.get("gpus").asInt());
    if (expected.has("nvlink")) {
      LinkGraph graph = topology.graph().orElseThrow();
      assertThat(topology.nics()).hasSize(expected.get("nics").asInt());
      assertThat(graph.coverage().text()).isEqualTo(expected.get("nvlink").asText());
      assertThat(JSON.writeValueAsString(graph.islands()))
          .isEqualTo(expected.get("islands").toString());
    }
    if (expected.has("xgmi")) {
      assertThat(NodeLabel.of(topology))
          .containsEntry("gputopo.dev/xgmi", expected.get("xgmi").asText());
      assertThat(JSON.writeValueAsString(topology.graph().orElseThrow().islands()))
          .isEqualTo(expected.get("islands").toString());
    }
    expected
        .path("links")
        .forEach(links -> checkLinks(topology.gpus().get(links.get("gpu").asInt()), links));
    if (expected.has("fabric")) {
      checkFabric(topology, expected.get("fabric"));
    }
    assertThat(topology.gpus()).noneMatch(Gpu::degraded);
    if (expected.has("p2p_pairs")) {
      assertThat(topology.p2p().pairs().filter(pair -> topology.p2p().get(pair) == P2pStatus.OK))
          .map(pair -> "[%d,%d]".formatted(pair.low(), pair.high()))
          .containsExactlyInAnyOrderElementsOf(
              expected.get("p2p_pairs").valueStream().map(JsonNode::toString).toList());
    }
  }
}
