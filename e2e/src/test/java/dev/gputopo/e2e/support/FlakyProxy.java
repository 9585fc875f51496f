package dev.gputopo.e2e.support;

import dev.gputopo.cli.cluster.Kubeconfig;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Forwards TCP on loopback to an API server, and can cut, stall or delay the connections. */
public final class FlakyProxy implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 256, InetAddress.getLoopbackAddress());
  private final Set<Socket> open = ConcurrentHashMap.newKeySet();
  private final Set<Socket> stalled = ConcurrentHashMap.newKeySet();

  private final int target;
  private volatile boolean cut;
  private volatile Duration latency = Duration.ZERO;

  /** Leads through this proxy. */
  public final Path kubeconfig;

  /** Forwards to the API server of this kubeconfig, and writes another one beside it. */
  public FlakyProxy(Path direct) throws IOException {
    target = URI.create(Kubeconfig.load(direct).getMasterUrl()).getPort();
    kubeconfig =
        Files.writeString(
            direct.resolveSibling("through-" + listener.getLocalPort()),
            Files.readString(direct)
                .replace("127.0.0.1:" + target, "127.0.0.1:" + listener.getLocalPort()));
    Thread.ofVirtual().start(this::accept);
  }

  /** Closes every connection, and each new one until mended. */
  public void cut() {
    cut = true;
    open.forEach(this::drop);
  }

  /** Holds back all that passes, in each direction. */
  public void delay(Duration each) {
    latency = each;
  }

  public void mend() {
    cut = false;
  }

  /** The open connections stay open and pass nothing ever again, as when a NAT forgets them. */
  public void stall() {
    stalled.addAll(open);
  }

  @Override
  public void close() throws IOException {
    listener.close();
    cut();
  }

  private void accept() {
    while (!listener.isClosed()) {
      try {
        Socket near = listener.accept();
        open.add(near);
        Thread.ofVirtual().start(() -> connect(near));
      } catch (IOException e) {
        return;
      }
    }
  }

  private void connect(Socket near) {
    if (cut) {

      drop(near);
      return;
    }
    try {
      var far = new Socket(InetAddress.getLoopbackAddress(), target);
      open.add(far);
      Thread.ofVirtual().start(() -> copy(far, near));
      copy(near, far);
    } catch (IOException e) {
      drop(near);
    }
  }

  private void copy(Socket from, Socket to) {
    var buffer = new byte[16 << 10];
    try {
      to.setTcpNoDelay(true);
      for (int count = from.getInputStream().read(buffer);
          count >= 0;
          count = from.getInputStream().read(buffer)) {
        Thread.sleep(latency);
        if (!stalled.contains(from)) {
          to.getOutputStream().write(buffer, 0, count);
        }
      }
    } catch (IOException | InterruptedException expected) {
      // Either end has gone.
    }
    if (!stalled.contains(to)) {
      drop(to);
    }
    drop(from);
  }

  private void drop(Socket socket) {
    open.remove(socket);
    try {
      socket.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
