package dev.gputopo.diagnosis.facts;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.text.Excerpt;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** What a pod's status says: why it waits, and how its containers ended. */
public final class ContainerStates {
  /** Reasons for waiting that pass by themselves, or that a failure explains. */
  private static final Set<String> PASSING =
      Set.of("", "ContainerCreating", "PodInitializing", "CrashLoopBackOff");

  /**
   * A container that ended with an error.
   *
   * @param recovered whether it runs again, or has since succeeded
   */
  public record Failure(
      String pod, String container, int exitCode, String reason, Instant at, boolean recovered) {
    public String describe() {
      return "container %s exited with code %d%s at %s"
          .formatted(
              container,
              exitCode,
              reason.isEmpty() || reason.equals("Error") ? "" : " (" + Excerpt.line(reason) + ")",
              at);
    }

    public boolean isOutOfMemory() {
      return reason.equals("OOMKilled");
    }

    public boolean needsAction() {
      return !recovered || isOutOfMemory();
    }

    /** The arguments of {@code kubectl logs} that show it. */
    public String log() {
      return pod + " -c " + container + (recovered ? " --previous" : "");
    }
  }

  private ContainerStates() {}

  public static Stream<JsonNode> statuses(JsonNode pod) {
    return Stream.of("initContainerStatuses", "containerStatuses")
        .flatMap(field -> pod.path("status").path(field).valueStream());
  }

  /** The earliest failure that the status still shows. */
  public static Optional<Failure> firstFailure(RankFacts pod) {
    return statuses(pod.json())
        .flatMap(
            status ->
                Stream.of("lastState", "state")
                    .flatMap(
                        state ->
                            failure(pod.name(), status, status.path(state).path("terminated"))
                                .stream()))
        .min(Comparator.comparing(Failure::at));
  }

  /**
   * Returns why the pod is Pending. Returns empty if it is not, or if its status gives no reason.
   */
  public static Optional<String> whyPending(RankFacts pod) {
    if (!pod.phase().equals("Pending")) {
      return Optional.empty();
    }
    List<String> gates =
        pod.json()
            .at("/spec/schedulingGates")
            .valueStream()
            .map(gate -> gate.path("name").asText())
            .toList();
    if (!gates.isEmpty()) {
      return Optional.of("the scheduling gate " + Excerpt.few(gates) + " holds it");
    }
    Stream<String> unschedulable =
        pod.json()
            .at("/status/conditions")
            .valueStream()
            .filter(
                condition ->
                    pod.info().node().isEmpty()
                        && condition.path("type").asText().equals("PodScheduled")
                        && condition.hasNonNull("message"))
            .map(
                condition ->
                    "the scheduler finds no node ("
                        + withoutPreemption(condition.path("message").asText())
                        + ")"
                        + (pod.pod().hasAnnotation(Keys.JOINS_CLIQUE)
                            ? ", as it must join its peers in the clique "
                                + Excerpt.line(pod.pod().annotation(Keys.JOINS_CLIQUE))
                            : ""));
    Stream<String> waiting =
        statuses(pod.json())
            .map(status -> status.at("/state/waiting"))
            .filter(state -> !PASSING.contains(state.path("reason").asText()))
            .map(
                state ->
                    "a container cannot start ("
                        + Excerpt.line(
                            state.path("reason").asText() + ": " + state.path("message").asText())
                        + ")");
    return Stream.concat(unschedulable, waiting).findFirst();
  }

  /** Drops the part of the scheduler's message about preemption, which repeats the first part. */
  private static String withoutPreemption(String message) {
    return Excerpt.line(
        message.replaceFirst("(?s)\\.? (?:no new claims to deallocate, )?preemption:.*", ""));
  }

  private static Optional<Failure> failure(String pod, JsonNode status, JsonNode ended) {
    if (ended.path("exitCode").asInt() == 0) {
      return Optional.empty();
    }
    return Optional.of(
        new Failure(
            pod,
            status.path("name").asText(),
            ended.path("exitCode").asInt(),
            ended.path("reason").asText(),
            ended.hasNonNull("finishedAt")
                ? Instant.parse(ended.path("finishedAt").asText())
                : Instant.EPOCH,
            status.path("state").has("running")
                || status.at("/state/terminated/exitCode").asInt(-1) == 0));
  }
}
