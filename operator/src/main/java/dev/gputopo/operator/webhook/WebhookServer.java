package dev.gputopo.operator.webhook;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import org.eclipse.jetty.io.ArrayByteBufferPool;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.SslConnectionFactory;
import org.eclipse.jetty.server.handler.GracefulHandler;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The webhook's HTTPS server. It is Jetty, because the JDK's server waits for a reverse DNS look-up
 * on each new connection.
 */
public final class WebhookServer implements AutoCloseable {
  public static final String ADMIT_PATH = "/admit";
  public static final String HEALTH_PATH = "/healthz";

  /** The API server accepts objects of up to 3 MiB. */
  public static final int MAX_BODY_BYTES = 8 << 20;

  private static final Logger LOG = LoggerFactory.getLogger(WebhookServer.class);
  private static final int MAX_CONNECTIONS = 2048;
  private static final int MAX_POOLED_BYTES = 2 << 20;

  private final Server server;
  private final WebhookHandler handler;

  /**
   * Opens the port. The server answers once it is started.
   *
   * @param whyNotTuning while it gives a reason, reviews are refused, and the API server admits the
   *     pods unchanged
   */
  public WebhookServer(
      InetSocketAddress address,
      SSLContext tls,
      AdmissionHandler admission,
      Supplier<Optional<String>> whyNotTuning) {
    handler = new WebhookHandler(admission, whyNotTuning);
    var threads = new QueuedThreadPool(8, 2);
    threads.setName("webhook");
    threads.setDaemon(true);
    threads.setReservedThreads(0);
    // Each request blocks a virtual thread, so slow clients cannot use up a pool.
    threads.setVirtualThreadsExecutor(Executors.newVirtualThreadPerTaskExecutor());
    server =
        new Server(
            threads,
            null,
            new ArrayByteBufferPool(0, -1, -1, -1, MAX_POOLED_BYTES, MAX_POOLED_BYTES));
    ServerConnector connector = connector(server, tls);
    connector.setHost(address.getHostString());
    connector.setPort(address.getPort());
    server.addConnector(connector);
    server.addBean(new NetworkConnectionLimit(MAX_CONNECTIONS, server));
    server.setHandler(new GracefulHandler(handler));
    server.setStopTimeout(1000);
    try {
      connector.open();
    } catch (IOException e) {
      throw new UncheckedIOException(
          "cannot listen on %s:%d: %s"
              .formatted(
                  address.getHostString(),
                  address.getPort(),
                  (e.getCause() == null ? e : e.getCause()).getMessage()),
          e);
    }
  }

  public void start() {
    try {
      server.start();
    } catch (Exception e) {
      throw new IllegalStateException("cannot start the webhook server", e);
    }
  }

  public boolean isRunning() {
    return server.isRunning();
  }

  /**
   * Closes each connection after its next call. Otherwise the API server would keep its connection
   * to this replica.
   */
  public void endConnectionsAfterEachCall() {
    handler.endConnectionsAfterEachCall();
  }

  @Override
  public void close() {
    try {
      server.stop();
    } catch (Exception e) {
      LOG.debug("calls were still running when the webhook server stopped", e);
    }
  }

  private static ServerConnector connector(Server server, SSLContext tls) {
    var http = new HttpConfiguration();
    http.setSendServerVersion(false);
    http.setSendDateHeader(false);
    http.setHeaderCacheSize(0);
    var ssl = new SslContextFactory.Server();
    ssl.setSslContext(tls);
    var encrypted = new SslConnectionFactory(ssl, "http/1.1");
    // Jetty's SecureRequestCustomizer would only check the Host header against the certificate.
    encrypted.setEnsureSecureRequestCustomizer(false);
    var connector = new ServerConnector(server, 0, 1, encrypted, new HttpConnectionFactory(http));
    connector.setAcceptQueueSize(512);
    connector.setIdleTimeout(WebhookHandler.REQUEST_TIMEOUT.toMillis());
    connector.setShutdownIdleTimeout(50);
    return connector;
  }
}
