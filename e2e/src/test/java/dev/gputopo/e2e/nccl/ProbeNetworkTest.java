package dev.gputopo.e2e.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeLibrary;
import dev.gputopo.agent.fake.RealNccl;
import dev.gputopo.e2e.support.NetworkNodes;
import dev.gputopo.e2e.support.Shell;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The whole of {@code probe network}, with real ranks, over loopback. */
class ProbeNetworkTest {
  @TempDir Path directory;

  @ParameterizedTest
  @CsvSource({
    "net-fault corrupt, gave wrong values (1 of 262144)",
    "net-fault hang, the all-reduce hung for"
  })
  void namesTheNodeThatFailsWithEveryPartner(String fault, String cause) throws IOException {
    List<Shell> nodes =
        NetworkNodes.run(
            NetworkNodes.of(directory, "net-rate 20", fault, "net-rate 20"),
            "--timeout 10 -o json");

    assertThat(nodes.getFirst().findings()).containsExactly("problem bad-node n1");
    assertThat(nodes.getFirst().out()).contains(cause, "NET/Socket", "\"result\": \"broken\"");
    assertThat(nodes).allMatch(node -> node.code() == 1);
  }

  @Test
  void aNodeWithoutNcclSaysSoAndIsNamed() throws IOException {
    List<FakeHost> hosts = NetworkNodes.of(directory, "", "", "");
    hosts.getLast().library(FakeLibrary.NVML);

    List<Shell> nodes = NetworkNodes.run(hosts, "-o json");

    assertThat(nodes.getFirst().findings()).containsExactly("unchecked node-untested n2");
    assertThat(nodes).extracting(Shell::code).containsExactly(1, 1, 4);
  }

  /** The real library's kernels do nothing here, so a run that starts ends with wrong sums. */
  @ParameterizedTest
  @EnabledOnOs(architectures = "amd64")
  @CsvSource({
    "OLD, lo, Transport: NET/Socket",
    "NEWEST, lo, Transport: NET/Socket",
    "OLD, eth9, no socket interface found",
    "NEWEST, eth9, no socket interface found"
  })
  void theRealNcclStartsUnderTheCallersVariables(RealNccl nccl, String link, String expected) {
    List<FakeHost> hosts = NetworkNodes.of(directory, "", "");
    for (FakeHost host : hosts) {
      host.environment.putAll(nccl.on(host.scan().topology(), host.files.root()));
      host.environment.putAll(
          Map.of("NCCL_HOSTID", host.files.root().toString(), "NCCL_SOCKET_IFNAME", link));
    }

    Shell first = NetworkNodes.run(hosts, "--library " + nccl.library()).getFirst();

    assertThat(first.out().replaceAll("\\s+", " "))
        .as(first.err())
        .contains(expected, "with only two nodes it cannot tell")
        .matches(text -> text.contains("gave wrong values") == link.equals("lo"));
  }
}
