package dev.gputopo.cli.ras;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.read.log.LogScan;
import dev.gputopo.diagnosis.read.ras.RasReport;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.http.WebSocketHandshakeException;
import java.io.EOFException;
import java.io.IOException;
import java.io.Reader;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;

/**
 * Asks NCCL's RAS service for a job's status. It sends nothing that changes the job. Before NCCL
 * 2.29.2 a status query can crash a rank, so it first sends an invalid MONITOR command, whose error
 * tells the newer releases from the older ones.
 */
public final class RasClient {
  public static final int DEFAULT_PORT = 28_028;

  /**
   * Each short command has this time limit, as a stopped rank accepts connections and never
   * answers.
   */
  private static final Duration HANDSHAKE = Duration.ofSeconds(3);

  private static final Duration REPORT = Duration.ofSeconds(30);
  private static final int ATTEMPTS = 12;
  private static final int MAX_LINE = 1024;

  /** Thrown when there is no report. {@code key} names the catalogue entry that says why. */
  public static final class Unanswered extends Exception {
    public final String key;

    Unanswered(String key, String reason) {
      super(reason);
      this.key = key;
    }
  }

  private final Deque<RasConnection.Dialer> dialers;
  private final boolean force;
  private final Predicate<RasReport> isOfThisJob;

  public RasClient(
      List<RasConnection.Dialer> dialers, boolean force, Predicate<RasReport> isOfThisJob) {
    this.dialers = new ArrayDeque<>(dialers);
    this.force = force;
    this.isOfThisJob = isOfThisJob;
  }

  /**
   * Returns one report. Any rank answers for the whole job, so after a failure it tries the next
   * dialer.
   */
  public RasReport sample() throws Unanswered, InterruptedException {
    var why = new Unanswered("ras.unanswered", "no rank runs");
    for (int attempt = 0; attempt < ATTEMPTS && !dialers.isEmpty(); attempt++) {
      RasConnection.Dialer dialer = dialers.removeFirst();
      try (RasConnection connection = dialer.dial()) {
        RasReport report = ask(connection);
        if (isOfThisJob.test(report)) {
          dialers.addFirst(dialer);
          return report;
        }
        why = new Unanswered("ras.other-job", "");
        dialers.addLast(dialer);
      } catch (TimeoutException e) {
        why = new Unanswered("ras.frozen", "");
        dialers.addLast(dialer);
      } catch (IOException | KubernetesClientException | BadInputException e) {
        why =
            why.key.equals("ras.unanswered")
                ? new Unanswered(why.key, Excerpt.line(String.valueOf(e.getMessage())))
                : why;
      }
    }
    throw why;
  }

  private RasReport ask(RasConnection connection)
      throws IOException, TimeoutException, Unanswered, InterruptedException {
    if (!command(connection, "CLIENT PROTOCOL 2").startsWith("SERVER PROTOCOL ")) {
      throw new IOException("something other than NCCL listens on its port");
    }
    if (!command(connection, "MONITOR x").startsWith("ERROR: Invalid event group") && !force) {
      throw new Unanswered("ras.too-old", "");
    }
    boolean isJson = command(connection, "SET FORMAT json").equals("OK");
    if (!isJson && !force) {
      throw new IOException("it offers no JSON");
    }
    send(connection, "STATUS");
    byte[] reply;
    try {
      reply = within(REPORT, () -> connection.in().readNBytes(RasReport.MAX_CHARS + 1));
    } catch (TimeoutException e) {
      throw new Unanswered(
          "ras.unanswered",
          "its report took longer than the limit of " + REPORT.toSeconds() + " s");
    }
    if (reply.length > RasReport.MAX_CHARS) {
      throw new Unanswered("ras.unanswered", "its report is larger than the limit of 32 MiB");
    }
    String text = new String(reply, UTF_8);
    return (isJson ? RasReport.fromJson(text) : inText(text))
        .stream()
            .findFirst()
            .orElseThrow(() -> new IOException("it closed the connection without a report"));
  }

  private static List<RasReport> inText(String report) throws IOException {
    var scan = new LogScan();
    var _ = scan.read("RAS", "", Reader.of(report));
    return scan.ras.reports;
  }

  /**
   * Sends one command and returns its reply. Commands are sent one at a time, as the service would
   * run a queued one even after an error.
   */
  private static String command(RasConnection connection, String command)
      throws IOException, TimeoutException, Unanswered, InterruptedException {
    try {
      send(connection, command);
      return within(
          HANDSHAKE,
          () -> {
            var line = new StringBuilder();
            for (int next = connection.in().read();
                next != '\n' && line.length() < MAX_LINE;
                next = connection.in().read()) {
              if (next < 0) {
                throw new EOFException("nothing listens on its port");
              }
              line.append((char) next);
            }
            return line.toString();
          });
    } catch (IOException e) {
      for (Throwable cause = connection.failure().get().orElse(null);
          cause != null;
          cause = cause.getCause()) {
        if (cause instanceof WebSocketHandshakeException refusal) {
          throw new Unanswered(
              refusal.getResponse().code() == HttpURLConnection.HTTP_FORBIDDEN
                  ? "ras.forbidden"
                  : "ras.unanswered",
              "the API server answered the port-forward with " + refusal.getResponse().code());
        }
      }
      throw e;
    }
  }

  private static void send(RasConnection connection, String command) throws IOException {
    connection.out().write((command + "\n").getBytes(UTF_8));
    connection.out().flush();
  }

  private static <T> T within(Duration limit, Callable<T> read)
      throws IOException, TimeoutException, InterruptedException {
    var task = new FutureTask<>(read);
    Thread.ofVirtual().start(task);
    try {
      return task.get(limit.toMillis(), TimeUnit.MILLISECONDS);
    } catch (ExecutionException e) {
      throw new IOException(
          String.valueOf(e.getCause() == null ? e : e.getCause().getMessage()), e);
    }
  }
}
