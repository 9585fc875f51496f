package dev.gputopo.e2e.kubelet;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.e2e.support.NetworkNodes;
import dev.gputopo.e2e.support.Shell;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * {@code probe network} as processes in separate network namespaces. It needs root, as a kubelet
 * does.
 */
@Tag("kubelet")
class NetworkNamespacesTest {
  @Test
  void findsTheSlowNode(@TempDir Path directory) throws IOException {
    List<FakeHost> nodes =
        NetworkNodes.of(directory, "net-rate 20", "net-rate 20", "net-rate 5", "net-rate 20");
    Stream<String> scripts =
        IntStream.range(0, nodes.size())
            .mapToObj(
                rank ->
                    "env %s NCCL_SOCKET_IFNAME=eth0 %s %s >%s/out-%d; echo exit $?"
                        .formatted(
                            nodes.get(rank).launcherEnvironment().entrySet().stream()
                                .map(variable -> "'" + variable + "'")
                                .collect(joining(" ")),
                            Shell.GPUTOPO,
                            String.join(
                                " ", NetworkNodes.arguments(nodes, rank, "10.77.0.1:29777", "")),
                            directory,
                            rank));
    Shell.run(Map.of(), "", Shell.GPUTOPO, "--version").succeeded();

    Shell all =
        Shell.run(
                Map.of(),
                "",
                Stream.concat(Stream.of("e2e/src/test/sh/namespaces"), scripts)
                    .toArray(String[]::new))
            .succeeded();

    assertThat(all.out()).as(all.err()).isEqualTo("exit 1\n".repeat(4));
    assertThat(all.err()).contains("round 1: 2 pairs", "round 2: 2 pairs", "all 3 good nodes");
    assertThat(directory.resolve("out-0"))
        .content()
        .containsOnlyOnce("problem ")
        .contains("n2: it is bad with every partner", "Transport: NET/Socket")
        .endsWith("Result: slow\n");
  }
}
