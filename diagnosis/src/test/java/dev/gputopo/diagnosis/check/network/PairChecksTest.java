package dev.gputopo.diagnosis.check.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.network.NetworkNode;
import dev.gputopo.core.network.NetworkRun;
import dev.gputopo.core.network.PairResults;
import dev.gputopo.diagnosis.Doctor;
import dev.gputopo.diagnosis.Logs;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PairChecksTest {
  /**
   * Takes "a b 23.5", with "Socket" or "wrong" after it. A rate of 0 is a run that printed no
   * result.
   */
  private static String log(String run) {
    String[] words = (run + " IB").split(" ", -1);
    return "#  Rank  0 Group  0 Pid 7 on %s device  0 [0x18] NVIDIA H100\n#  Rank  1 Group  0 Pid 7 on %s device  0 [0x18] NVIDIA H100\n%1$s:7:7 [0] NCCL INFO Using network %s\n"
            .formatted(words[0], words[1], words[3].replace("wrong", "IB"))
        + (words[2].equals("0")
            ? ""
            : "  1024 256 float sum -1 20.1 0.05 0.05 0 20.0 0.05 0.05 0\n  1073741824 268435456 float sum -1 45000 %1$s %1$s %2$d 45000 %1$s %1$s 0\n"
                .formatted(words[2], words[3].equals("wrong") ? 4 : 0));
  }

  private static List<String> findings(String runs) {
    return Logs.brief(
            Logs.findings(
                Stream.of(runs.split(", ", -1)).map(PairChecksTest::log).toArray(String[]::new)))
        .stream()
        .filter(one -> one.matches("\\w+ (bad-|node-|pair).*"))
        .toList();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a b 23.5, c d 23.1, b c 22.9, a d 23.3                      |
          a b 23.5, c d 11.0, b c 11.2, a d 23.3                      | problem bad-node c
          a b 23.5, c d 0, b c 0, a d 23.3                            | problem bad-node c
          a b 23.5, c d 23.0 wrong, b c 23.2 wrong, a d 23.3          | problem bad-node c
          a b 23.5, c d 20.0 Socket, b c 20.0 Socket, a d 23.3        | problem bad-node c
          a b 23.5, c d 23.1, b c 11.2, a d 23.3                      | problem bad-path the path between b and c
          a b 23.5, c d 23.1, b c 11.2, b c 23.0                      |
          a b 23.5, c d 11.0                                          | problem node-or-path
          a b 0, c d 0, b c 0                                         | problem pairs-fail
          """)
  void judgesPairwiseLogsOfNcclTests(String runs, String expected) {
    assertThat(findings(runs)).isEqualTo(Stream.ofNullable(expected).toList());
  }

  @Test
  void aLowMedianDoesNotMakeANodeSlow() {
    assertThat(findings("a b 23.5, a c 14.0, a d 14.0, a e 14.0, c d 23.5, d e 23.5"))
        .singleElement()
        .asString()
        .startsWith("problem bad-path");
  }

  @ParameterizedTest
  @CsvSource({
    "NET/IB, 370, '', ok pairs",
    "NET/IB, 195, '', problem below-line-rate",
    "NET/Socket, 3, '', problem pairs-on-sockets",
    "NET/IB, 370, rack, problem pairs-off-fabric",
    "P2P/MNNVL, 800, rack, ok pairs"
  })
  void aWholeFleetCanBeSlow(String transport, double gbytes, String clique, String expected) {
    List<NetworkNode> nodes =
        Stream.of("a", "b", "c", "d")
            .map(name -> new NetworkNode(name, 8, "H100", clique, true, 400))
            .toList();
    var doctor = new Doctor();

    PairChecks.report(
        new PairResults(
            nodes,
            IntStream.range(0, 4)
                .mapToObj(
                    node ->
                        new NetworkRun(
                            1, List.of(node, (node + 1) % 4), false, 1, "", transport, gbytes))
                .toList()),
        doctor.hits());

    assertThat(Logs.brief(doctor.diagnosis().findings())).containsExactly(expected);
    assertThat(doctor.diagnosis().notChecked())
        .anyMatch(one -> one.what().contains("do not load the spine"));
  }

  @ParameterizedTest
  @CsvSource({"180, the fault is in the NVLink fabric", "40, the fabric is not the cause"})
  void aRunWithoutMnnvlTellsTheFabricFromTheRest(double gbytes, String cause) {
    List<NetworkNode> nodes =
        Stream.of("a", "b", "c", "d")
            .map(name -> new NetworkNode(name, 4, "GB200", "rack", true, 200))
            .toList();
    var runs = new ArrayList<NetworkRun>();
    IntStream.range(0, 4)
        .forEach(
            node ->
                runs.add(
                    new NetworkRun(
                        1,
                        List.of(node, (node + 1) % 4),
                        false,
                        1,
                        "",
                        "P2P/MNNVL",
                        node < 2 ? 300 : 800)));
    runs.add(new NetworkRun(3, List.of(0, 1), true, 1, "", "NET/IB", gbytes));
    runs.add(new NetworkRun(3, List.of(2, 3), true, 1, "", "NET/IB", 180));
    var doctor = new Doctor();

    PairChecks.report(new PairResults(nodes, runs), doctor.hits());

    assertThat(doctor.diagnosis().findings())
        .singleElement()
        .matches(one -> one.subject().equals("b") && one.cause().endsWith(cause));
  }
}
