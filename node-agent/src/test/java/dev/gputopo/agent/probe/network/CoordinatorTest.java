package dev.gputopo.agent.probe.network;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gputopo.agent.probe.nccl.NodeRanks;
import dev.gputopo.agent.probe.nccl.Timeouts;
import dev.gputopo.core.network.NetworkNode;
import dev.gputopo.core.network.PairResults;
import dev.gputopo.core.probe.Verdict;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Node 0 and the other nodes over real sockets. Their ranks are scripted. */
@Tag("slow")
class CoordinatorTest {
  private static final String ID = "ab".repeat(128);
  private static final Worker.Ranks SOUND =
      (task, peers) -> {
        try {
          assertThat(peers.shareId(Optional.of(ID).filter(_ -> task.firstRank() == 0)))
              .isEqualTo(ID);
          return new NodeRanks.Result("", false, "NET/IB", 1_000_000);
        } catch (CancellationException e) {
          return new NodeRanks.Result("it was called off", false, "", 0);
        }
      };

  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<Future<Verdict>> others = new ArrayList<>();
  private Rendezvous rendezvous;
  private Coordinator coordinator;

  private void listen(int nodes, int startSeconds) throws IOException {
    int port;
    try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    rendezvous =
        new Rendezvous(
            InetSocketAddress.createUnresolved("127.0.0.1", port),
            nodes,
            "secret",
            new Timeouts(Duration.ofSeconds(1), Duration.ofSeconds(startSeconds)));
    coordinator = new Coordinator(rendezvous, _ -> {});
    coordinator.startOwnWorker(node(0), SOUND);
  }

  @AfterEach
  void stop() throws IOException {
    coordinator.close();
    threads.shutdownNow();
  }

  private static NetworkNode node(int rank) {
    return new NetworkNode("n" + rank, 8, "H100", "", true, 400);
  }

  private void join(int rank, Worker.Ranks ranks) {
    others.add(threads.submit(() -> Worker.run(rendezvous, rank, node(rank), ranks)));
  }

  private Socket call(String text) throws IOException {
    var socket = new Socket(InetAddress.getLoopbackAddress(), rendezvous.address().getPort());
    socket.getOutputStream().write(text.getBytes(UTF_8));
    return socket;
  }

  @Test
  void manyNodesTakeTwoRoundsAndOneRunOverAll() throws Exception {
    listen(100, 60);
    IntStream.range(1, 100).forEach(rank -> join(rank, SOUND));

    Coordinator.Outcome outcome = coordinator.run(Optional.empty());
    coordinator.finish(Verdict.VERIFIED);

    assertThat(outcome.pairs().runs())
        .hasSize(100)
        .allMatch(run -> run.round() <= 2 && run.gbytes() == 503.316);
    assertThat(outcome.together().orElseThrow().nodes()).hasSize(100);
    assertThat(others.getLast().get()).isEqualTo(Verdict.VERIFIED);
  }

  @Test
  void aNodeThatNeverJoinsDiesFreezesOrCannotRunIsNamedAndItsPartnersAreNot() throws Exception {
    listen(9, 3);
    Stream.of(2, 4, 6, 8).forEach(rank -> join(rank, SOUND));
    join(
        1,
        (_, _) -> {
          throw new InterruptedException();
        });
    Worker.excuse(rendezvous, 5, "n5", "libnccl.so.2 was not found");
    try (var frozen = new Connection(call(""), Duration.ZERO)) {
      frozen.write(new Message.Hello("secret", 9, 3, node(3), ""));

      Coordinator.Outcome outcome = coordinator.run(Optional.empty());

      assertThat(outcome.absences())
          .containsExactly(
              new Coordinator.Absence(1, "it has ended", false),
              new Coordinator.Absence(3, "it has been silent for 5 s", false),
              new Coordinator.Absence(5, "libnccl.so.2 was not found", true),
              new Coordinator.Absence(7, "it did not join within 3 s", false));
      assertThat(outcome.pairs().suspects()).isEmpty();
      assertThat(outcome.together().orElseThrow().nodes()).containsExactly(0, 2, 4, 6, 8);
    }
  }

  @Test
  void aNodeThatIsDroppedIsToldWhy() throws Exception {
    listen(2, 60);
    join(1, (_, _) -> new NodeRanks.Result("it ran out of memory", true, "", 0));

    coordinator.run(Optional.empty());

    assertThatThrownBy(others.getFirst()::get).hasMessageContaining("it ran out of memory");
  }

  @Test
  void aNodeThatHangsGetsAWholeTimeOutOnlyOnce() throws Exception {
    listen(6, 60);
    var limits = new ArrayList<Integer>();
    Stream.of(1, 2, 4, 5).forEach(rank -> join(rank, SOUND));
    join(
        3,
        (task, _) -> {
          limits.add(task.limitSeconds());
          return new NodeRanks.Result("the all-reduce hung", false, "", 0);
        });

    PairResults results = coordinator.run(Optional.empty()).pairs();

    assertThat(results.suspects())
        .singleElement()
        .matches(suspect -> suspect.node() == 3 && results.isBad(suspect));
    assertThat(limits).hasSize(4).filteredOn(limit -> limit > 60).hasSize(1);
  }

  @Test
  void strangersAndMalformedMessagesChangeNothing() throws Exception {
    listen(2, 60);
    for (String text :
        List.of(
            "GET / HTTP/1.1\r\n\r\n",
            "null\n",
            "{\"@type\": \"java.io.File\"}\n",
            "{\"@type\": \"Hello\"}\n",
            "[".repeat(Connection.MAX_LINE_BYTES + 1))) {
      try (Socket stranger = call(text)) {
        assertThat(stranger.getInputStream().read()).isNegative();
      }
    }
    assertThatThrownBy(
            () ->
                Worker.run(
                    new Rendezvous(rendezvous.address(), 2, "guess", rendezvous.timeouts()),
                    1,
                    node(1),
                    SOUND))
        .hasMessageContaining("GPUTOPO_PROBE_TOKEN differs");
    assertThatThrownBy(
            () ->
                Worker.run(
                    new Rendezvous(rendezvous.address(), 3, "secret", rendezvous.timeouts()),
                    1,
                    node(1),
                    SOUND))
        .hasMessageContaining("node 0 has --nodes 2");
    join(1, SOUND);

    try (Socket _ = call("silence")) {
      assertThat(coordinator.run(Optional.empty()).together())
          .hasValueSatisfying(run -> assertThat(run.failed()).isFalse());
    }
  }
}
