package dev.gputopo.core.network;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.Machines;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.NodeTopology;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NetworkNodeTest {
  @ParameterizedTest
  @CsvSource({"8, 400", "2, 100"})
  void theLineRateIsThatOfOnePortForEachGpu(int gpus, double gbytes) {
    NodeTopology sample = Machines.sample("hgx-h100");
    String ports =
        sample.nics().stream()
            .map(
                nic ->
                    "CA '%s'\n\tPort 1:\n\t\tState: Active\n\t\tPhysical state: LinkUp\n\t\tRate: 400\n\t\tLink layer: InfiniBand\n"
                        .formatted(nic.name()))
            .collect(joining());
    NodeTopology machine =
        Capture.of(
                "",
                List.of(
                    TextFile.read(Machines.ROOT.resolve("samples/hgx-h100.txt")),
                    new TextFile("ibstat", ports)))
            .topology();

    assertThat(NetworkNode.of("n", machine, IntStream.range(0, gpus).boxed().toList(), true))
        .extracting(NetworkNode::rdma, NetworkNode::lineGbytes, NetworkNode::clique)
        .containsExactly(true, gbytes, "");
    assertThat(NetworkNode.of("n", Machines.sample("rtx4090-pair"), List.of(0, 1), true).rdma())
        .isFalse();
  }

  @Test
  void aCliqueCountsOnlyWhereMultiNodeNvlinkIsLeftOn() {
    assertThat(NetworkNode.of("n", Machines.sample("gb200-rack-a"), List.of(0, 1), true).clique())
        .isNotEmpty();
    assertThat(NetworkNode.of("n", Machines.sample("gb200-rack-a"), List.of(0, 1), false).clique())
        .isEmpty();
  }
}
