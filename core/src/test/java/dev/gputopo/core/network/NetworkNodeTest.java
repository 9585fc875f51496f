package dev.gputopo.core.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.Machines;
import dev.gputopo.core.topology.Nic;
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
    List<Nic> nics =
        sample.nics().stream()
            .map(
                nic ->
                    Nic.of(
                        nic.name(),
                        nic.paths(),
                        List.of(
                            new Nic.PortStatus(1, Nic.ACTIVE, Nic.LinkLayer.INFINIBAND, 400.0))))
            .toList();
    var machine =
        new NodeTopology(
            sample.vendor(),
            sample.gpus(),
            nics,
            sample.links(),
            sample.paths(),
            sample.p2p(),
            true,
            null,
            null,
            List.of(),
            false,
            List.of(),
            null);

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
