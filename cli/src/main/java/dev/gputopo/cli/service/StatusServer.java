package dev.gputopo.cli.service;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Serves {@code /healthz}, {@code /readyz} and {@code /metrics} over plain HTTP. It reads no
 * request body.
 */
public final class StatusServer implements AutoCloseable {
  private static final Pattern ADDRESS = Pattern.compile("(?:(.*):)?(\\d{1,5})");
  public static final int MAX_PORT = 65_535;
  private static final String TEXT = "text/plain; charset=utf-8";

  static {
    // The JDK's server takes these only as system properties.
    System.setProperty("sun.net.httpserver.maxReqTime", "10");
    System.setProperty("sun.net.httpserver.maxRspTime", "10");
    System.setProperty("jdk.httpserver.maxConnections", "256");
  }

  private final HttpServer server;
  private final ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
  private final Supplier<Optional<String>> whyNotAlive;
  private final Supplier<Optional<String>> whyNotReady;
  private final PrometheusRegistry metrics;

  public StatusServer(
      InetSocketAddress address,
      Supplier<Optional<String>> whyNotAlive,
      Supplier<Optional<String>> whyNotReady,
      PrometheusRegistry metrics) {
    this.whyNotAlive = whyNotAlive;
    this.whyNotReady = whyNotReady;
    this.metrics = metrics;
    try {
      server = HttpServer.create(address, 64);
    } catch (IOException e) {
      throw new UncheckedIOException(
          "cannot listen on port " + address.getPort() + ": " + e.getMessage(), e);
    }
    server.setExecutor(threads);
    server.createContext("/", this::serve);
    server.start();
  }

  /** Parses {@code [HOST:]PORT}. Without a host, the server listens on every address. */
  public static InetSocketAddress parse(String text) {
    Matcher parts = ADDRESS.matcher(text);
    if (!parts.matches() || Integer.parseInt(parts.group(2)) > MAX_PORT) {
      throw new BadInputException("--listen takes [HOST:]PORT, not " + Excerpt.of(text));
    }
    int port = Integer.parseInt(parts.group(2));
    String host = requireNonNullElse(parts.group(1), "");
    var address = host.isEmpty() ? new InetSocketAddress(port) : new InetSocketAddress(host, port);
    if (address.isUnresolved()) {
      throw new BadInputException("--listen: the host " + Excerpt.of(host) + " is not known");
    }
    return address;
  }

  public int port() {
    return server.getAddress().getPort();
  }

  @Override
  public void close() {
    server.stop(0);
    threads.shutdownNow();
  }

  private void serve(HttpExchange exchange) throws IOException {
    try (exchange) {
      switch (exchange.getRequestMethod() + " " + exchange.getRequestURI().getPath()) {
        case "GET /healthz" -> verdict(exchange, HeapTrimmer.whyFull().or(whyNotAlive));
        case "GET /readyz" -> verdict(exchange, whyNotReady.get());
        case "GET /metrics" -> {
          exchange
              .getResponseHeaders()
              .set("Content-Type", PrometheusTextFormatWriter.CONTENT_TYPE);
          exchange.sendResponseHeaders(200, 0);
          PrometheusTextFormatWriter.create().write(exchange.getResponseBody(), metrics.scrape());
        }
        default -> line(exchange, 404, "try GET /healthz, /readyz or /metrics");
      }
    }
  }

  private static void verdict(HttpExchange exchange, Optional<String> whyNot) throws IOException {
    line(exchange, whyNot.isEmpty() ? 200 : 503, whyNot.orElse("ok"));
  }

  private static void line(HttpExchange exchange, int status, String text) throws IOException {
    exchange.getResponseHeaders().set("Content-Type", TEXT);
    boolean hasBody = !exchange.getRequestMethod().equals("HEAD");
    exchange.sendResponseHeaders(status, hasBody ? 0 : -1);
    if (hasBody) {
      exchange.getResponseBody().write((text + "\n").getBytes(UTF_8));
    }
  }
}
