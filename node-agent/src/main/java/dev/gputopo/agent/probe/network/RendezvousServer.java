package dev.gputopo.agent.probe.network;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Listens on node 0, admits the callers that hold the token, and passes on what they send. */
final class RendezvousServer implements AutoCloseable {
  /** A node's message. If the message is null, the node is gone and {@code loss} says why. */
  record Event(int rank, @Nullable Message message, String loss) {}

  private final Rendezvous rendezvous;
  private final ServerSocket server = new ServerSocket();
  private final Map<Integer, Connection> members = new ConcurrentHashMap<>();
  private final BlockingQueue<Event> events = new ArrayBlockingQueue<>(Rendezvous.MAX_NODES);
  private final Semaphore strangers = new Semaphore(Rendezvous.MAX_NODES);
  private volatile boolean hasBegun;

  /**
   * Listens on every interface, as a Service's address belongs to no interface. If the given
   * address is loopback, it listens only there.
   */
  RendezvousServer(Rendezvous rendezvous) throws IOException {
    this.rendezvous = rendezvous;
    InetSocketAddress given = rendezvous.resolved();
    server.setReuseAddress(true);
    server.bind(
        !given.isUnresolved() && given.getAddress().isLoopbackAddress()
            ? given
            : new InetSocketAddress(given.getPort()),
        Rendezvous.MAX_NODES);
    Thread.ofVirtual().start(this::accept);
  }

  /** Returns the address at which node 0's own worker reaches this server. */
  InetSocketAddress ownAddress() {
    return new InetSocketAddress(
        server.getInetAddress().isAnyLocalAddress()
            ? InetAddress.getLoopbackAddress()
            : server.getInetAddress(),
        server.getLocalPort());
  }

  void refuseLatecomers() {
    hasBegun = true;
  }

  Optional<Event> poll(long nanos) throws InterruptedException {
    return Optional.ofNullable(events.poll(nanos, TimeUnit.NANOSECONDS));
  }

  void send(int rank, Message message) {
    requireNonNull(members.get(rank)).send(message);
  }

  /** Tells the node why it is out of the test, and closes its connection. */
  void drop(int rank, String why) {
    Optional.ofNullable(members.get(rank))
        .ifPresent(member -> member.sendAndClose(new Message.Refused(why)));
  }

  @Override
  public void close() throws IOException {
    server.close();
    members.values().forEach(Connection::close);
  }

  private void accept() {
    while (!server.isClosed()) {
      try {
        strangers.acquireUninterruptibly();
        Socket socket = server.accept();
        Thread.ofVirtual().start(() -> serve(socket));
      } catch (IOException e) {
        // Either the test is over, or this process has run out of file handles for a moment.
        strangers.release();
        LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
      }
    }
  }

  private void serve(Socket socket) {
    try (socket) {
      Connection caller;
      Message.@Nullable Hello hello;
      try {
        caller = new Connection(socket, rendezvous.timeouts().step());
        hello = admit(caller);
      } finally {
        strangers.release();
      }
      if (hello != null) {
        caller.keepAlive();
        listen(hello, caller);
      }
    } catch (IOException | InterruptedException e) {
      // A caller that never identified itself is not part of the test, so nothing is reported.
    }
  }

  private Message.@Nullable Hello admit(Connection caller) throws IOException {
    String refusal;
    if (!(caller.read() instanceof Message.Hello hello)
        || !MessageDigest.isEqual(
            hello.token().getBytes(UTF_8), rendezvous.token().getBytes(UTF_8))) {
      refusal = Rendezvous.TOKEN_VARIABLE + " differs from node 0's";
    } else if (hello.nodes() != rendezvous.nodes()
        || hello.rank() < 0
        || hello.rank() >= hello.nodes()) {
      refusal = "node 0 has --nodes " + rendezvous.nodes();
    } else if (hasBegun) {
      refusal = "the test has begun without this node";
    } else if (members.putIfAbsent(hello.rank(), caller) != null) {
      refusal = "another node has --node-rank " + hello.rank();
    } else {
      return hello;
    }
    caller.write(new Message.Refused(refusal));
    return null;
  }

  private void listen(Message.Hello hello, Connection member) throws InterruptedException {
    try {
      for (Message message = hello; ; message = member.read()) {
        if (!(message instanceof Message.Ping)) {
          events.put(new Event(hello.rank(), message, ""));
        }
      }
    } catch (IOException e) {
      events.put(new Event(hello.rank(), null, "it " + e.getMessage()));
    }
  }
}
