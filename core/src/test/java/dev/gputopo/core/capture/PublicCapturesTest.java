package dev.gputopo.core.capture;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gputopo.core.Machines;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Other people's captures, which are not in the repository: run where they lie beside it. */
class PublicCapturesTest {
  private static final Path CAPTURES = Machines.ROOT.resolve("../shared/captures");
  private static final ObjectMapper JSON = new ObjectMapper();

  @TestFactory
  List<DynamicTest> eachGivesItsExpectedValues() throws IOException {
    if (!Files.isDirectory(CAPTURES)) {
      return List.of();
    }
    try (Stream<Path> machines = Files.list(CAPTURES)) {
      return machines
          .filter(
              dir -> Files.exists(dir.resolve("topo.txt")) || Files.exists(dir.resolve("p2p.txt")))
          .map(dir -> dynamicTest(dir.getFileName().toString(), () -> check(dir)))
          .toList();
    }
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
    if (expected.has("p2p_pairs")) {
      assertThat(topology.p2p().pairs().filter(pair -> topology.p2p().get(pair) == P2pStatus.OK))
          .map(pair -> "[%d,%d]".formatted(pair.low(), pair.high()))
          .containsExactlyInAnyOrderElementsOf(
              expected.get("p2p_pairs").valueStream().map(JsonNode::toString).toList());
    }
  }
}
