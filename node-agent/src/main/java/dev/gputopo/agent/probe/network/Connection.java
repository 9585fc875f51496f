package dev.gputopo.agent.probe.network;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** A TCP connection that carries one {@link Message} a line, as JSON. */
final class Connection implements AutoCloseable {
  static final int MAX_LINE_BYTES = 4096;

  /** The shortest read time-out. Even a busy node sends a ping within this time. */
  private static final Duration LEAST_PATIENCE = Duration.ofSeconds(5);

  private static final ObjectMapper JSON =
      new ObjectMapper()
          .enable(
              DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES,
              DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES)
          .disable(SerializationFeature.FAIL_ON_EMPTY_BEANS);

  private final Socket socket;
  private final InputStream in;
  private final Duration patience;

  /**
   * The messages to send. A separate thread writes them, so that a node that has stopped reading
   * blocks no sender.
   */
  private final BlockingQueue<Message> outgoing = new LinkedBlockingQueue<>();

  Connection(Socket socket, Duration timeout) throws IOException {
    this.socket = socket;
    patience = Collections.max(List.of(timeout, LEAST_PATIENCE));
    socket.setTcpNoDelay(true);
    socket.setSoTimeout((int) patience.toMillis());
    in = new BufferedInputStream(socket.getInputStream(), MAX_LINE_BYTES);
  }

  /** Starts the thread that writes the queued messages, and a ping after each idle second. */
  void keepAlive() {
    Thread.ofVirtual()
        .start(
            () -> {
              try {
                while (true) {
                  write(requireNonNullElse(outgoing.poll(1, TimeUnit.SECONDS), new Message.Ping()));
                }
              } catch (IOException | InterruptedException e) {
                // The reader reports the end of the connection.
              }
            });
  }

  void send(Message message) {
    outgoing.add(message);
  }

  /** Returns at once, as the other side may have stopped reading. */
  void sendAndClose(Message last) {
    Thread.ofVirtual()
        .start(
            () -> {
              try (this) {
                write(last);
              } catch (IOException e) {
                // The other side has gone already.
              }
            });
  }

  synchronized void write(Message message) throws IOException {
    socket.getOutputStream().write((JSON.writeValueAsString(message) + "\n").getBytes(UTF_8));
  }

  /**
   * Reads the next message. On failure, the exception's message is the rest of a sentence about the
   * other side, such as "has ended".
   */
  Message read() throws IOException {
    long deadline = System.nanoTime() + patience.toNanos();
    var line = new ByteArrayOutputStream();
    try {
      for (int next = in.read(); next != '\n'; next = in.read()) {
        if (next < 0) {
          throw new EOFException("has ended");
        }
        if (line.size() >= MAX_LINE_BYTES) {
          throw new IOException("sent a message past the limit of 4 KiB");
        }
        if (System.nanoTime() - deadline > 0) {
          throw new SocketTimeoutException();
        }
        line.write(next);
      }
      return Optional.ofNullable(JSON.readValue(line.toByteArray(), Message.class))
          .orElseThrow(() -> new IOException("sent a malformed message"));
    } catch (SocketTimeoutException e) {
      throw new IOException("has been silent for %d s".formatted(patience.toSeconds()), e);
    } catch (SocketException e) {
      throw new IOException("has ended", e);
    } catch (JsonProcessingException e) {
      throw new IOException("sent a malformed message", e);
    }
  }

  @Override
  public void close() {
    try {
      socket.close();
    } catch (IOException e) {
      // Nothing more is to be sent.
    }
  }
}
