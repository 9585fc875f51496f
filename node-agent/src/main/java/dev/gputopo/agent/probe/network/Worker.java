package dev.gputopo.agent.probe.network;

import dev.gputopo.agent.probe.nccl.NodeRanks;
import dev.gputopo.core.network.NetworkNode;
import dev.gputopo.core.probe.Verdict;
import dev.gputopo.core.text.Excerpt;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Proxy;
import java.net.Socket;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CancellationException;

/** One node's side of the test: it joins, and runs each all-reduce that node 0 gives it. */
public final class Worker implements NodeRanks.Peers {
  private static final Duration BETWEEN_TRIES = Duration.ofMillis(500);
  private static final int CONNECT_MILLIS = 5000;

  /** Runs this node's ranks. */
  public interface Ranks {
    NodeRanks.Result run(NodeRanks.Task task, NodeRanks.Peers peers) throws InterruptedException;
  }

  private final Connection connection;
  private final BlockingQueue<Message> received = new ArrayBlockingQueue<>(16);

  private Worker(Connection connection) {
    this.connection = connection;
  }

  /** Returns the verdict of the whole test. */
  public static Verdict run(Rendezvous rendezvous, int rank, NetworkNode node, Ranks ranks)
      throws InterruptedException {
    try (Connection connection = join(rendezvous, rank, node, "")) {
      return new Worker(connection).serve(ranks);
    }
  }

  /** Tells node 0 why this node cannot take part, so that node 0 need not wait for it. */
  public static void excuse(Rendezvous rendezvous, int rank, String name, String problem)
      throws InterruptedException {
    try {
      join(
              rendezvous,
              rank,
              NetworkNode.unknown(name),
              problem.substring(0, Math.min(problem.length(), 400)))
          .close();
    } catch (UncheckedIOException e) {
      // The caller reports the node's own problem, which matters more.
    }
  }

  private static Connection join(Rendezvous rendezvous, int rank, NetworkNode node, String problem)
      throws InterruptedException {
    long deadline =
        System.nanoTime()
            + (problem.isEmpty() ? rendezvous.timeouts().start() : rendezvous.timeouts().step())
                .toNanos();
    while (true) {
      var socket = new Socket(Proxy.NO_PROXY);
      try {
        socket.connect(rendezvous.resolved(), CONNECT_MILLIS);
        var connection = new Connection(socket, rendezvous.timeouts().step());
        connection.write(
            new Message.Hello(rendezvous.token(), rendezvous.nodes(), rank, node, problem));
        return connection;
      } catch (IOException e) {
        if (System.nanoTime() - deadline > 0) {
          throw new UncheckedIOException(
              "node 0 does not answer at %s (%s)"
                  .formatted(
                      rendezvous,
                      e instanceof UnknownHostException ? "no such host" : e.getMessage()),
              e);
        }
        Thread.sleep(BETWEEN_TRIES);
      }
    }
  }

  private Verdict serve(Ranks ranks) throws InterruptedException {
    connection.keepAlive();
    Thread.ofVirtual().start(this::listen);
    while (true) {
      switch (received.take()) {
        case Message.Start(NodeRanks.Task task) ->
            connection.send(new Message.Finished(ranks.run(task, this)));
        case Message.Done(Verdict verdict) -> {
          return verdict;
        }
        case Message.Refused(String why) ->
            throw new UncheckedIOException(
                "this node is out of the test: " + Excerpt.line(why), new IOException());
        // An ID or a cancellation that arrives after its run has ended is ignored.
        default -> {}
      }
    }
  }

  private void listen() {
    try {
      try {
        while (true) {
          Message message = connection.read();
          if (!(message instanceof Message.Ping)) {
            received.put(message);
          }
        }
      } catch (IOException e) {
        received.put(new Message.Refused("node 0 " + e.getMessage()));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  @Override
  public void checkStillWanted() {
    if (received.stream().anyMatch(message -> !(message instanceof Message.Id))) {
      throw new CancellationException();
    }
  }

  @Override
  public String shareId(Optional<String> id) throws InterruptedException {
    if (id.isPresent()) {
      connection.send(new Message.Id(id.get()));
      return id.get();
    }
    while (!(received.peek() instanceof Message.Id(String hex))) {
      checkStillWanted();
      Thread.sleep(10);
    }
    received.remove();
    return hex;
  }
}
