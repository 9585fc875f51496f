package dev.gputopo.cli.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.facts.ContainerFacts;
import dev.gputopo.diagnosis.facts.ContainerStates;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.diagnosis.read.log.LogScan;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.HttpURLConnection;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Streams the logs of a job's containers through one scan. */
final class PodLogs {
  /**
   * This many pods have their whole logs read, failed pods first. Of the others, only the last
   * lines are read.
   */
  private static final int MAX_PODS = 256;

  private static final int LAST_LINES = 200;

  /** After this many logs that could not be read, the others are not tried. */
  private static final int MAX_FAILURES = 8;

  private final Examination run;
  private final LogScan scan = new LogScan();
  private int failures;
  private int podsRead;
  private boolean readAny;

  private PodLogs(Examination run) {
    this.run = run;
  }

  /** Reads the logs of these pods together, and lists those that could not be read. */
  static LogFacts read(Examination run, List<RankFacts> pods, boolean wanted) {
    var logs = new PodLogs(run);
    List<RankFacts> started =
        pods.stream()
            .filter(pod -> !pod.info().node().isEmpty())
            .sorted(
                Comparator.comparing(
                    pod ->
                        ContainerStates.firstFailure(pod)
                            .map(ContainerStates.Failure::at)
                            .orElse(Instant.MAX)))
            .toList();
    if (!wanted || started.isEmpty()) {
      logs.skip(wanted ? "as no container has started" : "as --no-logs was given");
      return LogFacts.none();
    }
    if (started.size() > MAX_PODS) {
      logs.skip(
          "before their last %d lines, past the first %d pods".formatted(LAST_LINES, MAX_PODS));
    }
    started.forEach(logs::read);
    return new LogFacts(logs.scan, logs.readAny);
  }

  private void read(RankFacts pod) {
    podsRead++;
    List<String> names =
        pod.containers().isEmpty()
            ? pod.json()
                .at("/spec/containers")
                .valueStream()
                .map(container -> container.path("name").asText())
                .toList()
            : pod.containers().stream().map(ContainerFacts::name).toList();
    for (String name : names) {
      Optional<JsonNode> status =
          ContainerStates.statuses(pod.json())
              .filter(one -> one.path("name").asText().equals(name))
              .findAny();
      boolean ranBefore =
          status
              .filter(
                  one ->
                      one.path("restartCount").asInt() > 0
                          || one.path("lastState").has("terminated"))
              .isPresent();
      if (ranBefore) {
        read(pod, name, true);
      }
      if (status.filter(one -> one.path("state").has("waiting")).isEmpty()) {
        read(pod, name, false);
      } else if (!ranBefore) {
        skip("of containers that have not started");
      }
    }
  }

  private void read(RankFacts pod, String container, boolean previous) {
    if (failures >= MAX_FAILURES) {
      return;
    }
    var timed =
        run.client
            .pods()
            .inNamespace(pod.info().namespace())
            .withName(pod.name())
            .inContainer(container)
            .usingTimestamps();
    String source =
        "the %slog of %s/%s".formatted(previous ? "previous " : "", pod.name(), container);
    var chosen = previous ? timed.terminated() : timed;
    try (InputStream in =
        (podsRead > MAX_PODS ? chosen.tailingLines(LAST_LINES) : chosen)
            .withReadyWaitTimeout(0)
            .getLogInputStream()) {
      var _ = scan.read(source, pod.name(), new InputStreamReader(in, UTF_8));
      readAny = true;
    } catch (KubernetesClientException e) {
      boolean forbidden = e.getCode() == HttpURLConnection.HTTP_FORBIDDEN;
      failures += forbidden ? MAX_FAILURES : 1;
      unreadable(
          forbidden
              ? "the account may not get pods/log"
              : e.getStatus() == null ? e.getMessage() : e.getStatus().getMessage());
    } catch (IOException | BadInputException e) {
      failures++;
      unreadable(e.getMessage());
    }
  }

  private void unreadable(@Nullable String why) {
    if (failures == 1 || failures >= MAX_FAILURES) {
      skip("as not all could be read (" + Excerpt.line(String.valueOf(why)) + ")");
    }
  }

  private void skip(String why) {
    run.hits.notChecked("logs", why);
  }
}
