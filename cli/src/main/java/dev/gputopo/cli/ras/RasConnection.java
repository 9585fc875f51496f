package dev.gputopo.cli.ras;

import io.fabric8.kubernetes.client.PortForward;
import io.fabric8.kubernetes.client.dsl.PodResource;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.util.Optional;
import java.util.function.Supplier;

/** One connection to a rank's RAS service. Closing it ends a read that blocks. */
public record RasConnection(
    InputStream in, OutputStream out, Closeable resources, Supplier<Optional<Throwable>> failure)
    implements Closeable {
  private static final int CONNECT_MILLIS = 3000;

  /**
   * Opens a new connection on each call. Where ranks share a port, successive connections may reach
   * different ranks.
   */
  public interface Dialer {
    RasConnection dial() throws IOException;
  }

  public static Dialer to(InetSocketAddress address) {
    return () -> {
      var socket = new Socket(Proxy.NO_PROXY);
      try {
        socket.connect(
            new InetSocketAddress(address.getHostString(), address.getPort()), CONNECT_MILLIS);
      } catch (IOException e) {
        socket.close();
        throw e;
      }
      return new RasConnection(
          socket.getInputStream(), socket.getOutputStream(), socket, Optional::empty);
    };
  }

  /**
   * Returns a dialer that port-forwards to the pod. It uses pipes, so that no local port gives
   * access to the job.
   */
  public static Dialer to(PodResource pod, int port) {
    return () -> {
      Pipe up = Pipe.open();
      Pipe down = Pipe.open();
      PortForward forward = pod.portForward(port, up.source(), down.sink());
      return new RasConnection(
          Channels.newInputStream(down.source()),
          Channels.newOutputStream(up.sink()),
          () -> {
            try (forward;
                var _ = down.source();
                var _ = up.sink()) {
              down.sink().close();
            }
          },
          () -> forward.getServerThrowables().stream().findFirst());
    };
  }

  @Override
  public void close() throws IOException {
    resources.close();
  }
}
