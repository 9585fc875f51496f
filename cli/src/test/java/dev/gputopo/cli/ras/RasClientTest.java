package dev.gputopo.cli.ras;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.diagnosis.read.ras.RasReport;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.view.OfflineClusterView;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RasClientTest {
  private static final String HANDSHAKE = "SERVER PROTOCOL 2\nERROR: Invalid event group 'x'\nOK\n";

  private final ByteArrayOutputStream sent = new ByteArrayOutputStream();

  private RasConnection.Dialer answering(String reply) {
    return () ->
        new RasConnection(
            new ByteArrayInputStream(reply.getBytes(UTF_8)), sent, () -> {}, Optional::empty);
  }

  private static String report(int size) {
    return "{\"nccl_version\": \"2.32.3\", \"communicators\": [{\"hash\": \"0x1\", \"size\": %d}]}"
        .formatted(size);
  }

  @Test
  void sendsOnlyQuestions() throws Exception {
    new RasClient(List.of(answering(HANDSHAKE + report(2))), false, _ -> true).sample();

    assertThat(sent.toString(UTF_8))
        .isEqualTo("CLIENT PROTOCOL 2\nMONITOR x\nSET FORMAT json\nSTATUS\n");
  }

  @Test
  void passesOverAnotherJobAndAnotherProgram() throws Exception {
    var client =
        new RasClient(
            List.of(
                answering("HTTP/1.1 400\n"),
                answering(HANDSHAKE + report(8)),
                answering(HANDSHAKE + report(2))),
            false,
            report -> report.communicators().getFirst().size() == 2);

    assertThat(client.sample().communicators().getFirst().size()).isEqualTo(2);
  }

  @Test
  void refusesAReportPastTheLimit() {
    var client =
        new RasClient(
            List.of(answering(HANDSHAKE + " ".repeat(RasReport.MAX_CHARS + 1))), false, _ -> true);

    assertThatThrownBy(client::sample).hasMessageContaining("limit of 32 MiB");
  }

  /** The job has two pods with two GPUs each, on the hosts 10.0.0.1 and 10.0.0.2. */
  @ParameterizedTest
  @CsvSource({
    "1 1 2 2, true",
    "7 7 8 8, true",
    "1 1 3 3, false",
    "1, false",
    "1 1 1 1 2 2 2 2, false"
  })
  void onTheHostsNetworkAReportMustFitTheJob(String hosts, boolean fits) throws IOException {
    var pods = new ArrayList<RankFacts>();
    for (int host = 1; host <= 2; host++) {
      JsonNode pod =
          new YAMLMapper()
              .readTree(
                  "{spec: {hostNetwork: true, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 2}}}]}, status: {podIP: 10.0.0.%d}}"
                      .formatted(host));
      pods.add(
          RankFacts.ofManifest(
              (ObjectNode) pod,
              "default",
              new OfflineClusterView(List.of(), NodeInfo.absent("none")),
              Optional.empty()));
    }
    List<RasReport.Member> members =
        Stream.of(hosts.split(" ", -1))
            .map(
                host ->
                    new RasReport.Member(
                        0,
                        new RasReport.RankProcess("10.0.0." + host, 1),
                        "0",
                        RasReport.State.RUNNING,
                        Map.of()))
            .toList();

    assertThat(
            RasSampler.fits(
                new RasReport(List.of(new RasReport.Communicator("1", members.size(), members))),
                pods,
                pods))
        .isEqualTo(fits);
  }
}
